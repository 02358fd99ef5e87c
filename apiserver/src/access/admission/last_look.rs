//! Keeps a slow create from outliving its namespace or its definition, where other servers share the store.
//!
//! A server's own creates hold back its clean-up. Those of other servers get only a short time to land, which a
//! webhook can use up.

use std::time::Duration;

use coracle_registry::{ApiError, CREATE_GRACE, Operation, Request};
use coracle_schema::Value;

use super::Chain;

impl Chain {
    /// For a request that has passed validation, which took `elapsed`.
    pub(super) async fn look_again(
        &self,
        request: &Request<'_>,
        object: &Value,
        elapsed: Duration,
    ) -> Result<(), ApiError> {
        if !self.is_shared || request.operation != Operation::Create || elapsed < CREATE_GRACE / 4 {
            return Ok(());
        }
        let lifecycle =
            self.plugins.iter().find(|(name, plugin)| *name == "NamespaceLifecycle" && plugin.handles(request));
        if let Some((_, lifecycle)) = lifecycle {
            lifecycle.validate(request, object).await?;
        }
        let endpoint = request.endpoint;
        if endpoint.custom().is_none() {
            return Ok(());
        }
        let present = endpoint.registry().collection(endpoint.collection_name()).ok_or_else(ApiError::no_route)?;
        if present.custom().is_some_and(|custom| custom.is_terminating()) {
            let why = "create not allowed while custom resource definition is terminating";
            return Err(ApiError::forbidden(endpoint.subject(request.name), why));
        }
        Ok(())
    }
}
