//! The objects that every cluster has from its first moment.

use std::sync::Arc;
use std::time::Duration;

use coracle_controllers::SYSTEM_NAMESPACES;
use coracle_registry::{ApiError, Registry, ensure};
use coracle_schema::json;
use futures_util::TryFutureExt;
use futures_util::future::try_join_all;

use crate::base::StartError;

const SYSTEM_PRIORITIES: [(&str, i32, &str); 2] = [
    ("system-cluster-critical", 2_000_000_000, "For pods that the cluster needs, on whichever node."),
    ("system-node-critical", 2_000_001_000, "For pods that their node needs, and that must stay on it."),
];

const RETRY_PAUSE: Duration = Duration::from_secs(2);

/// Creates what is missing. If the disk takes no writes, the server starts without it and the returned task keeps trying.
pub(crate) async fn begin(registry: &Arc<Registry>) -> Result<impl Future<Output = ()> + use<>, StartError> {
    let mut outcome = match run(registry).await {
        Err(error) if registry.store().health().is_ok() => return Err(StartError::Bootstrap(error.into())),
        outcome => outcome,
    };
    let registry = registry.clone();
    Ok(async move {
        if let Err(error) = &outcome {
            tracing::warn!(error = error.message, "cannot write the built-in objects yet");
        }
        while outcome.is_err() {
            tokio::time::sleep(RETRY_PAUSE).await;
            if registry.store().health().is_ok() {
                outcome = run(&registry).await;
            }
        }
    })
}

/// Creates whatever is missing, all at once, so that it takes one or two synced writes.
async fn run(registry: &Arc<Registry>) -> Result<(), ApiError> {
    let namespaces = SYSTEM_NAMESPACES.map(|name| ("v1", "namespaces", json!({"metadata": {"name": name}})));
    let priorities = SYSTEM_PRIORITIES.map(|(name, value, description)| {
        let class = json!({"metadata": {"name": name}, "value": value, "description": description});
        ("scheduling.k8s.io/v1", "priorityclasses", class)
    });
    let objects = namespaces.into_iter().chain(priorities);
    let ensured = objects.map(|(api_version, plural, object)| ensure(registry, api_version, plural, object));
    let others = crate::access::install_defaults(registry, try_join_all(ensured).map_ok(drop));
    tokio::try_join!(others, super::flow_defaults::install(registry)).map(drop)
}
