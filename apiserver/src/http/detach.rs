//! Runs a write to its end even if the client goes away or runs out of time: a write may be several commits.

use coracle_registry::{ApiError, Call, Endpoint, long_work};

use super::exchange::Exchange;

/// Their objects hold schemas and expressions, which are compiled to check them.
const COMPILING_GROUPS: [&str; 2] = ["apiextensions.k8s.io", "admissionregistration.k8s.io"];

/// The write keeps its seat until it ends.
pub(super) async fn detached<T: Send + 'static, Write: Future<Output = Result<T, ApiError>> + Send + 'static>(
    exchange: &Exchange,
    endpoint: &Endpoint,
    write: impl FnOnce(Endpoint, Call) -> Write + Send + 'static,
) -> Result<T, ApiError> {
    let (endpoint, call, seat, bytes) =
        (endpoint.clone(), exchange.call.clone(), exchange.seat.clone(), exchange.body_bytes);
    let work = exchange.state.limits.threads.run(async move {
        let _seat = seat;
        endpoint.announce_parsing(bytes).await;
        let resource = endpoint.resource();
        if COMPILING_GROUPS.contains(&resource.group()) || resource.custom.as_ref().is_some_and(|it| it.has_rules()) {
            long_work::announce(0).await;
        }
        write(endpoint, call).await
    });
    tokio::task::spawn_local(work).await.map_err(ApiError::internal)?
}
