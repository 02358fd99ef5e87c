//! Admission: plugins that may change or refuse a write after it is authorized and before it is stored.
//!
//! Every plugin mutates, in order; the kind's own rules run; then every plugin validates, in the same order.
//! If a webhook or a policy changes the object, every plugin mutates a second time, so that a container it adds is seen too.

mod built_in;
mod config;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod last_look;
pub(crate) mod manifests;
mod matching;
mod plugins;
mod policy;
mod rounds;
mod webhook;

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use coracle_registry::{Admission, ApiError, Request};
use coracle_schema::Value;
use futures_util::future::{BoxFuture, try_join_all};

pub use self::config::AdmissionConfig;
pub(crate) use self::plugins::Dependencies;
pub(crate) use self::policy::ParamAccess;
use self::rounds::Rounds;

/// `object` is null for a deletion. A plugin may run more than once for one request, if the write loses a race.
#[async_trait]
#[allow(unused_variables)]
pub(crate) trait Plugin: Send + Sync {
    /// Waits for the configuration that `handles` reads. It is called once for each write, before any plugin runs.
    fn catch_up(&self, request: &Request<'_>) -> Option<BoxFuture<'_, Result<(), ApiError>>> {
        None
    }

    /// Whether to call this plugin at all. Most writes concern none, and are then not copied for review.
    fn handles(&self, request: &Request<'_>) -> bool;

    async fn mutate(&self, request: &Request<'_>, object: &mut Value) -> Result<(), ApiError> {
        Ok(())
    }

    /// In place of `mutate`, for the plugins that decide whether there is a second round.
    async fn mutate_in_round(
        &self,
        request: &Request<'_>,
        object: &mut Value,
        rounds: &mut Rounds,
    ) -> Result<(), ApiError> {
        self.mutate(request, object).await
    }

    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        Ok(())
    }
}

/// The enabled plugins, by name and in order.
#[derive(Default)]
pub(crate) struct Chain {
    plugins: Vec<(&'static str, Arc<dyn Plugin>)>,
    /// Whether other servers write to the store.
    is_shared: bool,
}

impl Chain {
    fn handlers(&self, request: &Request<'_>) -> impl Iterator<Item = &Arc<dyn Plugin>> {
        self.plugins.iter().map(|(_, plugin)| plugin).filter(move |plugin| plugin.handles(request))
    }
}

impl Admission for Chain {
    fn handles(&self, request: &Request<'_>) -> bool {
        self.handlers(request).next().is_some()
    }

    /// Every write starts here. A plugin that may leave the object without its defaults completes it itself.
    fn mutate<'a>(&'a self, request: &'a Request<'a>, object: &'a mut Value) -> BoxFuture<'a, Result<(), ApiError>> {
        Box::pin(async move {
            try_join_all(self.plugins.iter().filter_map(|(_, plugin)| plugin.catch_up(request)).collect::<Vec<_>>())
                .await?;
            let (plugins, mut rounds) = (self.handlers(request).collect::<Vec<_>>(), Rounds::default());
            loop {
                for plugin in &plugins {
                    plugin.mutate_in_round(request, object, &mut rounds).await?;
                }
                if !rounds.advance() {
                    return Ok(());
                }
            }
        })
    }

    fn validate<'a>(&'a self, request: &'a Request<'a>, object: &'a Value) -> BoxFuture<'a, Result<(), ApiError>> {
        Box::pin(async move {
            let started = Instant::now();
            for plugin in self.handlers(request).collect::<Vec<_>>() {
                plugin.validate(request, object).await?;
            }
            self.look_again(request, object, started.elapsed()).await
        })
    }
}
