//! The one thread that writes: it commits whatever is waiting with a single sync, expires keys and drops history.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rocksdb::{DB, WriteBatch};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::Shared;
use super::batch::{Batch, Staged, deadline_in};
use super::disk::Disk;
use super::layout::{self, Deadline};
use super::read::Reader;
use crate::backend::{Feed, Write};
use crate::{Result, Revision};

/// A group stops growing at this size, so that its first write does not wait long.
const GROUP_BYTES: usize = 4 << 20;
const GROUP_WRITES: usize = 1024;
/// Housekeeping comes in steps of this many records, with clients' writes in between.
const EXPIRY_STEP: usize = 256;
const COMPACTION_STEP: usize = 2048;
/// Deadlines follow the wall clock, which can jump while the writer sleeps.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
const EXPIRY_RETRY: Duration = Duration::from_secs(5);

pub enum Job {
    Write(Write, Reply<Revision>),
    /// One step of a compaction. The reply says whether it was the last.
    Compact(Revision, Reply<bool>),
    /// Notes the floor up to which dropped values are out of the files.
    Scrubbed(Revision, Reply<()>),
    Stop,
}

pub struct Reply<T> {
    pub to: oneshot::Sender<Result<T>>,
    /// The job's place in the queue.
    pub _place: OwnedSemaphorePermit,
}

impl<T> Reply<T> {
    fn send(self, outcome: Result<T>) {
        // The caller may have left, and the job counts all the same.
        let _ = self.to.send(outcome);
    }
}

pub struct Writer {
    shared: Arc<Shared>,
    disk: Disk,
    feed: Arc<dyn Feed>,
    jobs: Receiver<Job>,
    /// A job that was taken from the queue and could not join a group.
    deferred: Option<Job>,
    /// No key expires before this. `None` if no key expires at all.
    next_deadline: Option<Deadline>,
    expiry_failed: Option<Instant>,
}

impl Writer {
    pub fn new(disk: Disk, feed: Arc<dyn Feed>, jobs: Receiver<Job>) -> Self {
        let shared = disk.shared.clone();
        Self { shared, disk, feed, jobs, deferred: None, next_deadline: Some(0), expiry_failed: None }
    }

