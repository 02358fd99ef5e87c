//! Asks the server's own listener whether it is alive, the way that a client would.

use std::net::SocketAddr;
use std::sync::Arc;

use hyper::{Request, StatusCode};

use crate::auth::MASTERS;
use crate::http::MAX_WORKERS;
use crate::outbound::{Address, Peer, Resolver, Tls};
use crate::pki::Identity;

pub(crate) async fn check(server: SocketAddr, authority: &Identity) -> Result<(), String> {
    let identity = Arc::new(authority.issue_client("coracle-watchdog", &[MASTERS]).map_err(|error| error.to_string())?);
    // Workers take connections in turn.
    for _ in 0..MAX_WORKERS {
        let mut tls = Tls::default();
        // No restart cures a wrong clock or a bad certificate, so neither may fail the check.
        tls.skip_verification = true;
        tls.identity = Some(identity.clone());
        let peer = Peer::new(Address::Host { host: server.ip().to_string(), port: server.port() }, tls);
        let request = Request::get("/livez").body(Default::default()).map_err(|error| error.to_string())?;
        let answer = peer.send(&Resolver::default(), request).await.map_err(|error| error.to_string())?;
        if answer.status() == StatusCode::INTERNAL_SERVER_ERROR {
            return Err("a check of /livez fails".to_owned());
        }
    }
    Ok(())
}
