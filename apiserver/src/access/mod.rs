//! The three gates of a request: who is asking, whether they may, and whether the write is admitted. And its audit.

pub(crate) mod admission;
pub(crate) mod audit;
pub(crate) mod authenticate;
pub(crate) mod authorize;
mod digest_cache;
pub(crate) mod signers;
mod token_bucket;

use std::sync::{Arc, OnceLock, Weak};

use coracle_registry::{ApiError, Reason};

pub use authenticate::front_proxy::FrontProxyConfig;
pub use authenticate::{AuthenticationConfig, OidcConfig, ServiceAccountConfig};
pub(crate) use authenticate::{
    AuthenticationSettings, Authenticator, Binding, Bundles, ClientCertificate, Failure, Reference, front_proxy,
    with_implied_group,
};
pub use authorize::{AuthorizationConfig, AuthorizationMode, AuthorizationWebhookVersion};
pub(crate) use authorize::{
    AuthorizerChain, Impersonated, KUBELET_CLIENT, add_behaviours, install_defaults, minor_of_roles, node_name,
};

const AUTHENTICATED: &str = "system:authenticated";
pub(crate) const UNAUTHENTICATED: &str = "system:unauthenticated";
pub(crate) const ANONYMOUS: &str = "system:anonymous";

pub(crate) struct Access {
    pub(crate) authenticator: Authenticator,
    pub(crate) authorizer: Arc<AuthorizerChain>,
}

/// For behaviours, which are made before the registry that [`Access`] reads. It is weak, since the registry owns them.
#[derive(Clone, Default)]
pub(crate) struct AccessHandle(Arc<OnceLock<Weak<Access>>>);

impl AccessHandle {
    pub(crate) fn set(&self, access: &Arc<Access>) {
        self.0.get_or_init(|| Arc::downgrade(access));
    }

    pub(crate) fn get(&self) -> Result<Arc<Access>, ApiError> {
        let access = self.0.get().and_then(Weak::upgrade);
        access.ok_or_else(|| ApiError::new(Reason::ServiceUnavailable, "the server is not serving"))
    }
}
