//! Admission: plugins that may change or refuse a write after it is authorized and before it is stored.
//!
//! Every plugin mutates, in order; the kind's own rules run; then every plugin validates, in the same order.

mod plugins;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use crate::registry::{Call, DeleteOptions, Endpoint};
use crate::status::ApiError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

/// A write under review. Objects are in the version, and of the kind, that the request used: a Scale for `scale`,
/// an Eviction for `eviction`.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) endpoint: &'a Endpoint,
    pub(crate) call: &'a Call,
    pub(crate) operation: Operation,
    /// Empty while a create with `generateName` is being mutated.
    pub(crate) name: &'a str,
    /// Set for updates and deletions.
    pub(crate) old: Option<&'a Value>,
    pub(crate) delete_options: Option<&'a DeleteOptions>,
}

/// `object` is null for a deletion. A plugin may run more than once for one request, if the write loses a race.
#[async_trait]
#[allow(unused_variables)]
pub(crate) trait Plugin: Send + Sync {
    /// Whether to call this plugin at all. Most writes concern none, and are then not copied for review.
    fn handles(&self, request: &Request<'_>) -> bool;

    async fn mutate(&self, request: &Request<'_>, object: &mut Value) -> Result<(), ApiError> {
        Ok(())
    }

    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        Ok(())
    }
}

/// The enabled plugins, by name and in order.
#[derive(Default)]
pub(crate) struct Chain(Vec<(&'static str, Arc<dyn Plugin>)>);

impl Chain {
    fn handlers(&self, request: &Request<'_>) -> impl Iterator<Item = &Arc<dyn Plugin>> {
        self.0.iter().map(|(_, plugin)| plugin).filter(move |plugin| plugin.handles(request))
    }

    pub(crate) fn handles(&self, request: &Request<'_>) -> bool {
        self.handlers(request).next().is_some()
    }

    pub(crate) async fn mutate(&self, request: &Request<'_>, object: &mut Value) -> Result<(), ApiError> {
        for plugin in self.handlers(request).collect::<Vec<_>>() {
            plugin.mutate(request, object).await?;
        }
        Ok(())
    }

    pub(crate) async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        for plugin in self.handlers(request).collect::<Vec<_>>() {
            plugin.validate(request, object).await?;
        }
        Ok(())
    }
}
