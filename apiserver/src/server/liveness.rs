//! Asks the server's own listener whether it is alive, the way that a client would.

use std::net::SocketAddr;
use std::sync::Arc;

use coracle_registry::MASTERS;
use hyper::{Request, StatusCode};

use crate::base::pki::Identity;
use crate::http::MAX_WORKERS;
use crate::net::outbound::{Client, Credentials, Proxies, Settings, Tls, whole_body};

pub(crate) async fn check(server: SocketAddr, authority: &Identity) -> Result<(), String> {
    let identity = authority.issue_client("coracle-watchdog", &[MASTERS]).map_err(|error| error.to_string())?;
    let credentials = Credentials::of_identity(identity);
    // No restart cures a wrong clock or a bad certificate, so neither may fail the check.
    let mut settings = Settings::new(Arc::new(Tls::unverified()), Arc::new(credentials));
    (settings.proxies, settings.http2) = (Proxies::default(), false);
    // Workers take connections in turn.
    for _ in 0..MAX_WORKERS {
        let request = Request::get(format!("https://{server}/livez")).body(whole_body(Default::default()));
        let request = request.map_err(|error| error.to_string())?;
        let answer = Client::new(settings.clone()).send(request).await.map_err(|error| error.to_string())?;
        if answer.status() == StatusCode::INTERNAL_SERVER_ERROR {
            return Err("a check of /livez fails".to_owned());
        }
    }
    Ok(())
}
