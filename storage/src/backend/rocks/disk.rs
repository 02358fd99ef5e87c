//! The writer's hold on the disk. After a failed write it refuses further ones, tests the disk every second, and
//! opens the database anew once that can succeed. RocksDB itself resumes only after some failures.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rocksdb::{DB, WriteBatch};

use super::directory::{Directory, cut};
use super::read::Reader;
use super::survey::{Torn, survey};
use super::witness::{Note, Witness};
use super::{Shared, Summary, open};
use crate::backend::{Committed, Feed, Limit};
use crate::key_range::KeyRange;
use crate::{Error, OpenError, Result, Revision};

const PROBE_PAUSE: Duration = Duration::from_secs(1);
/// After the disk passed the test and the database still did not open.
const REOPEN_PAUSE: Duration = Duration::from_secs(10);
/// New readers wait while the running ones are waited for, and an export can run for long.
const READER_PATIENCE: Duration = Duration::from_millis(100);

pub struct Disk {
    directory: Directory,
    pub shared: Arc<Shared>,
    /// `None` unless the database is open for writing.
    witness: Option<Witness>,
    /// The epoch of a recovery that is in force and waits to be written.
    promised: Option<Revision>,
    /// `None` while writes work.
    retry_at: Option<Instant>,
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Error::backend(format!("cannot write to the disk: {cause}; writes resume by themselves once it takes them"))
}

impl Disk {
    /// Opens for reading only if the disk is full or failing.
    pub fn open(directory: Directory) -> Result<Self, OpenError> {
        let torn = open::needs_recovery(&directory)?;
        let opened = if torn { open::recover(&directory, None) } else { open::sound(&directory) };
        let (db, witness, failure) = match opened {
            Ok((db, witness)) => (db, Some(witness), None),
            Err(error @ OpenError::Unwritable { .. }) => match (directory.probe(), open::read_only(directory.path())) {
                // Wrong permissions do not pass by themselves.
                (Err(cause), Ok(db)) if cause.kind() != ErrorKind::PermissionDenied => (db, None, Some(cause)),
                _ => return Err(error),
            },
            Err(error) => return Err(error),
        };
        let mut summary = Summary::read(&db).map_err(|error| directory.corrupt(error))?;
        let promised = (torn && failure.is_some()).then(|| open::epoch_after(summary.present));
        if let Some(epoch) = promised {
            (summary.present, summary.floor, summary.epoch) = (epoch, epoch, epoch);
            tracing::warn!("the write-ahead log is torn: its damaged end is left out, and clients will list again");
        }
        let shared = Shared::new(directory.path(), db, summary);
        shared.note_kept_logs(&directory);
        let mut disk = Self { directory, shared, witness, promised, retry_at: None };
        if let Some(cause) = failure {
            disk.fail(unwritable(cause), PROBE_PAUSE);
        }
        Ok(disk)
    }

    fn check(&self) -> Result<()> {
        self.shared.summary.lock().failure.clone().map_or(Ok(()), Err)
    }

    /// Makes `edits` durable. They leave the store at `revision`.
    pub fn write(&mut self, db: &DB, edits: WriteBatch, revision: Revision) -> Result<()> {
        self.check()?;
        if let Err(error) = open::write_synced(db, edits) {
            let error = match Error::from_rocks(error) {
                Error::Backend(cause) => unwritable(cause),
                damage => self.shared.noting(damage),
            };
            self.fail(error.clone(), PROBE_PAUSE);
            return Err(error);
        }
        if let Some(witness) = &self.witness {
            // The write is durable all the same, and a note that lags is harmless.
            let _ = witness.record(Note { sequence: db.latest_sequence_number(), revision });
        }
        Ok(())
    }

    fn fail(&mut self, error: Error, pause: Duration) {
        let earlier = self.shared.summary.lock().failure.replace(error.clone());
        if earlier.is_none_or(|earlier| earlier.to_string() != error.to_string()) {
            tracing::error!(%error, "the store cannot write; reads go on");
        }
        self.retry_at = Some(Instant::now() + pause);
    }

