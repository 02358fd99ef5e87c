//! Bounds the requests that are served at once. Each takes a seat, and room if it will take much memory.

mod pressure;
mod room;
mod threads;

use std::sync::Arc;
use std::time::{Duration, Instant};

use actix_web::http::header;
use coracle_kinds::Verb;
use coracle_registry::{ApiError, MAX_BODY_BYTES, Reason, Registry, is_master};
use coracle_runtime::Runtime;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use pressure::Pressure;
use room::{Claim, Room};
pub(super) use threads::Threads;

use super::exchange::Exchange;
use super::fairness::{self, Fairness, Refusal, Ticket};
use crate::base::memory;

/// A request waits for a seat for a quarter of its time, up to this.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const PATIENCE_FOR_ROOM: Duration = Duration::from_secs(15);
/// How many requests may wait for each kind of room.
const PLACES: usize = 6400;
/// The room that there is without a memory limit. Limits on requests in flight above their defaults add to it.
const LISTS: usize = 100;
const BODY_BYTES: usize = 25 << 20;
const WATCHES: usize = 20_000;
const READS_PER_LIST: usize = 4;
const BODY_BYTES_PER_WRITE: usize = 128 << 10;
/// A write takes about as much memory for itself as for a body of this size.
const SMALL_BODY_BYTES: usize = 16 << 10;
/// What the bodies that wait may take together. The start of each has arrived by then.
const WAITING_BYTES: usize = 64 << 20;
const EARLY_BYTES: std::ops::RangeInclusive<usize> = 4 << 10..=256 << 10;
/// Under a memory limit, the bodies of writes get this fraction of it, since each takes many times its own size. Those
/// that wait, the open watches and the lists get others.
const BODY_SHARE: usize = 32;
const WAITING_SHARE: usize = 16;
const HARMLESS_SHARE: usize = 6400;
const BYTES_PER_WATCH: usize = 32 << 10;
const BYTES_PER_LIST: usize = 5 << 20;
/// A smaller limit than this for each core has fewer large objects worked on at once.
const BYTES_PER_CORE: usize = 128 << 20;
/// How many long lists may be ready to run beside the other requests.
const RUNNING_LISTS: usize = 2;

pub(super) struct Limits {
    pub(super) fairness: Option<Arc<Fairness>>,
    /// For reads and for writes, if priority and fairness is off.
    plain_seats: [Arc<Semaphore>; 2],
    lists: Arc<Room>,
    bodies: Arc<Room>,
    watches: Arc<Room>,
    /// Whether the seats alone would let in more small writes than there is memory for.
    is_cramped: bool,
    /// A write with a larger body is refused when memory is short.
    harmless_bytes: usize,
    running_lists: Semaphore,
    waiting_bytes: Semaphore,
    pressure: Option<Pressure>,
    pub(super) threads: Threads,
    pub(super) stalled: Counter,
}

/// What a request gives back when this is dropped.
#[derive(Default)]
pub(super) struct Admitted {
    seat: Option<fairness::Seat>,
    plain_seat: Option<OwnedSemaphorePermit>,
    room: Option<Claim>,
}

impl Admitted {
    /// Parts the seat from the room, for a request that needs the seat for less long.
    pub(super) fn take_seat(&mut self) -> Admitted {
        Admitted { seat: self.seat.take(), plain_seat: self.plain_seat.take(), room: None }
    }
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
    pub(super) fn new(config: &super::Settings, runtime: &Runtime, registry: &Arc<Registry>) -> Self {
        let limit = memory::limit();
        let (memory, cores) = (limit.unwrap_or(usize::MAX), super::listener::workers());
        let [reads, writes] = [config.max_requests_inflight, config.max_mutating_requests_inflight]
            .map(|limit| if limit == 0 { usize::MAX } else { limit });
        let body_bytes = BODY_BYTES.max(writes.saturating_mul(BODY_BYTES_PER_WRITE));
        let fairness = Fairness::start(config, runtime, registry).unwrap_or_else(|error| {
            tracing::error!(error = error.message, "priority and fairness is off");
            None
        });
        Limits {
            fairness,
            plain_seats: [reads, writes].map(|seats| Arc::new(Semaphore::new(seats.min(Semaphore::MAX_PERMITS)))),
            lists: Room::new(LISTS.max(reads / READS_PER_LIST).min(memory / BYTES_PER_LIST).max(1), PLACES),
            bodies: Room::new(body_bytes.min(memory / BODY_SHARE), PLACES),
            watches: Room::new(WATCHES.min(memory / BYTES_PER_WATCH), 0),
            is_cramped: memory / BODY_SHARE < BODY_BYTES,
            harmless_bytes: (memory / HARMLESS_SHARE).clamp(SMALL_BODY_BYTES, BODY_BYTES_PER_WRITE),
            running_lists: Semaphore::new(RUNNING_LISTS),
            waiting_bytes: Semaphore::new(WAITING_BYTES.min(memory / WAITING_SHARE)),
            pressure: limit.map(Pressure::under),
            threads: Threads::new(cores.min(memory.div_ceil(BYTES_PER_CORE))),
            stalled: runtime
                .metrics
                .register("coracle_stalled_responses", "Responses cut off because the client stopped reading"),
        }
    }

