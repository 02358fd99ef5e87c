//! The store: a backend, the cache that follows it and the tasks that tend both.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::backend::etcd::Etcd;
use crate::backend::rocks::Rocks;
use crate::backend::{Backend, coded};
use crate::cache::{Cache, load_all};
use crate::{Collection, Describe, Error, EtcdOptions, OpenError, Result, Revision, Stats, compaction};

/// How long a request waits for a revision that is ahead of the store.
pub(crate) const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Whether to keep objects and recent changes in memory. It changes speed, never answers.
    pub watch_cache: bool,
    /// The most that the cache holds, over all collections.
    pub cache_bytes: usize,
    /// The least time for which history is kept. Zero keeps it for ever.
    pub compaction_interval: Duration,
    /// Gives values another form on disk.
    pub codec: Option<Arc<dyn crate::Codec>>,
    /// Whether each compaction goes on to take the values that it dropped out of the files. That rewrites all tables.
    pub scrub: bool,
    /// How long a read or a write waits for an etcd that is stalled or away, before it is `Unavailable`.
    pub etcd_patience: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            watch_cache: true,
            cache_bytes: 128 << 20,
            compaction_interval: Duration::from_secs(300),
            codec: None,
            scrub: false,
            etcd_patience: Duration::from_secs(60),
        }
    }
}

/// A handle to an open store. Clones share it, and may be used on any tokio runtime that has timers.
#[derive(Clone)]
pub struct Store {
    pub(crate) core: Arc<Core>,
    collections: Arc<Mutex<HashMap<String, Collection>>>,
}

/// What the store and its collections share.
pub(crate) struct Core {
    pub backend: Arc<dyn Backend>,
    pub cache: Arc<Cache>,
    runtime: Handle,
    stop: CancellationToken,
}

impl Store {
    /// Opens the store in `dir`, a directory of its own, and creates it if it is missing. Background work runs on the
    /// calling runtime, which must outlive the store.
    pub async fn open(dir: &Path, options: Options) -> Result<Self, OpenError> {
        let cache = Arc::new(Cache::new(if options.watch_cache { options.cache_bytes } else { 0 }));
        let feed = coded::feed(cache.clone(), options.codec.clone());
        let backend = coded::backend(Arc::new(Rocks::open(dir, options.scrub, feed).await?), options.codec.clone());
        Ok(Self::over(backend, cache, &options))
    }

    /// Opens the store under a prefix in etcd, which others may be using too. It waits some seconds for etcd to come
    /// up. The layout stands in for [`Options::codec`]. The calling runtime needs sockets, and must outlive the store.
    pub async fn connect(etcd: &EtcdOptions, options: Options) -> Result<Self, OpenError> {
        let cache = Arc::new(Cache::new(if options.watch_cache { options.cache_bytes } else { 0 }));
        let backend = Arc::new(Etcd::connect(etcd, options.etcd_patience, cache.clone()).await?);
        let store = Self::over(backend.clone(), cache.clone(), &options);
        if options.watch_cache {
            // What is first asked for during an outage must be at hand too.
            store.core.spawn(load_all(backend, cache));
        }
        Ok(store)
    }

    fn over(backend: Arc<dyn Backend>, cache: Arc<Cache>, options: &Options) -> Self {
        let core = Core { backend, cache, runtime: Handle::current(), stop: CancellationToken::new() };
        if !options.compaction_interval.is_zero() {
            core.spawn(compaction::run(core.backend.clone(), core.cache.clone(), options.compaction_interval));
        }
        Self { core: Arc::new(core), collections: Arc::default() }
    }

    /// The collection called `name`. Asking again gives the same collection, which keeps its first `describe`.
    pub fn collection(&self, name: &str, describe: Arc<dyn Describe>) -> Collection {
        let mut collections = self.collections.lock();
        collections.entry(name.to_owned()).or_insert_with(|| Collection::new(self.core.clone(), name, describe)).clone()
    }

    /// The present revision.
    pub async fn revision(&self) -> Result<Revision> {
        self.core.present().await
    }

    /// Raises the floor to `revision` and drops the history below it. The floor never sinks.
    pub async fn compact(&self, revision: Revision) -> Result<()> {
        let present = self.core.present().await?;
        if revision > present {
            return Err(Error::TooLarge { requested: revision, present });
        }
        self.core.backend.compact(revision).await
    }

    /// Fails if the store is closed, etcd is away or the last write to disk failed. Reads may still work.
    pub fn health(&self) -> Result<()> {
        self.core.backend.health()
    }

    pub fn stats(&self) -> Stats {
        self.core.cache.stats(&self.core.backend.usage())
    }

    /// The store's files, unless they are on other machines.
    pub fn local(&self) -> Option<crate::LocalStore> {
        self.core.backend.local()
    }

    /// Whether other servers may be writing to it.
    pub fn is_shared(&self) -> bool {
        self.local().is_none()
    }

    /// Finishes the writes that are queued, ends all watches with [`Error::Closed`] and unlocks the directory.
    pub async fn close(&self) {
        self.core.stop.cancel();
        self.core.backend.close().await;
        self.core.cache.close();
    }
}

impl Core {
    /// Runs `task` until it ends or the store does.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.runtime.spawn(self.stop.clone().run_until_cancelled_owned(task));
    }

    /// A revision that includes every acknowledged write and that the cache has reached.
    pub async fn present(&self) -> Result<Revision> {
        match self.present_now() {
            Some(present) => Ok(present),
            None => Box::pin(self.await_present()).await,
        }
    }

    /// Each request asks many times, and on RocksDB hardly ever has to wait.
    fn present_now(&self) -> Option<Revision> {
        let known = self.backend.known_revision()?;
        Some(self.cache.revision()).filter(|reached| *reached >= known)
    }

    async fn await_present(&self) -> Result<Revision> {
        let present = self.backend.revision().await?;
        self.cache.reach(present).await;
        Ok(self.cache.revision().max(present))
    }

    /// The present, once that is `requested` or later. The deadline is [`PATIENCE`] away unless one is given.
    pub async fn at_least(&self, requested: Option<Revision>, deadline: Option<Instant>) -> Result<Revision> {
        let present = self.present().await?;
        let Some(requested) = requested.filter(|requested| *requested > present) else { return Ok(present) };
        let arrival = self.stop.run_until_cancelled(self.cache.reach(requested));
        let deadline = deadline.unwrap_or_else(|| Instant::now() + PATIENCE);
        if let Ok(None) = Box::pin(tokio::time::timeout_at(deadline, arrival)).await {
            return Err(Error::Closed);
        }
        let present = self.present().await?;
        if present < requested { Err(Error::TooLarge { requested, present }) } else { Ok(present) }
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}