    pub fn time_to_retry(&self) -> Option<Duration> {
        self.retry_at.map(|at| at.saturating_duration_since(Instant::now()))
    }

    /// Says whether writes work again.
    pub fn retry(&mut self, feed: &dyn Feed) -> bool {
        self.retry_at = Some(Instant::now() + PROBE_PAUSE);
        let shared = self.shared.clone();
        let Some(mut slot) = self.directory.probe().ok().and_then(|()| shared.db.try_write_for(READER_PATIENCE)) else {
            return false;
        };
        *slot = None;
        match self.reopen(&mut slot).map_err(Error::backend).and_then(|db| catch_up(db, &shared, feed)) {
            Ok(()) => {
                shared.note_kept_logs(&self.directory);
                self.retry_at = None;
                tracing::info!("the store can write again");
            }
            Err(error) => self.fail(error, REOPEN_PAUSE),
        }
        self.retry_at.is_none()
    }

    fn reopen<'a>(&mut self, slot: &'a mut Option<DB>) -> Result<&'a DB, OpenError> {
        self.witness = None;
        let opened = match self.promised {
            Some(epoch) => open::recover(&self.directory, Some(epoch)),
            None => self.drop_failed_write().and_then(|()| open::sound(&self.directory)),
        };
        match opened {
            Ok((db, witness)) => {
                (self.witness, self.promised) = (Some(witness), None);
                Ok(slot.insert(db))
            }
            Err(error) => {
                if matches!(error, OpenError::Unwritable { .. }) {
                    *slot = open::read_only(self.directory.path()).ok();
                }
                Err(error)
            }
        }
    }

    /// Cuts off what a failed write left in the log, which would otherwise pass for damage and make clients list again.
    fn drop_failed_write(&self) -> Result<(), OpenError> {
        match survey(&self.directory)? {
            None => Ok(()),
            Some(Torn { acknowledged: true, .. }) => {
                Err(self.directory.corrupt("the disk has lost the end of the write-ahead log"))
            }
            Some(Torn { log, offset, .. }) => cut(&log, offset).map_err(|error| self.directory.unwritable(error)),
        }
    }

    /// Waits for the readers, closes the database and unlocks the directory.
    pub fn close(self) {
        let db = self.shared.db.write().take();
        let failed = self.shared.summary.lock().failure.take().is_some();
        // With the log emptied into a table, the next start has nothing to replay.
        let flushed = db.filter(|_| !failed).map_or(Ok(()), |db| db.flush());
        if let Err(error) = flushed {
            tracing::warn!(%error, "cannot flush the store; the next start replays its log");
        }
        if failed
            && self.promised.is_none()
            && let Err(error) = self.drop_failed_write()
        {
            tracing::warn!(%error, "cannot take a failed write out of the log");
        }
    }
}

/// A write whose sync failed may have reached the disk all the same. The cache and the watchers must learn of it.
fn catch_up(db: &DB, shared: &Shared, feed: &dyn Feed) -> Result<()> {
    let (known, summary) = (shared.summary.lock().present, Summary::read(db)?);
    let (reader, mut changes) = (Reader::new(db), Vec::new());
    let (everything, no_limit) = (KeyRange::with_prefix(String::new()), Limit::items(usize::MAX));
    for collection in summary.objects.keys().filter(|_| summary.present > known) {
        let found = reader.changes(collection, &everything, known, summary.present, no_limit)?.items;
        let committed = |change| Committed { collection: collection.clone(), change, attributes: None };
        changes.extend(found.into_iter().map(committed));
    }
    changes.sort_by_key(|committed| committed.change.revision);
    let (present, floor) = (summary.present, summary.floor);
    *shared.summary.lock() = summary;
    feed.advance(changes, present);
    feed.raise_floor(floor);
    Ok(())
}