    /// The request has `time_limit` for everything. One that is passed on to an aggregated API takes no room.
    pub(super) async fn admit(
        &self,
        exchange: &Exchange,
        time_limit: Duration,
        is_passed_on: bool,
    ) -> Result<Admitted, ApiError> {
        let (mut admitted, is_local) = (Admitted::default(), exchange.info.target.is_some() && !is_passed_on);
        let taking = async {
            match (&self.fairness, &exchange.ticket) {
                (Some(fairness), Some(ticket)) => {
                    admitted.seat = Some(self.take_seat(exchange, fairness, ticket, time_limit).await?);
                }
                (None, _) if is_local => admitted.plain_seat = self.take_plain_seat(exchange)?,
                _ => {}
            }
            if is_local {
                let has_seat =
                    admitted.plain_seat.is_some() || exchange.ticket.as_ref().is_some_and(|it| !it.is_exempt());
                admitted.room = self.take_room(exchange, has_seat).await?;
            }
            Ok(())
        };
        let Err(refusal) = taking.await else { return Ok(admitted) };
        exchange.ticket.iter().for_each(|ticket| ticket.refused(refusal));
        exchange.state.metrics.request_terminated(&exchange.labels(), Reason::TooManyRequests.code());
        let message = match refusal {
            Refusal::Memory => "The server is near its memory limit, please try again later.",
            _ => "Too many requests, please try again later.",
        };
        Err(ApiError::new(Reason::TooManyRequests, message).with_retry_after(1))
    }

    async fn take_seat(
        &self,
        exchange: &Exchange,
        fairness: &Fairness,
        ticket: &Ticket,
        time_limit: Duration,
    ) -> Result<fairness::Seat, Refusal> {
        let is_watch = exchange.info.verb == Some(Verb::Watch);
        let waiting = match fairness.arrive(ticket, is_watch)? {
            Ok(seat) => return Ok(seat),
            Err(waiting) => waiting,
        };
        let (_buffered, since) = (self.buffer_body(exchange)?, Instant::now());
        let deadline = since + LONGEST_WAIT.min(time_limit / 4);
        let seat = Box::pin(fairness.wait(ticket, waiting, is_watch, deadline)).await;
        exchange.queued_for.set(since.elapsed());
        seat
    }

    /// Nothing waits for one of these, and watches and administrators need none.
    fn take_plain_seat(&self, exchange: &Exchange) -> Result<Option<OwnedSemaphorePermit>, Refusal> {
        if exchange.info.verb == Some(Verb::Watch) || is_master(&exchange.call.user) {
            return Ok(None);
        }
        let seats = self.plain_seats[usize::from(exchange.info.is_mutating())].clone();
        seats.try_acquire_owned().map(Some).map_err(|_| Refusal::ConcurrencyLimit)
    }

    /// `has_seat` says whether it has one of a limited number, which bounds small requests well enough.
    async fn take_room(&self, exchange: &Exchange, has_seat: bool) -> Result<Option<Claim>, Refusal> {
        let target = exchange.info.target.as_ref();
        let is_lease = target.is_some_and(|target| target.plural == "leases" && target.group == "coordination.k8s.io");
        let (verb, bytes) = (exchange.info.verb, body_bytes(exchange));
        let is_large = bytes > SMALL_BODY_BYTES;
        let needs = match verb {
            Some(Verb::Watch) => Some((&self.watches, 1)),
            Some(Verb::List) => Some((&self.lists, 1)),
            Some(Verb::Get) => None,
            // Leaders and nodes live by their leases, so no other write may keep these waiting.
            _ if !is_large && (is_lease || has_seat && !self.is_cramped) => None,
            _ => Some((&self.bodies, bytes.max(SMALL_BODY_BYTES))),
        };
        let claimed =
            needs.map(|(room, weight)| room.claim(&exchange.call.user.name, weight).ok_or(Refusal::QueueFull));
        let (claim, signal) = claimed.transpose()?.unzip();
        if let Some(signal) = signal.flatten() {
            let _buffered = self.buffer_body(exchange)?;
            let _ = Box::pin(tokio::time::timeout(PATIENCE_FOR_ROOM, signal)).await.map_err(|_| Refusal::TimeOut)?;
        }
        // Deleting is the way out of a shortage, and that may take a small patch of finalizers.
        let may_grow = bytes > self.harmless_bytes
            || verb == Some(Verb::List)
            || matches!(verb, Some(Verb::Create | Verb::Watch)) && !is_lease;
        if may_grow && self.pressure.as_ref().is_some_and(Pressure::is_high) {
            return Err(Refusal::Memory);
        }
        Ok(claim)
    }

    /// Counts the start of a body that has to wait.
    fn buffer_body(&self, exchange: &Exchange) -> Result<SemaphorePermit<'_>, Refusal> {
        let bytes = body_bytes(exchange);
        let early = if bytes < *EARLY_BYTES.start() { 0 } else { bytes.min(*EARLY_BYTES.end()) };
        self.waiting_bytes.try_acquire_many(early as u32).map_err(|_| Refusal::QueueFull)
    }

    /// A long list or document comes here before each piece of its work. However many there are, other requests then
    /// wait for only a few pieces.
    pub(super) async fn give_way(&self) {
        let _turn = self.running_lists.acquire().await;
        tokio::task::yield_now().await;
    }
}
