//! The etcd backend. Other servers may write to the same keys, so all that it knows comes from etcd: the present from
//! a linearizable read, and every change, its own too, from one watch.

mod client;
mod connection;
mod endpoint;
mod follow;
mod keys;
mod log;
mod messages;
mod options;
mod present;
mod read;
mod stream;
mod write;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tonic::Code;

use self::client::{Call, Client, Fault};
use self::connection::Tasks;
use self::keys::{Keys, Span};
use self::log::Log;
use self::messages::{Empty, KeyValue, RangeResponse, StatusResponse};
pub use self::options::{Decoded, EtcdOptions, Layout};
use self::present::Rounds;
use super::{Backend, Change, Chunk, Follower, Limit, Record, Usage, Write};
use crate::key_range::KeyRange;
use crate::{Error, OpenError, Result, Revision, allows_stale};

/// Further writers wait for a place.
const QUEUED_WRITES: u32 = 1024;
const CONCURRENT_REPLAYS: usize = 128;
/// etcd may be starting at the same time.
const START_PATIENCE: Duration = Duration::from_secs(15);
const SIZE_INTERVAL: Duration = Duration::from_secs(30);
const COMPACTED: &str = "etcdserver: mvcc: required revision has been compacted";

pub(crate) struct Etcd {
    shared: Arc<Shared>,
    write_places: Arc<Semaphore>,
    patience: Duration,
}

/// What callers and the backend's tasks share.
struct Shared {
    client: Arc<Client>,
    keys: Keys,
    compaction_key: Option<String>,
    feed: Arc<dyn Follower>,
    log: Mutex<Log>,
    rounds: Rounds,
    /// The feed has had every change up to here.
    position: watch::Sender<u64>,
    /// The revision that a round is waiting for the feed to reach.
    wanted: watch::Sender<u64>,
    /// Whether etcd's history no longer leads on from `position`.
    lost: AtomicBool,
    watch_failure: Mutex<Option<Error>>,
    write_failure: Mutex<Option<Error>>,
    leases: tokio::sync::Mutex<write::Leases>,
    replays: Semaphore,
    disk_bytes: AtomicU64,
}

/// The floor in the compaction key. One that is not below the key's own revision is from before a restore, or wrong.
fn announced(stored: &KeyValue) -> Option<Revision> {
    str::from_utf8(&stored.value).ok()?.parse().ok().filter(|floor: &Revision| floor.get() < stored.mod_revision)
}

impl Etcd {
    pub async fn connect(
        options: &EtcdOptions,
        patience: Duration,
        feed: Arc<dyn Follower>,
    ) -> Result<Self, OpenError> {
        let tasks = Tasks { runtime: Handle::current(), stop: CancellationToken::new() };
        let stop_on_failure = tasks.stop.clone().drop_guard();
        let mut shared = Shared {
            client: Client::new(options, tasks.clone())?,
            keys: Keys::new(options),
            compaction_key: options.compaction_key.clone(),
            feed,
            log: Mutex::new(Log::new(Revision::FIRST, Default::default())),
            rounds: Rounds::new(),
            position: watch::Sender::new(0),
            wanted: watch::Sender::new(0),
            lost: AtomicBool::new(false),
            watch_failure: Mutex::default(),
            write_failure: Mutex::default(),
            leases: Default::default(),
            replays: Semaphore::new(CONCURRENT_REPLAYS),
            disk_bytes: AtomicU64::new(0),
        };
        let deadline = Instant::now() + START_PATIENCE;
        while let Err(error) = shared.start_over().await {
            match error {
                Error::Unavailable(cause) if Instant::now() < deadline => tracing::warn!(%cause, "waiting for etcd"),
                Error::Unavailable(cause) | Error::Backend(cause) => return Err(OpenError::Etcd(cause.to_string())),
                other => return Err(OpenError::Etcd(other.to_string())),
            }
        }
        if shared.is_kept_from_compaction_key().await {
            shared.compaction_key = None;
        }
        let shared = Arc::new(shared);
        drop(tasks.run(shared.clone().follow()));
        drop(tasks.run(shared.clone().hold_rounds()));
        drop(tasks.run(shared.clone().follow_size()));
        stop_on_failure.disarm();
        Ok(Self { shared, write_places: Arc::new(Semaphore::new(QUEUED_WRITES as usize)), patience })
    }

    /// Makes a call that needs etcd, once that is there.
    async fn ask<T, F: Future<Output = Result<T>>>(&self, call: impl Fn() -> F) -> Result<T> {
        let rounds = &self.shared.rounds;
        let attempt = || async {
            rounds.health()?;
            call().await
        };
        rounds.patiently(self.patience, attempt).await
    }

