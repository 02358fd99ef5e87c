//! Runs a write to its end even if the client goes away or runs out of time: a write may be several commits.

use coracle_registry::{ApiError, Call, Endpoint};
use coracle_storage::{allowing_stale, allows_stale};
use tokio::runtime::Handle;

use super::exchange::Exchange;
use super::limits::body_weight;

/// The write keeps its seat until it ends.
pub(super) async fn detached<T: Send + 'static>(
    exchange: &Exchange,
    write: impl AsyncFnOnce(&Call) -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    let (call, seat, stale) = (exchange.call.clone(), exchange.seat.clone(), allows_stale());
    let task = if is_heavy(exchange) {
        let (runtime, thread) = (Handle::current(), exchange.state.limits.thread().await?);
        tokio::task::spawn_blocking(move || {
            let _thread = thread;
            (runtime.block_on(allowing_stale(stale, write(&call))), seat)
        })
    } else {
        tokio::task::spawn_local(async move { (allowing_stale(stale, write(&call)).await, seat) })
    };
    task.await.map_or_else(|failure| Err(ApiError::internal(failure)), |(outcome, _)| outcome)
}

/// Whether checking the write may take long enough to hold up the other connections of this thread.
fn is_heavy(exchange: &Exchange) -> bool {
    let Some(target) = &exchange.info.target else { return false };
    let has_rules = |endpoint: Endpoint| endpoint.resource().custom.as_ref().is_some_and(|custom| custom.has_rules());
    body_weight(exchange) > 1
        || ["apiextensions.k8s.io", "admissionregistration.k8s.io"].contains(&target.group.as_str())
        || exchange.state.registry.endpoint(&target.api_version, &target.plural).is_ok_and(has_rules)
}
