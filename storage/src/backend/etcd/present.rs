//! Finds the present revision, in rounds that all concurrent callers share. The rounds also tell whether etcd is well.
//!
//! A caller may use only a round that began after its call: an earlier one could miss a write that was acknowledged
//! in between.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout, timeout_at};

use super::Shared;
use super::client::{Call, Fault};
use super::keys::Span;
use super::messages::{self, RangeResponse};
use crate::{Error, Result, Revision};

const HEARTBEAT: Duration = Duration::from_secs(2);
const WHILE_FAILING: Duration = Duration::from_millis(100);
/// How long the watch may stand still while it is behind.
const STANDSTILL: Duration = Duration::from_secs(5);
/// After this, those who can do without the present stop waiting for a round.
const OVERDUE: Duration = Duration::from_secs(1);

pub struct Rounds {
    /// When the round that is under way began.
    running_since: Mutex<Option<Instant>>,
    begun: AtomicU64,
    demand: Notify,
    /// The number of the last round that ended, and what it found.
    last: watch::Sender<(u64, Result<Revision>)>,
}

impl Rounds {
    pub fn new() -> Self {
        let last = watch::Sender::new((0, Ok(Revision::FIRST)));
        Self { running_since: Mutex::default(), begun: AtomicU64::new(0), demand: Notify::new(), last }
    }

    pub fn hurry(&self) {
        self.demand.notify_one();
    }

    /// While etcd is known to be away, this fails at once.
    pub async fn present(&self) -> Result<Revision> {
        let needed = self.begun.load(Ordering::SeqCst) + 1;
        self.hurry();
        let mut last = self.last.subscribe();
        let round = last.wait_for(|(number, found)| *number >= needed || found.is_err()).await;
        round.map_err(|_| Error::Closed)?.1.clone()
    }

    /// `None` if etcd is away, or slow to answer. Only the first callers of a stall wait to learn that.
    pub async fn present_unless_stalled(&self) -> Result<Option<Revision>> {
        let since = self.running_since.lock().unwrap_or_else(Instant::now);
        match timeout_at(since + OVERDUE, self.present()).await {
            Err(_) | Ok(Err(Error::Unavailable(_))) => Ok(None),
            Ok(found) => found.map(Some),
        }
    }

    /// Repeats `attempt` for as long as it fails for lack of etcd, which means that it has done nothing, and
    /// `patience` lasts. In between it waits for a round to succeed, so that only the rounds look for a member.
    pub async fn patiently<T, F>(&self, patience: Duration, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let started = Instant::now();
        loop {
            let failure = match attempt().await {
                Err(failure @ Error::Unavailable(_)) if started.elapsed() < patience => failure,
                outcome => return outcome,
            };
            let (needed, mut last) = (self.begun.load(Ordering::SeqCst) + 1, self.last.subscribe());
            self.hurry();
            let back =
                last.wait_for(|(number, found)| *number >= needed && !matches!(found, Err(Error::Unavailable(_))));
            if timeout(patience.saturating_sub(started.elapsed()), back).await.is_err() {
                return self.health().and(Err(failure));
            }
        }
    }

    pub fn health(&self) -> Result<()> {
        self.last.borrow().1.clone().map(drop)
    }

    /// For good: no later round replaces this.
    pub fn close(&self) {
        self.end(u64::MAX, Err(Error::Closed));
    }

    fn end(&self, number: u64, found: Result<Revision>) {
        self.last.send_modify(|last| {
            match (&last.1, &found) {
                (Err(Error::Closed), _) => return,
                (Ok(_), Err(error @ Error::Unavailable(_))) => {
                    tracing::error!(%error, "requests that need etcd wait until it is back")
                }
                (Err(_), Ok(_)) => tracing::info!("etcd is back"),
                _ => {}
            }
            *last = (number, found);
        });
    }
}

impl Shared {
    pub(super) async fn hold_rounds(self: Arc<Self>) {
        let rounds = &self.rounds;
        loop {
            if rounds.health().is_ok() {
                let _either = timeout(HEARTBEAT, rounds.demand.notified()).await;
            } else {
                tokio::time::sleep(WHILE_FAILING).await;
            }
            let number = rounds.begun.fetch_add(1, Ordering::SeqCst) + 1;
            *rounds.running_since.lock() = Some(Instant::now());
            let found = self.round().await;
            *rounds.running_since.lock() = None;
            rounds.end(number, found);
        }
    }

    async fn round(&self) -> Result<Revision> {
        let known = *self.position.borrow();
        // Reading the announced compaction costs no more than reading nothing.
        let key = self.compaction_key().unwrap_or(self.keys.root.as_bytes());
        let request = Span::single(key).request(0);
        let found: RangeResponse = match self.client.call(messages::RANGE, Call::Probe, request).await {
            Err(Fault::Refused(status)) => return Err(Error::unavailable(status.message())),
            answer => answer?,
        };
        let present = found.header.revision;
        if present < known {
            self.lost.store(true, Ordering::SeqCst);
            self.wanted.send_replace(0);
        }
        if self.lost.load(Ordering::SeqCst) {
            return Err(Error::unavailable("its history was restored or compacted, and is being read anew"));
        }
        self.catch_up(present).await?;
        if let Some(floor) = found.kvs.first().filter(|_| self.compaction_key().is_some()).and_then(super::announced) {
            self.raise_floor(floor);
        }
        Ok(Revision::new(present))
    }

    /// Waits until the feed has had every change up to `revision`.
    async fn catch_up(&self, revision: u64) -> Result<()> {
        let mut position = self.position.subscribe();
        while *position.borrow_and_update() < revision {
            self.wanted.send_if_modified(|wanted| std::mem::replace(wanted, revision) != revision);
            if timeout(STANDSTILL, position.changed()).await.is_err() {
                self.client.connection().await?.abandoned.cancel();
                let failure = self.watch_failure.lock().clone();
                return Err(failure.unwrap_or_else(|| Error::unavailable("its watch has fallen silent")));
            }
        }
        Ok(())
    }
}