    async fn write_once(&self, write: Write) -> Result<Revision> {
        let place = self.write_places.clone().acquire_owned().await.map_err(|_| Error::Closed)?;
        let shared = self.shared.clone();
        let writing = self.shared.client.tasks.run(async move { (shared.write(write).await, place).0 });
        writing.await.unwrap_or(Err(Error::Closed))
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        self.shared.client.tasks.stop.cancel();
    }
}

impl Shared {
    fn compaction_key(&self) -> Option<&[u8]> {
        self.compaction_key.as_deref().map(str::as_bytes)
    }

    /// It lies outside the prefix, to which etcd's access control may confine this user.
    async fn is_kept_from_compaction_key(&self) -> bool {
        let Some(key) = self.compaction_key() else { return false };
        let answer: Result<RangeResponse, _> =
            self.client.call(messages::RANGE, Call::Repeatable, Span::single(key).request(0)).await;
        matches!(answer, Err(Fault::Refused(status)) if status.code() == Code::PermissionDenied)
    }

    fn raise_floor(&self, floor: Revision) {
        let mut log = self.log.lock();
        if floor > log.floor {
            log.raise_floor(floor);
            self.feed.raise_floor(floor);
        }
    }

    async fn follow_size(self: Arc<Self>) {
        loop {
            let status = self.client.call(messages::STATUS, Call::Repeatable, Empty {}).await;
            if let Ok(StatusResponse { db_size, .. }) = status {
                self.disk_bytes.store(db_size, Ordering::Relaxed);
            }
            tokio::time::sleep(SIZE_INTERVAL).await;
        }
    }
}

#[async_trait]
impl Backend for Etcd {
    async fn revision(&self) -> Result<Revision> {
        let rounds = &self.shared.rounds;
        if allows_stale() {
            return Ok(rounds.present_unless_stalled().await?.unwrap_or(Revision::FIRST));
        }
        self.ask(|| rounds.present()).await
    }

    async fn range(
        &self,
        collection: &Arc<str>,
        range: &KeyRange,
        at: Revision,
        limit: Limit,
    ) -> Result<Chunk<Record>> {
        let found = self.ask(|| self.shared.fetch(collection, range, at.get().max(1), limit)).await?;
        for (_, stored) in &found.items {
            self.shared.keys.prepare(stored).await?;
        }
        Ok(found.map(|(key, stored)| self.shared.keys.record(collection, key, stored)))
    }

    async fn count(&self, collection: &Arc<str>, range: &KeyRange, at: Revision) -> Result<u64> {
        self.ask(|| self.shared.count(collection, range, at)).await
    }

    async fn changes(
        &self,
        collection: &Arc<str>,
        range: &KeyRange,
        after: Revision,
        through: Revision,
        limit: Limit,
    ) -> Result<Chunk<Change<Record>>> {
        // The latest changes are at hand without etcd.
        let changes = || self.shared.changes(collection, range, after, through, limit);
        self.shared.rounds.patiently(self.patience, changes).await
    }

    async fn write(&self, write: Write) -> Result<Revision> {
        self.ask(|| self.write_once(write.clone())).await
    }

    async fn compact(&self, floor: Revision) -> Result<()> {
        self.shared.compact(floor).await
    }

    fn health(&self) -> Result<()> {
        self.shared.rounds.health()?;
        self.shared.write_failure.lock().clone().map_or(Ok(()), Err)
    }

    fn usage(&self) -> Usage {
        let objects = self.shared.log.lock().objects.clone();
        Usage { disk_bytes: self.shared.disk_bytes.load(Ordering::Relaxed), objects }
    }

    async fn close(&self) {
        // Writes under way come to their end, unless etcd is away and they cannot.
        let all_places = self.write_places.acquire_many(QUEUED_WRITES);
        let _held = tokio::time::timeout(Duration::from_secs(2), all_places).await;
        self.write_places.close();
        self.shared.rounds.close();
        self.shared.client.tasks.stop.cancel();
    }

    async fn stored(&self, collection: &Arc<str>, range: &KeyRange, limit: Limit) -> Result<Chunk<Record>> {
        if allows_stale() {
            // The cache lacks the stored form, and such a caller would rather not wait.
            let present = self.shared.rounds.present_unless_stalled().await?;
            present.ok_or_else(|| self.health().err().unwrap_or_else(|| Error::unavailable("it does not answer")))?;
        }
        let found = self.ask(|| self.shared.fetch(collection, range, 0, limit)).await?;
        Ok(found.map(|(key, stored)| Record {
            key,
            revision: Revision::new(stored.mod_revision),
            value: stored.value.into(),
        }))
    }
}
