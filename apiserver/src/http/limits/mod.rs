//! Bounds the requests that are served at once, and with them the memory that they take.

mod lane;
mod pressure;
mod threads;

use std::sync::Arc;
use std::time::Duration;

use actix_web::http::header;
use coracle_kinds::Verb;
use coracle_registry::{ApiError, MAX_BODY_BYTES, Reason};
use coracle_runtime::metrics::{Labels, Metrics};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use tokio::sync::Semaphore;

pub(super) use lane::Claim;
use lane::Lane;
use pressure::Pressure;
pub(super) use threads::Threads;

use super::exchange::Exchange;
use crate::base::memory;

/// A burst waits this long for a seat before it is turned away.
const PATIENCE: Duration = Duration::from_secs(15);
/// How many requests may wait for each seat.
const QUEUE_PER_SEAT: usize = 32;
const LEASE_SEATS: usize = 100;
const WATCH_SEATS: usize = 20_000;
/// A write takes one more seat for each of these in its body.
const BYTES_PER_SEAT: usize = 128 << 10;
/// What the bodies that wait for a seat may take together. The start of each has arrived by then.
const WAITING_BYTES: usize = 64 << 20;
const EARLY_BYTES: std::ops::RangeInclusive<usize> = 4 << 10..=256 << 10;
/// Under a memory limit, the bodies of writes get this fraction of it, since each takes many times its own size. Those
/// that wait, the open watches and the reads get others.
const BODY_SHARE: usize = 32;
const WAITING_SHARE: usize = 16;
const BYTES_PER_WATCH: usize = 32 << 10;
const BYTES_PER_READ_SEAT: usize = 1 << 20;
/// A smaller limit than this for each core has fewer large objects worked on at once.
const BYTES_PER_CORE: usize = 128 << 20;
const SEATS_PER_LIST: usize = 4;
/// How many long lists may be ready to run beside the other requests.
const RUNNING_LISTS: usize = 2;

pub(super) struct Limits {
    reads: Arc<Lane>,
    writes: Arc<Lane>,
    /// Leaders and nodes live by their leases, so nothing else can keep these waiting.
    leases: Arc<Lane>,
    watches: Arc<Lane>,
    running_lists: Semaphore,
    bytes_per_seat: usize,
    seats_per_list: usize,
    waiting_bytes: Semaphore,
    pressure: Option<Pressure>,
    pub(super) threads: Threads,
    rejected: Family<Labels, Counter>,
    pub(super) stalled: Counter,
}

fn lane(limit: usize) -> Arc<Lane> {
    Lane::new(if limit == 0 { usize::MAX } else { limit }, limit.saturating_mul(QUEUE_PER_SEAT))
}

/// The length of a write's body. One that does not say may be as long as any.
fn body_bytes(exchange: &Exchange) -> usize {
    let unknown = match exchange.info.verb {
        Some(Verb::Create | Verb::Update | Verb::Patch) => MAX_BODY_BYTES,
        _ => 0,
    };
    exchange.header(header::CONTENT_LENGTH).parse().unwrap_or(unknown).min(MAX_BODY_BYTES)
}

impl Limits {
    pub(super) fn new(config: &super::Settings, metrics: &Metrics) -> Self {
        let limit = memory::limit();
        let (memory, cores) = (limit.unwrap_or(usize::MAX), super::listener::workers());
        let read_seats = config.max_requests_inflight;
        Limits {
            reads: lane(read_seats),
            writes: lane(config.max_mutating_requests_inflight),
            leases: lane(LEASE_SEATS),
            watches: Lane::new(WATCH_SEATS.min(memory / BYTES_PER_WATCH), 0),
            running_lists: Semaphore::new(RUNNING_LISTS),
            bytes_per_seat: (memory / BODY_SHARE / config.max_mutating_requests_inflight.max(1))
                .clamp(1, BYTES_PER_SEAT),
            seats_per_list: SEATS_PER_LIST * read_seats.saturating_mul(BYTES_PER_READ_SEAT).div_ceil(memory).max(1),
            waiting_bytes: Semaphore::new(WAITING_BYTES.min(memory / WAITING_SHARE)),
            pressure: limit.map(Pressure::under),
            threads: Threads::new(cores.min(memory.div_ceil(BYTES_PER_CORE))),
            rejected: metrics
                .register("apiserver_flowcontrol_rejected_requests", "Requests that were refused with 429"),
            stalled: metrics
                .register("coracle_stalled_responses", "Responses cut off because the client stopped reading"),
        }
    }

    pub(super) async fn admit(&self, exchange: &Exchange) -> Result<Claim, ApiError> {
        let target = exchange.info.target.as_ref();
        let is_lease = target.is_some_and(|target| target.plural == "leases" && target.group == "coordination.k8s.io");
        let (verb, bytes) = (exchange.info.verb, body_bytes(exchange));
        let body_weight = 1 + bytes / self.bytes_per_seat;
        let (name, lane, weight) = match verb {
            Some(Verb::Watch) => ("watches", &self.watches, 1),
            Some(Verb::List) => ("reads", &self.reads, self.seats_per_list),
            Some(Verb::Get) if is_lease => ("leases", &self.leases, 1),
            Some(Verb::Get) => ("reads", &self.reads, 1),
            Some(Verb::Create | Verb::Update | Verb::Patch) if is_lease => ("leases", &self.leases, body_weight),
            _ => ("writes", &self.writes, body_weight),
        };
        // Deleting is the way out of a shortage, and that may take a small patch of finalizers.
        let may_grow = weight > 1 || matches!(verb, Some(Verb::Create | Verb::Watch)) && !is_lease;
        let refuse = |reason: &str, message: &str| {
            self.rejected
                .get_or_create(&vec![("priority_level", name.to_owned()), ("reason", reason.to_owned())])
                .inc();
            ApiError::new(Reason::TooManyRequests, message).with_retry_after(1)
        };
        let crowded = |reason| refuse(reason, "Too many requests, please try again later.");
        let (claim, seated) = lane.claim(&exchange.call.user.name, weight).ok_or_else(|| crowded("queue-full"))?;
        if let Some(seated) = seated {
            let early = if bytes < *EARLY_BYTES.start() { 0 } else { bytes.min(*EARLY_BYTES.end()) };
            let _room = self.waiting_bytes.try_acquire_many(early as u32).map_err(|_| crowded("queue-full"))?;
            let _ = tokio::time::timeout(PATIENCE, seated).await.map_err(|_| crowded("time-out"))?;
        }
        if may_grow && self.pressure.as_ref().is_some_and(Pressure::is_high) {
            return Err(refuse("memory", "The server is near its memory limit, please try again later."));
        }
        Ok(claim)
    }

    /// A long list or document comes here before each piece of its work. However many there are, other requests then
    /// wait for only a few pieces.
    pub(super) async fn give_way(&self) {
        let _turn = self.running_lists.acquire().await;
        tokio::task::yield_now().await;
    }
}
