//! How long a request may wait, and whether it waits for an etcd that is stalled or away.

use std::time::Duration;

use coracle_kinds::Verb;
use coracle_registry::ApiError;
use coracle_storage::Error as StorageError;
use futures_util::FutureExt;
use tokio::time::{Instant, timeout_at};

use super::State;
use super::exchange::Exchange;

/// Their objects are questions, and are not stored.
const REVIEW_GROUPS: [&str; 2] = ["authentication.k8s.io", "authorization.k8s.io"];

/// A client may shorten the server's time limit, but not extend it.
pub(super) fn time_limit(exchange: &Exchange) -> Result<Duration, ApiError> {
    let limit = exchange.state.request_timeout;
    let text = exchange.query.text("timeout");
    if text.is_empty() {
        return Ok(limit);
    }
    let asked = coracle_schema::duration::parse(text).map_err(|error| {
        ApiError::bad_request(format_args!("invalid timeout specified in the request URL - {error}"))
    })?;
    Ok(if asked.is_positive() { asked.unsigned_abs().min(limit) } else { limit })
}

/// The flag takes times that no clock can count to.
pub(super) fn deadline_in(limit: Duration) -> Instant {
    Instant::now() + limit.min(Duration::from_secs(u32::MAX.into()))
}

/// Gives `work` up at the deadline. As an `async fn`, this would hold that large future twice.
pub(super) fn within<T>(
    deadline: Instant,
    state: &State,
    work: impl Future<Output = Result<T, ApiError>>,
) -> impl Future<Output = Result<T, ApiError>> {
    timeout_at(deadline, work).map(|outcome| outcome.unwrap_or_else(|_| Err(overdue(state))))
}

fn overdue(state: &State) -> ApiError {
    const MESSAGE: &str = "request did not complete within the allotted timeout";
    match state.registry.store().health() {
        // The cause names etcd's members, and the caller may be anyone. The check `etcd` has it.
        Err(StorageError::Unavailable(_)) => ApiError::timeout(format_args!("{MESSAGE}: etcd is unavailable")),
        _ => ApiError::timeout(MESSAGE),
    }
}

/// Whether the request can be answered without etcd. Its user, their rights and what it reads are then taken from the
/// last known state during an outage, as kube-apiserver's always are. Any other request waits, and is judged afresh.
pub(super) fn can_do_without_etcd(exchange: &Exchange) -> bool {
    let Exchange { info, query, state, .. } = exchange;
    info.target.as_ref().is_none_or(|target| {
        (matches!(info.verb, Some(Verb::Get | Verb::List | Verb::Watch))
            && ["resourceVersion", "continue"].iter().any(|name| !query.text(name).is_empty()))
            || REVIEW_GROUPS.contains(&target.group.as_str())
            || (!target.group.is_empty() && state.aggregator.backend(&target.api_version).is_some())
    })
}
