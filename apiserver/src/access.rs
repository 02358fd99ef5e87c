//! The three gates of a request: who is asking, whether they may, and whether the write is admitted.

use std::sync::Arc;

use crate::StartError;
use crate::admission::Chain;
use crate::auth::{Authenticator, Authorizer};
use crate::host::Host;

pub(crate) struct Access {
    pub(crate) authenticator: Authenticator,
    pub(crate) authorizer: Arc<Authorizer>,
    pub(crate) admission: Chain,
}

impl Access {
    /// Returns once all three can answer. From then on, the registry's writes pass through admission.
    pub(crate) async fn start(host: &Host, authenticator: Authenticator) -> Result<Arc<Self>, StartError> {
        authenticator.start(host);
        let authorizer = Arc::new(Authorizer::start(host).await?);
        let admission = Chain::start(host, &authorizer)?;
        let access = Arc::new(Access { authenticator, authorizer, admission });
        host.registry.set_access(Some(access.clone()));
        Ok(access)
    }
}
