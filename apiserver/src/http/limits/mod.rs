//! Bounds the requests that are served at once, and with them the memory that they take.

mod lane;

use std::sync::Arc;
use std::time::Duration;

use actix_web::http::header;
use coracle_kinds::Verb;
use coracle_registry::{ApiError, MAX_BODY_BYTES, Reason};
use coracle_runtime::metrics::{Labels, Metrics};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub(super) use lane::Claim;
use lane::Lane;

use super::exchange::Exchange;

/// A burst waits this long for a seat before it is turned away.
const PATIENCE: Duration = Duration::from_secs(15);
/// How many requests may wait for each seat.
const QUEUE_PER_SEAT: usize = 32;
const LEASE_SEATS: usize = 100;
const WATCH_SEATS: usize = 20_000;
/// A write takes one more seat for each of these in its body.
const BYTES_PER_SEAT: usize = 128 << 10;
const SEATS_PER_LIST: usize = 4;
/// How many long lists may be ready to run beside the other requests.
const RUNNING_LISTS: usize = 2;
/// Well below what a worker may start, since these threads wait for reads that need others.
const WRITE_THREADS: usize = 32;

pub(super) struct Limits {
    reads: Arc<Lane>,
    writes: Arc<Lane>,
    /// Leaders and nodes live by their leases, so nothing else can keep these waiting.
    leases: Arc<Lane>,
    watches: Arc<Lane>,
    running_lists: Semaphore,
    threads: Arc<Semaphore>,
    rejected: Family<Labels, Counter>,
    pub(super) stalled: Counter,
}

fn lane(limit: usize) -> Arc<Lane> {
    Lane::new(if limit == 0 { usize::MAX } else { limit }, limit.saturating_mul(QUEUE_PER_SEAT))
}

/// How many seats the body of a write takes. One of unknown length may be as long as any.
pub(super) fn body_weight(exchange: &Exchange) -> usize {
    let unknown =
        if matches!(exchange.info.verb, Some(Verb::Delete | Verb::DeleteCollection)) { 0 } else { MAX_BODY_BYTES };
    1 + exchange.header(header::CONTENT_LENGTH).parse().unwrap_or(unknown).min(MAX_BODY_BYTES) / BYTES_PER_SEAT
}

impl Limits {
    pub(super) fn new(config: &super::Settings, metrics: &Metrics) -> Self {
        Limits {
            reads: lane(config.max_requests_inflight),
            writes: lane(config.max_mutating_requests_inflight),
            leases: lane(LEASE_SEATS),
            watches: Lane::new(WATCH_SEATS, 0),
            running_lists: Semaphore::new(RUNNING_LISTS),
            threads: Arc::new(Semaphore::new(WRITE_THREADS)),
            rejected: metrics
                .register("apiserver_flowcontrol_rejected_requests", "Requests that were refused with 429"),
            stalled: metrics
                .register("coracle_stalled_responses", "Responses cut off because the client stopped reading"),
        }
    }

    pub(super) async fn admit(&self, exchange: &Exchange) -> Result<Claim, ApiError> {
        let target = exchange.info.target.as_ref();
        let is_lease = target.is_some_and(|target| target.plural == "leases" && target.group == "coordination.k8s.io");
        let (name, lane, weight) = match exchange.info.verb {
            Some(Verb::Watch) => ("watches", &self.watches, 1),
            Some(Verb::List) => ("reads", &self.reads, SEATS_PER_LIST),
            Some(Verb::Get) if is_lease => ("leases", &self.leases, 1),
            Some(Verb::Get) => ("reads", &self.reads, 1),
            Some(Verb::Create | Verb::Update | Verb::Patch) if is_lease => {
                ("leases", &self.leases, body_weight(exchange))
            }
            _ => ("writes", &self.writes, body_weight(exchange)),
        };
        let reason = match lane.claim(&exchange.call.user.name, weight) {
            None => "queue-full",
            Some((claim, None)) => return Ok(claim),
            Some((claim, Some(seated))) => match tokio::time::timeout(PATIENCE, seated).await {
                Ok(_) => return Ok(claim),
                Err(_) => "time-out",
            },
        };
        self.rejected.get_or_create(&vec![("priority_level", name.to_owned()), ("reason", reason.to_owned())]).inc();
        Err(ApiError::new(Reason::TooManyRequests, "Too many requests, please try again later.").with_retry_after(1))
    }

    /// Leave for a write to take a thread of its own.
    pub(super) async fn thread(&self) -> Result<OwnedSemaphorePermit, ApiError> {
        self.threads.clone().acquire_owned().await.map_err(ApiError::internal)
    }

    /// A long list comes here before each piece of its work. However many there are, other requests then wait for only
    /// a few pieces.
    pub(super) async fn give_way(&self) {
        let _turn = self.running_lists.acquire().await;
        tokio::task::yield_now().await;
    }
}
