//! The one thread that writes: it commits whatever is waiting with a single sync, expires keys and drops history.

mod pace;
mod shortage;

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rocksdb::WriteBatch;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use self::pace::Pace;
use self::shortage::Shortage;
use super::batch::{Batch, Staged, deadline_in};
use super::disk::Disk;
use super::layout::{self, Deadline};
use super::read::Reader;
use super::{Shared, history};
use crate::backend::{Feed, Write};
use crate::{Result, Revision};

/// A group stops growing at this size, so that its first write does not wait long, and its buffer is not mapped anew.
const GROUP_BYTES: usize = 512 << 10;
const GROUP_WRITES: usize = 1024;
/// The same while the disk is short, when a group must fit into the reserve.
const SHORT_GROUP_BYTES: usize = 128 << 10;
/// Keys expire in steps of this many, with clients' writes in between.
const EXPIRY_STEP: usize = 256;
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

/// About what a write adds to a commit.
fn size(write: &Write) -> usize {
    2 * (write.collection.len() + write.key.len()) + write.put.as_ref().map_or(0, |put| put.value.len()) + 128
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
    shortage: Shortage,
    pace: Pace,
}

impl Writer {
    pub fn new(disk: Disk, feed: Arc<dyn Feed>, jobs: Receiver<Job>) -> Self {
        let (shared, shortage) = (disk.shared.clone(), Shortage::default());
        Self {
            shared,
            disk,
            feed,
            jobs,
            deferred: None,
            next_deadline: Some(0),
            expiry_failed: None,
            shortage,
            pace: Pace::default(),
        }
    }