    /// Works until it is told to stop or nobody is left to send jobs, and then closes the database.
    pub fn run(mut self) {
        let shared = self.shared.clone();
        loop {
            if self.disk.time_to_retry() == Some(Duration::ZERO) && self.disk.retry(&*self.feed) {
                self.next_deadline = Some(0);
            }
            if self.time_to_expiry() == Some(Duration::ZERO) {
                let outcome = shared.with_db(|db| self.expire(db));
                let failure = outcome.inspect_err(|error| tracing::warn!(%error, "cannot delete expired keys"));
                self.expiry_failed = failure.is_err().then(Instant::now);
            }
            let job = match (self.deferred.take(), self.disk.time_to_retry().or_else(|| self.time_to_expiry())) {
                (Some(job), _) => Ok(job),
                (None, Some(wait)) => self.jobs.recv_timeout(wait.min(LONGEST_SLEEP)),
                (None, None) => self.jobs.recv().map_err(RecvTimeoutError::from),
            };
            match job {
                Ok(Job::Write(write, reply)) => match &*shared.db.read() {
                    Some(db) => self.write_group(db, write, reply),
                    None => reply.send(Err(shared.absence())),
                },
                Ok(Job::Compact(floor, reply)) => reply.send(shared.with_db(|db| self.compact(db, floor))),
                Ok(Job::Scrubbed(floor, reply)) => reply.send(shared.with_db(|db| self.note_scrub(db, floor))),
                Ok(Job::Stop) | Err(RecvTimeoutError::Disconnected) => return self.disk.close(),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    fn present(&self) -> Revision {
        self.shared.summary.lock().present
    }

    fn write_group(&mut self, db: &DB, write: Write, reply: Reply<Revision>) {
        let reader = Reader::new(db);
        let mut batch = Batch::new(&reader, self.present());
        let mut outcomes = vec![(reply, batch.write(write))];
        while outcomes.len() < GROUP_WRITES && batch.staged.edits.size_in_bytes() < GROUP_BYTES {
            match self.jobs.try_recv() {
                Ok(Job::Write(write, reply)) => outcomes.push((reply, batch.write(write))),
                other => {
                    self.deferred = other.ok();
                    break;
                }
            }
        }
        // Even a refusal may rest on an earlier write of the group, so all of them share the commit's fate.
        let committed = self.commit(db, batch.staged);
        for (reply, outcome) in outcomes {
            reply.send(committed.clone().and(outcome).map_err(|error| self.shared.noting(error)));
        }
    }

    fn commit(&mut self, db: &DB, staged: Staged) -> Result<()> {
        let Staged { mut edits, revision, changes, growth, earliest_deadline } = staged;
        if edits.is_empty() {
            return Ok(());
        }
        let mut counts = Vec::new();
        for (collection, growth) in growth {
            let before = self.shared.summary.lock().objects.get(&collection).copied();
            let count = before.unwrap_or_default().saturating_add_signed(growth);
            if before != Some(count) {
                edits.put(layout::count_key(&collection), count.to_be_bytes());
                counts.push((collection, count));
            }
        }
        edits.put(layout::PRESENT, revision.get().to_be_bytes());
        self.disk.write(db, edits, revision)?;

        self.next_deadline = self.next_deadline.into_iter().chain(earliest_deadline).min();
        {
            let mut summary = self.shared.summary.lock();
            summary.objects.extend(counts);
            summary.present = revision;
        }
        self.feed.advance(changes, revision);
        Ok(())
    }

    /// `None` too while writes are refused.
    fn time_to_expiry(&self) -> Option<Duration> {
        if self.disk.time_to_retry().is_some() {
            return None;
        }
        let due = Duration::from_millis(self.next_deadline?.saturating_sub(deadline_in(Duration::ZERO)));
        Some(due.max(self.expiry_failed.map_or(Duration::ZERO, |failed| EXPIRY_RETRY.saturating_sub(failed.elapsed()))))
    }

    fn expire(&mut self, db: &DB) -> Result<()> {
        let now = deadline_in(Duration::ZERO);
        let reader = Reader::new(db);
        let mut batch = Batch::new(&reader, self.present());
        let mut next_deadline = None;
        for (index, expiry) in reader.expiries(self.next_deadline.unwrap_or_default()).enumerate() {
            let expiry = expiry?;
            if expiry.deadline > now || index == EXPIRY_STEP {
                next_deadline = Some(expiry.deadline);
                break;
            }
            batch.expire(expiry)?;
        }
        self.commit(db, batch.staged)?;
        self.next_deadline = next_deadline;
        Ok(())
    }

    /// Raises the floor and drops some log entries at or below it, each with the version that it replaced. Returns
    /// whether none is left. What an interrupted compaction leaves is dropped by the next.
    fn compact(&mut self, db: &DB, floor: Revision) -> Result<bool> {
        let (old_floor, collections) = {
            let summary = self.shared.summary.lock();
            (summary.floor, summary.objects.keys().cloned().collect::<Vec<_>>())
        };
        let floor = floor.max(old_floor);
        let reader = Reader::new(db);
        let mut edits = WriteBatch::default();
        let mut room = COMPACTION_STEP;
        for collection in &collections {
            let mut mark = None;
            for entry in reader.log(collection, reader.mark(collection)?, floor).take(room) {
                let entry = entry?;
                let tombstone = (!entry.exists).then_some(entry.revision);
                for revision in entry.previous.into_iter().chain(tombstone) {
                    edits.delete(layout::version_key(collection, &entry.key, revision));
                }
                edits.delete(layout::log_key(collection, entry.revision));
                mark = Some(entry.revision);
                room -= 1;
            }
            if let Some(mark) = mark {
                edits.put(layout::mark_key(collection), mark.get().to_be_bytes());
            }
        }
        if floor > old_floor {
            edits.put(layout::FLOOR, floor.get().to_be_bytes());
        }
        if !edits.is_empty() {
            self.disk.write(db, edits, self.present())?;
            self.shared.summary.lock().floor = floor;
            self.feed.raise_floor(floor);
        }
        Ok(room > 0)
    }

    fn note_scrub(&mut self, db: &DB, floor: Revision) -> Result<()> {
        let mut edits = WriteBatch::default();
        edits.put(layout::SCRUBBED, floor.get().to_be_bytes());
        self.disk.write(db, edits, self.present())?;
        self.shared.summary.lock().scrubbed = floor;
        Ok(())
    }
}
