//! Bounds the open connections, and knows when the last has closed.
//!
//! A connection takes a place with its first request for a resource under a user's credentials. Twice as many
//! connections are accepted, so that those without a place can be told why. A connection that has shown no credentials
//! is a stranger. When the accepted ones near their bound, each newcomer displaces a stranger: the oldest, of the
//! address that has the most. So strangers use the room that is spare, and cannot keep a user out.

use std::cell::{Cell, OnceCell};
use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use coracle_registry::{ApiError, Reason};
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::MAX_WORKERS;

const MAX_PLACES: u64 = 8192;
/// For the store, webhooks and kubelets.
const SPARE_DESCRIPTORS: u64 = 256;
/// Even a displaced stranger has this long to send its first byte, and then this long to show its credentials.
/// Otherwise strangers that come straight back would displace a user in the middle of its handshake.
const TIME_TO_SPEAK: Duration = Duration::from_millis(100);
const TIME_TO_AUTHENTICATE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct Connections {
    limit: usize,
    places: Arc<Semaphore>,
    open_connections: Arc<Mutex<OpenConnections>>,
    open: TaskTracker,
}

/// The connections that have not been displaced.
#[derive(Default)]
struct OpenConnections {
    size: usize,
    arrivals: u64,
    /// By their source, and then in the order of their arrival.
    strangers: HashMap<IpAddr, BTreeMap<u64, CancellationToken>>,
}

pub(super) struct Connection {
    all: Connections,
    source: IpAddr,
    arrival: u64,
    displaced: CancellationToken,
    is_stranger: Cell<bool>,
    safe_until: Cell<Instant>,
    place: OnceCell<OwnedSemaphorePermit>,
    _open: TaskTrackerToken,
}

/// One machine may use every address of an IPv6 network.
fn source(peer: IpAddr) -> IpAddr {
    match peer.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

impl OpenConnections {
    /// `None` if it was displaced, or is no stranger.
    fn take_stranger(&mut self, source: IpAddr, arrival: u64) -> Option<CancellationToken> {
        let from_there = self.strangers.get_mut(&source)?;
        let stranger = from_there.remove(&arrival);
        if from_there.is_empty() {
            self.strangers.remove(&source);
        }
        stranger
    }

    /// Counts one more connection, and displaces a stranger if there are then more than `room`.
    fn grow(&mut self, room: usize) {
        self.size += 1;
        if self.size <= room {
            return;
        }
        let oldest = self.strangers.iter().filter_map(|(source, all)| Some((all.len(), *all.keys().next()?, *source)));
        let chosen = oldest.min_by_key(|&(count, arrival, _)| (std::cmp::Reverse(count), arrival));
        if let Some(stranger) = chosen.and_then(|(_, arrival, source)| self.take_stranger(source, arrival)) {
            stranger.cancel();
            self.size -= 1;
        }
    }
}

impl Connections {
    pub(super) fn new() -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let limit = (descriptors.saturating_sub(SPARE_DESCRIPTORS) / 2).clamp(16, MAX_PLACES) as usize;
        Connections {
            limit,
            places: Arc::new(Semaphore::new(limit)),
            open_connections: Arc::default(),
            open: TaskTracker::new(),
        }
    }

    /// Further ones wait in the kernel's backlog.
    pub(super) fn most_accepted(&self) -> usize {
        2 * self.limit
    }

    /// Each worker accepts an equal share, rounded down, and one of them must always have room.
    fn room(&self) -> usize {
        self.most_accepted() - MAX_WORKERS
    }

    pub(super) fn opened(&self, peer: IpAddr) -> Connection {
        let (mut open_connections, source, displaced) =
            (self.open_connections.lock(), source(peer), CancellationToken::new());
        open_connections.grow(self.room());
        open_connections.arrivals += 1;
        let arrival = open_connections.arrivals;
        open_connections.strangers.entry(source).or_default().insert(arrival, displaced.clone());
        Connection {
            all: self.clone(),
            source,
            arrival,
            displaced,
            is_stranger: Cell::new(true),
            safe_until: Cell::new(Instant::now() + TIME_TO_SPEAK),
            place: OnceCell::new(),
            _open: self.open.token(),
        }
    }

    pub(super) async fn all_closed(&self) {
        self.open.close();
        self.open.wait().await;
    }
}

impl Connection {
    /// The client has begun its handshake.
    pub(super) fn spoke(&self) {
        self.safe_until.set(Instant::now() + TIME_TO_AUTHENTICATE);
    }

    pub(super) fn is_stranger(&self) -> bool {
        self.is_stranger.get()
    }

    /// A request on it had no good credentials.
    pub(super) fn showed_none(&self) {
        self.safe_until.set(Instant::now());
    }

    /// A request on it had a user's credentials.
    pub(super) fn authenticated(&self) {
        if self.is_stranger.replace(false) {
            let mut open_connections = self.all.open_connections.lock();
            if open_connections.take_stranger(self.source, self.arrival).is_none() {
                // It stays after all, so another has to go.
                open_connections.grow(self.all.room());
            }
        }
    }

    /// Ends when the connection has to be closed to make room.
    pub(super) async fn must_leave(&self) {
        self.displaced.cancelled().await;
        while self.safe_until.get() > Instant::now() {
            sleep_until(self.safe_until.get()).await;
        }
        if !self.is_stranger.get() {
            std::future::pending().await
        }
    }

    /// A stranger needs none, since it may be displaced.
    pub(super) fn take_place(&self) -> Result<(), ApiError> {
        if !self.is_stranger.get() && self.place.get().is_none() {
            let place = self.all.places.clone().try_acquire_owned().map_err(|_| {
                let message = format!("Too many connections, the limit is {}; please try again later.", self.all.limit);
                ApiError::new(Reason::TooManyRequests, message).with_retry_after(1)
            })?;
            self.place.get_or_init(|| place);
        }
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let mut open_connections = self.all.open_connections.lock();
        if !self.is_stranger.get() || open_connections.take_stranger(self.source, self.arrival).is_some() {
            open_connections.size -= 1;
        }
    }
}
