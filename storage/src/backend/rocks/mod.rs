//! The RocksDB backend. Reads run on tokio's blocking pool, and writes on one thread of their own.

mod batch;
mod directory;
mod disk;
mod exit;
mod export;
pub mod fuzzing;
mod history;
mod layout;
mod local;
mod log_room;
mod open;
mod read;
mod repair;
mod reserve;
mod salvage;
mod scrub;
mod shared;
mod successor;
mod survey;
mod tuning;
mod wal;
mod witness;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use async_trait::async_trait;
use rocksdb::DB;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};
use tokio_util::sync::CancellationToken;

use self::directory::Directory;
use self::disk::Disk;
pub use self::exit::close_stores_at_exit;
pub use self::export::{Export, Import};
pub use self::local::{DiskSpace, LocalStore};
use self::read::{Reader, check_reach};
pub use self::repair::{Repair, repair};
use self::shared::{Shared, Summary};
pub use self::successor::create_successor;
use self::writer::{Job, Reply, Writer};
use super::{Backend, Change, Chunk, Feed, Limit, Record, Usage, Write};
use crate::key_range::KeyRange;
use crate::{Error, OpenError, Result, Revision};

/// Further writers wait for a place.
const QUEUED_WRITES: usize = 1024;
/// Each running read takes a thread.
const CONCURRENT_READS: usize = 4;

pub(crate) struct Rocks {
    shared: Arc<Shared>,
    feed: Arc<dyn Feed>,
    scrub: bool,
    jobs: mpsc::Sender<Job>,
    queue_places: Arc<Semaphore>,
    read_places: Arc<Semaphore>,
    runtime: Handle,
    /// Cancelled once the database is closed and the directory unlocked.
    stopped: CancellationToken,
    writer: Option<JoinHandle<()>>,
}

/// Waits for the database to close.
impl Drop for Rocks {
    fn drop(&mut self) {
        // Sending fails only if the writer has stopped already.
        let _ = self.jobs.send(Job::Stop);
        if let Some(writer) = self.writer.take().filter(|writer| writer.thread().id() != std::thread::current().id())
            && writer.join().is_err()
        {
            tracing::warn!("the store's writer panicked");
        }
    }
}

impl Rocks {
    pub async fn open(path: &Path, scrub: bool, feed: Arc<dyn Feed>) -> Result<Self, OpenError> {
        let (dir, runtime) = (path.to_owned(), Handle::current());
        let opened = tokio::task::spawn_blocking(move || Self::open_blocking(dir, scrub, feed, runtime)).await;
        opened.map_err(|error| OpenError::Unwritable { dir: path.to_owned(), cause: Arc::new(error) })?
    }

    fn open_blocking(path: PathBuf, scrub: bool, feed: Arc<dyn Feed>, runtime: Handle) -> Result<Self, OpenError> {
        let disk = Disk::open(Directory::claim(&path)?, feed.clone())?;
        let shared = disk.shared.clone();

        let (jobs, queue) = mpsc::channel();
        let stopped = CancellationToken::new();
        let (writer, stopping) = (Writer::new(disk, feed.clone(), queue), stopped.clone().drop_guard());
        let thread = std::thread::Builder::new().name("store-writer".to_owned()).spawn(move || {
            writer.run();
            drop(stopping);
        });
        let writer = thread.map_err(|error| OpenError::Unwritable { dir: path.clone(), cause: Arc::new(error) })?;
        let (queue_places, read_places) =
            (Semaphore::new(QUEUED_WRITES).into(), Semaphore::new(CONCURRENT_READS).into());
        Ok(Self { shared, feed, scrub, jobs, queue_places, read_places, runtime, stopped, writer: Some(writer) })
    }

    fn check_open(&self) -> Result<()> {
        if self.queue_places.is_closed() || self.stopped.is_cancelled() { Err(Error::Closed) } else { Ok(()) }
    }

