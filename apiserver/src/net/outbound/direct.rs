//! One request on a connection of its own, with or without TLS: for kubelets and pods, which come and go.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::http::uri::Scheme;
use hyper::{Request, Response, Uri};

use super::{Address, Body, Client, Credentials, OutboundError, Settings, Tls, bad_config, url};

pub(crate) struct Direct {
    pub(crate) host: String,
    pub(crate) port: u16,
    /// The addresses of `host` that were checked. If there are none, it is looked up.
    pub(crate) checked: Vec<IpAddr>,
    pub(crate) tls: Option<Arc<Tls>>,
    pub(crate) credentials: Arc<Credentials>,
    /// For connecting and the TLS handshake.
    pub(crate) timeout: Duration,
}

impl Direct {
    pub(crate) fn authority(&self) -> String {
        Address::Host { host: self.host.clone(), port: self.port }.authority()
    }

    /// The request's URI is only a path and a query. The connection closes when the answer is dropped.
    pub(crate) async fn send(&self, mut request: Request<Body>) -> Result<Response<Incoming>, OutboundError> {
        let mut target = url::at(request.uri(), &self.authority())?.into_parts();
        target.scheme = Some(if self.tls.is_some() { Scheme::HTTPS } else { Scheme::HTTP });
        *request.uri_mut() = Uri::from_parts(target).map_err(bad_config)?;
        let tls = self.tls.clone().unwrap_or_else(|| Arc::new(Tls::unverified()));
        let mut settings = Settings::new(tls, self.credentials.clone());
        (settings.http2, settings.connect_timeout, settings.checked) = (false, self.timeout, self.checked.clone());
        Client::new(settings).send_once(request, true).await
    }
}
