//! The way to this very server, for a webhook that is served as an aggregated API.
//!
//! Such a webhook names the Service `kubernetes`, and relies on the server to call itself with its own rights.

use std::net::SocketAddr;
use std::sync::Arc;

use coracle_registry::MASTERS;

use super::{Address, Credentials, OutboundError, Proxies, Settings, Tls, bad_config};
use crate::base::pki::verify::Authorities;
use crate::base::pki::{Identity, OWN_NAME};

#[derive(Clone)]
pub(crate) struct OwnListener {
    pub(crate) address: SocketAddr,
    pub(crate) authority: Arc<Identity>,
}

impl OwnListener {
    /// Below `/api` are the proxies to nodes and pods, where whoever configures a webhook must not borrow these rights.
    pub(super) fn serves(&self, service: &Address, path: &str) -> bool {
        service.authority() == "kubernetes.default.svc:443" && path.starts_with("/apis/")
    }

    pub(super) fn settings(&self) -> Result<Settings, OutboundError> {
        let identity = self.authority.issue_client("system:apiserver", &[MASTERS]).map_err(bad_config)?;
        let tls = Tls::new(Some(Authorities::new(vec![self.authority.certificate.clone()])), Some(OWN_NAME.to_owned()));
        let mut settings = Settings::new(Arc::new(tls), Arc::new(Credentials::of_identity(identity)));
        // Calls that wait on the webhook must not use up the streams of one connection.
        (settings.proxies, settings.http2) = (Proxies::default(), false);
        Ok(settings)
    }
}