    /// Works until it is told to stop or nobody is left to send jobs, and then closes the database.
    pub fn run(mut self) {
        loop {
            let next_look = self.tend_shortage();
            if self.time_to_expiry() == Some(Duration::ZERO) {
                let failure = self.expire().inspect_err(|error| tracing::warn!(%error, "cannot delete expired keys"));
                self.expiry_failed = failure.is_err().then(Instant::now);
                if failure.is_err() {
                    continue;
                }
            }
            self.pace.let_writes_gather();
            let job = match (self.deferred.take(), next_look.into_iter().chain(self.time_to_expiry()).min()) {
                (Some(job), _) => Ok(job),
                (None, Some(wait)) => self.jobs.recv_timeout(wait.min(LONGEST_SLEEP)),
                (None, None) => self.jobs.recv().map_err(RecvTimeoutError::from),
            };
            match job {
                Ok(Job::Write(write, reply)) => self.write_group(write, reply),
                Ok(Job::Compact(floor, reply)) => reply.send(self.compact(floor)),
                Ok(Job::Scrubbed(floor, reply)) => reply.send(self.note_scrub(floor)),
                Ok(Job::Stop) | Err(RecvTimeoutError::Disconnected) => return self.disk.close(),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    fn present(&self) -> Revision {
        self.shared.summary.lock().present
    }

    fn collections(&self) -> Vec<Arc<str>> {
        self.shared.summary.lock().objects.keys().cloned().collect()
    }

    fn write_group(&mut self, write: Write, reply: Reply<Revision>) {
        let limit = if self.disk.shortage().is_some() { SHORT_GROUP_BYTES } else { GROUP_BYTES };
        let mut bytes = size(&write);
        let (mut group, mut is_full) = (vec![(write, reply)], true);
        while group.len() < GROUP_WRITES && bytes < limit {
            match self.jobs.try_recv() {
                Ok(Job::Write(write, reply)) => {
                    bytes += size(&write);
                    group.push((write, reply));
                }
                other => {
                    self.deferred = other.ok();
                    is_full = self.deferred.is_some();
                    break;
                }
            }
        }
        self.pace.note_group(if is_full { 0 } else { group.len() });
        let known = self.present();
        let outcomes = self.decide_and_commit(&group);
        if outcomes.is_err() {
            // The disk is short from here on. Those that free space get another try, one at a time so that each fits
            // into the reserve. If the failed commit turns up after all, nobody may be told otherwise.
            let mut expected = known;
            for member in group {
                let outcome = match self.present() == expected {
                    true => self.decide_and_commit(std::slice::from_ref(&member)),
                    false => outcomes.clone(),
                };
                let outcome = outcome.and_then(|mut outcomes| outcomes.remove(0));
                expected = outcome.as_ref().map_or(expected, |revision| expected.max(*revision));
                member.1.send(outcome);
            }
            return;
        }
        group.into_iter().zip(outcomes.into_iter().flatten()).for_each(|((_, reply), outcome)| reply.send(outcome));
    }

    /// Even a refusal may rest on an earlier write of the group, so all of them share the commit's fate.
    fn decide_and_commit(&mut self, group: &[(Write, Reply<Revision>)]) -> Result<Vec<Result<Revision>>> {
        let (staged, outcomes) = self.shared.with_db(|db| {
            let reader = Reader::new(db);
            let bytes = group.iter().map(|(write, _)| size(write)).sum();
            let mut batch = Batch::new(&reader, &*self.feed, self.present(), self.disk.shortage(), bytes);
            let outcomes = group.iter().map(|(write, _)| batch.write(write).map_err(|error| self.shared.noting(error)));
            let outcomes: Vec<_> = outcomes.collect();
            Ok((batch.staged, outcomes))
        })?;
        self.commit(staged).map(|()| outcomes)
    }

    fn commit(&mut self, staged: Staged) -> Result<()> {
        if staged.edits.is_empty() {
            return Ok(());
        }
        self.make_room(&staged)?;
        let Staged { mut edits, revision, changes, growth, earliest_deadline } = staged;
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
        self.disk.write(edits, revision)?;

        self.next_deadline = self.next_deadline.into_iter().chain(earliest_deadline).min();
        {
            let mut summary = self.shared.summary.lock();
            summary.objects.extend(counts);
            summary.present = revision;
        }
        self.feed.advance(changes, revision);
        Ok(())
    }

    fn time_to_expiry(&self) -> Option<Duration> {
        let due = Duration::from_millis(self.next_deadline?.saturating_sub(deadline_in(Duration::ZERO)));
        Some(due.max(self.expiry_failed.map_or(Duration::ZERO, |failed| EXPIRY_RETRY.saturating_sub(failed.elapsed()))))
    }

    fn expire(&mut self) -> Result<()> {
        let now = deadline_in(Duration::ZERO);
        let (staged, next_deadline) = self.shared.with_db(|db| {
            let reader = Reader::new(db);
            let mut batch = Batch::new(&reader, &*self.feed, self.present(), None, 0);
            for (index, expiry) in reader.expiries(self.next_deadline.unwrap_or_default()).enumerate() {
                let expiry = expiry?;
                if expiry.deadline > now || index == EXPIRY_STEP {
                    return Ok((batch.staged, Some(expiry.deadline)));
                }
                batch.expire(expiry)?;
            }
            Ok((batch.staged, None))
        })?;
        self.commit(staged)?;
        self.next_deadline = next_deadline;
        Ok(())
    }

    /// Raises the floor and drops some of the history at or below it. Returns whether none is left.
    fn compact(&mut self, floor: Revision) -> Result<bool> {
        let old_floor = self.shared.summary.lock().floor;
        let floor = floor.max(old_floor);
        let (mut edits, is_done) =
            self.shared.with_db(|db| history::drop_some(&Reader::new(db), &self.collections(), floor))?;
        self.shortage.has_garbage |= !edits.is_empty();
        if floor > old_floor {
            edits.put(layout::FLOOR, floor.get().to_be_bytes());
        }
        if !edits.is_empty() {
            self.disk.write(edits, self.present())?;
            self.shared.summary.lock().floor = floor;
            self.feed.raise_floor(floor);
        }
        Ok(is_done)
    }

    fn note_scrub(&mut self, floor: Revision) -> Result<()> {
        let mut edits = WriteBatch::default();
        edits.put(layout::SCRUBBED, floor.get().to_be_bytes());
        self.disk.write(edits, self.present())?;
        self.shared.summary.lock().scrubbed = floor;
        Ok(())
    }
}