    async fn read<T: Send + 'static>(&self, read: impl FnOnce(&Reader) -> Result<T> + Send + 'static) -> Result<T> {
        self.with_db(|db| read(&Reader::new(db))).await
    }

    async fn with_db<T: Send + 'static>(&self, work: impl FnOnce(&DB) -> Result<T> + Send + 'static) -> Result<T> {
        let place = self.read_places.clone().acquire_owned().await.map_err(|_| Error::Closed)?;
        let shared = self.shared.clone();
        let task = self.runtime.spawn_blocking(move || {
            let _place = place;
            shared.with_db(work)
        });
        task.await.map_err(|error| if error.is_cancelled() { Error::Closed } else { Error::backend(error) })?
    }

    async fn submit<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Result<T> {
        let place = self.queue_places.clone().acquire_owned().await.map_err(|_| Error::Closed)?;
        let (to, outcome) = oneshot::channel();
        self.jobs.send(job(Reply { to, _place: place })).map_err(|_| Error::Closed)?;
        outcome.await.map_err(|_| Error::Closed)?
    }
}

#[async_trait]
impl Backend for Rocks {
    async fn revision(&self) -> Result<Revision> {
        self.check_open()?;
        Ok(self.shared.summary.lock().present)
    }

    fn known_revision(&self) -> Option<Revision> {
        self.check_open().ok().map(|()| self.shared.summary.lock().present)
    }

    async fn range(
        &self,
        collection: &Arc<str>,
        range: &KeyRange,
        at: Revision,
        limit: Limit,
    ) -> Result<Chunk<Record>> {
        {
            // The summary knows of a recovery that a full disk keeps out of the database.
            let summary = self.shared.summary.lock();
            check_reach(at, summary.floor)?;
            // Most collections of a small cluster are never written to, and need no thread to say so.
            if !summary.objects.contains_key(collection) {
                return Ok(Chunk { items: Vec::new(), more: false });
            }
        }
        let (collection, range) = (collection.clone(), range.clone());
        self.read(move |reader| reader.range(&collection, &range, at, limit)).await
    }

    async fn count(&self, collection: &Arc<str>, range: &KeyRange, at: Revision) -> Result<u64> {
        let (collection, range) = (collection.clone(), range.clone());
        self.read(move |reader| reader.count(&collection, &range, at)).await
    }

    async fn changes(
        &self,
        collection: &Arc<str>,
        range: &KeyRange,
        after: Revision,
        through: Revision,
        limit: Limit,
    ) -> Result<Chunk<Change<Record>>> {
        check_reach(after, self.shared.summary.lock().epoch)?;
        let (collection, range) = (collection.clone(), range.clone());
        self.read(move |reader| reader.changes(&collection, &range, after, through, limit)).await
    }

    async fn write(&self, write: Write) -> Result<Revision> {
        // Controllers apply what is there already all the time, and that need not wake the writer.
        if let (Some(expected), Some(put)) = (write.expected, write.put.as_ref().filter(|put| put.seems_unchanged))
            && let Some(Some(known)) = self.feed.peek(&write.collection, &write.key)
            && (known.revision, &known.value) == (expected, &put.value)
        {
            return self.check_open().map(|()| expected);
        }
        self.submit(|reply| Job::Write(write, reply)).await
    }

    async fn compact(&self, floor: Revision) -> Result<()> {
        while !self.submit(|reply| Job::Compact(floor, reply)).await? {}
        if self.scrub && floor > self.shared.summary.lock().scrubbed {
            self.with_db(scrub::scrub).await?;
            self.submit(|reply| Job::Scrubbed(floor, reply)).await?;
        }
        Ok(())
    }

    fn health(&self) -> Result<()> {
        self.check_open()?;
        self.shared.summary.lock().failure.clone().map_or(Ok(()), Err)
    }

    fn usage(&self) -> Usage {
        let objects = self.shared.summary.lock().objects.clone();
        Usage { disk_bytes: directory::disk_bytes(&self.shared.path), objects }
    }

    fn local(&self) -> Option<LocalStore> {
        Some(LocalStore { shared: self.shared.clone(), _lock: None })
    }

    async fn close(&self) {
        self.queue_places.close();
        // Sending fails only if the writer has stopped already.
        let _ = self.jobs.send(Job::Stop);
        self.stopped.cancelled().await;
    }
}
