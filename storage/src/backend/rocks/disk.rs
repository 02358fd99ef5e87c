//! The writer's hold on the disk. Once a write has failed or the reserve cannot keep up, the disk is *short*: only
//! writes that free space are made, and they draw on the reserve. It stays so until the reserve is whole again.
//!
//! After a failed write the database is opened anew. RocksDB itself resumes only after some failures.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rocksdb::{DB, WriteBatch};

use super::directory::{Directory, ROOM_TO_OPEN};
use super::exit::Busy;
use super::log_room::LogRoom;
use super::open::Need;
use super::read::Reader;
use super::reserve::{Plan, Reserve};
use super::survey::{Acknowledged, survey};
use super::witness::{Note, Witness};
use super::{Shared, Summary, open, scrub};
use crate::backend::{Committed, Feed, Limit};
use crate::key_range::KeyRange;
use crate::{Error, OpenError, Result, Revision};

/// After the disk passed the test and the database still did not open.
const REOPEN_PAUSE: Duration = Duration::from_secs(10);
/// New readers wait while the running ones are waited for, and an export can run for long.
const READER_PATIENCE: Duration = Duration::from_millis(100);
/// The reserve is brought up to the size of the data each time that this much has been written.
const RESERVE_STEP: u64 = 256 << 10;
/// What a write may take beside its own bytes: the rest of a block, and the file system's records.
const OVERHEAD: u64 = 64 << 10;
/// The most that has to be free beside the reserve for all writes to resume, so that they do not stop again at once.
const HEADROOM: u64 = 512 << 10;

pub struct Disk {
    directory: Directory,
    pub shared: Arc<Shared>,
    feed: Arc<dyn Feed>,
    /// `None` unless the database takes writes.
    witness: Option<Witness>,
    /// The epoch of a recovery that is in force and waits to be written.
    promised: Option<Revision>,
    reopen_failed: Option<Instant>,
    /// Whether RocksDB merges tables by itself. On a full disk that takes the room of the deletions, and then fails.
    merges: bool,
    reserve: Reserve,
    plan: Plan,
    log_room: LogRoom,
    /// Bytes written since the plan was made.
    written: u64,
}

fn unwritable(cause: impl std::fmt::Display) -> Error {
    Error::backend(format!(
        "cannot write to the disk: {cause}; deleting objects frees space, and writes resume by themselves once the \
         disk takes them"
    ))
}

impl Disk {
    /// Opens for reading only if the disk is full or failing.
    pub fn open(directory: Directory, feed: Arc<dyn Feed>) -> Result<Self, OpenError> {
        let (_busy, need) = (directory.busy()?, open::need(&directory)?);
        let opened = match &need {
            Need::Nothing => open::sound(&directory),
            Need::Cut(torn) => open::cut_off(&directory, torn).and_then(|()| open::sound(&directory)),
            Need::Recovery => open::recover(&directory, None),
        };
        let (db, witness, failure) = match opened {
            Ok((db, witness)) => (db, Some(witness), None),
            Err(error @ OpenError::Unwritable { .. }) => {
                match (directory.probe(directory.room_to_open()), open::read_only(directory.path())) {
                    // Wrong permissions do not pass by themselves.
                    (Err(cause), Ok(db)) if cause.kind() != ErrorKind::PermissionDenied => (db, None, Some(cause)),
                    _ => return Err(error),
                }
            }
            Err(error) => return Err(error),
        };
        let mut summary = Summary::read(&db).map_err(|error| directory.corrupt(error))?;
        let promised =
            (matches!(need, Need::Recovery) && failure.is_some()).then(|| open::epoch_after(summary.present));
        if let Some(epoch) = promised {
            (summary.present, summary.floor, summary.epoch) = (epoch, epoch, epoch);
            tracing::warn!("the write-ahead log is torn: its damaged end is left out, and clients will list again");
        }
        feed.advance(Vec::new(), summary.present);
        feed.raise_floor(summary.floor);
        let (shared, reserve) = (Shared::new(directory.path(), db, summary), Reserve::new(directory.path()));
        shared.note_kept_logs(&directory);
        let plan = Plan::default();
        let mut disk = Self {
            directory,
            shared,
            feed,
            witness,
            promised,
            reopen_failed: None,
            merges: true,
            reserve,
            plan,
            log_room: LogRoom::default(),
            written: 0,
        };
        disk.replan(0);
        if let Some(cause) = failure.or_else(|| disk.reserve.hold(disk.plan.total).err()) {
            disk.fail(unwritable(cause));
        }
        Ok(disk)
    }

    /// Why the disk is short, if it is.
    pub fn shortage(&self) -> Option<Error> {
        self.shared.summary.lock().failure.clone()
    }

    fn refusal(&self) -> Error {
        self.shortage().unwrap_or(Error::Closed)
    }

    /// Sizes the reserve for the data and `more`, for what is written until the next plan, and for opening anew.
    fn replan(&mut self, more: u64) {
        let size = |db: &DB| {
            let parts = ["rocksdb.live-sst-files-size", "rocksdb.cur-size-all-mem-tables"];
            Ok(parts.iter().filter_map(|part| db.property_int_value(*part).ok().flatten()).sum::<u64>())
        };
        if let Ok(data) = self.shared.with_db(size) {
            (self.plan, self.written) = (self.reserve.plan(data + more + RESERVE_STEP + ROOM_TO_OPEN), 0);
        }
    }

    /// Makes `edits` durable. They leave the store at `revision`. While the disk is short, they must free space.
    pub fn write(&mut self, mut edits: WriteBatch, revision: Revision) -> Result<()> {
        let bytes = edits.size_in_bytes() as u64;
        self.written += bytes;
        if self.shortage().is_some() {
            let known = self.shared.summary.lock().present;
            self.make_writable()?;
            // A failed write has turned up, and these edits were made without it.
            if self.shared.summary.lock().present != known {
                return Err(self.refusal());
            }
            self.reserve.lend(bytes + OVERHEAD);
        } else if self.written > RESERVE_STEP {
            self.replan(bytes);
            self.reserve.hold(self.plan.total).map_err(|cause| self.fail(unwritable(cause)))?;
        }
        if self.shortage().is_none() {
            self.log_room.prepare(&mut edits, &self.directory);
        }
        let outcome = self.shared.with_db(|db| {
            open::write_synced(db, edits).map_err(Error::from_rocks)?;
            // Nothing is acknowledged without its note, or the note would prove nothing.
            let note = Note { sequence: db.latest_sequence_number(), revision };
            self.witness.iter().try_for_each(|witness| witness.record(note)).map_err(Error::backend)
        });
        outcome.map_err(|error| {
            self.witness = None;
            match error {
                Error::Backend(cause) => self.fail(unwritable(cause)),
                other => self.fail(other),
            }
        })
    }

    fn fail(&self, error: Error) -> Error {
        let earlier = self.shared.summary.lock().failure.replace(error.clone());
        if earlier.is_none_or(|earlier| earlier.to_string() != error.to_string()) {
            tracing::error!(%error, "the store refuses writes; reads go on");
        }
        error
    }

    /// Whether `bytes` more would eat into the part of the reserve that is for rewriting the tables.
    pub fn would_overdraw(&self, bytes: u64) -> bool {
        self.written > 0 && self.written + bytes > self.plan.margin / 2
    }

    /// Whether the database could still be opened after a value of `bytes`, which is in the log and then in a table.
    pub fn has_room_for(&self, bytes: u64) -> bool {
        self.reserve.room() >= self.directory.room_to_open() + 2 * bytes
    }

    /// Whether there is room for the reserve and as much again.
    pub fn has_plenty(&self) -> bool {
        self.reserve.room() / 2 >= self.plan.total
    }

    /// Takes what has been dropped out of the files, with all the room that there is.
    pub fn rewrite(&mut self) -> Result<()> {
        if self.merges {
            // One of its own merges may have failed, and then it is wary of all others.
            self.witness = None;
        }
        self.make_writable()?;
        self.reserve.release();
        let outcome = self.shared.with_db(scrub::scrub);
        if outcome.is_err() {
            self.witness = None;
        }
        self.replan(0);
        self.reserve.refill(self.plan.total);
        outcome
    }

    /// Ends the shortage, if the reserve can be made whole with room to spare. Says whether it did.
    pub fn resume(&mut self) -> bool {
        let spent = self.written;
        self.replan(0);
        let headroom = HEADROOM.min(self.plan.margin);
        let room = if self.witness.is_some() { headroom } else { headroom.max(self.directory.room_to_open()) };
        let has_room =
            || -> io::Result<()> { self.reserve.hold(self.plan.total).and_then(|()| self.directory.probe(room)) };
        if has_room().is_err() || self.make_writable().and_then(|()| self.resume_merges()).is_err() {
            self.written = spent;
            self.reserve.refill(self.plan.total);
            return false;
        }
        self.shared.summary.lock().failure = None;
        tracing::info!("the store can write again");
        true
    }

    fn resume_merges(&mut self) -> Result<()> {
        if !self.merges {
            let resume = |db: &DB| db.set_options(&[("disable_auto_compactions", "false")]).map_err(Error::from_rocks);
            self.shared.with_db(resume).inspect_err(|_| self.witness = None)?;
            self.merges = true;
        }
        Ok(())
    }

    /// Opens the database anew if it takes no writes, with room from the reserve.
    pub fn make_writable(&mut self) -> Result<()> {
        if self.witness.is_some() {
            return Ok(());
        }
        let room = self.directory.room_to_open();
        if self.reopen_failed.is_some_and(|failed| failed.elapsed() < REOPEN_PAUSE) {
            return Err(self.refusal());
        }
        self.reserve.lend(room + OVERHEAD);
        if self.directory.probe(room).is_err() {
            // A quota may allow less than is free.
            self.reserve.release();
            self.directory.probe(room).map_err(|_| self.refusal())?;
        }
        let (shared, _busy) = (self.shared.clone(), Busy::begin().ok_or(Error::Closed)?);
        let mut slot = shared.db.try_write_for(READER_PATIENCE).ok_or_else(|| self.refusal())?;
        *slot = None;
        let outcome = self.reopen(&mut slot).map_err(Error::backend).and_then(|db| catch_up(db, &shared, &*self.feed));
        shared.note_kept_logs(&self.directory);
        self.reopen_failed = outcome.is_err().then(Instant::now);
        outcome.map_err(|error| {
            self.witness = None;
            self.fail(error)
        })
    }

    fn reopen<'a>(&mut self, slot: &'a mut Option<DB>) -> Result<&'a DB, OpenError> {
        let opened = match self.promised {
            Some(epoch) => open::recover(&self.directory, Some(epoch)),
            None => self.drop_failed_write().and_then(|()| open::sound_with(&self.directory, false)),
        };
        match opened {
            Ok((db, witness)) => {
                (self.witness, self.merges) = (Some(witness), self.promised.take().is_some());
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

    /// Cuts off what a failed write left in the log, which could otherwise pass for damage and make clients list again.
    fn drop_failed_write(&self) -> Result<(), OpenError> {
        match survey(&self.directory)? {
            None => Ok(()),
            Some(torn) if torn.acknowledged == Acknowledged::Certainly => {
                Err(self.directory.corrupt("the disk has lost the end of the write-ahead log"))
            }
            Some(torn) => open::cut_off(&self.directory, &torn),
        }
    }

    /// Waits for the readers, closes the database and unlocks the directory.
    pub fn close(self) {
        // An exiting process closes the database itself, and must still find it.
        let Some(_busy) = Busy::begin() else { return std::mem::forget(self) };
        let db = self.shared.db.write().take();
        let is_short = self.shared.summary.lock().failure.take().is_some();
        // With the log emptied into a table, the next start has nothing to replay.
        let flushed = db.filter(|_| !is_short).map_or(Ok(()), |db| db.flush());
        if let Err(error) = flushed {
            tracing::warn!(%error, "cannot flush the store; the next start replays its log");
        }
        if self.witness.is_none()
            && self.promised.is_none()
            && let Err(error) = self.drop_failed_write()
        {
            tracing::warn!(%error, "cannot take a failed write out of the log");
        }
        if is_short {
            self.reserve.refill(self.plan.total);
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
        let committed =
            |change| Committed { collection: collection.clone(), change, attributes: None, is_minor: false };
        changes.extend(found.into_iter().map(committed));
    }
    changes.sort_by_key(|committed| committed.change.revision);
    let (present, floor) = (summary.present, summary.floor);
    let failure = shared.summary.lock().failure.clone();
    *shared.summary.lock() = Summary { failure, ..summary };
    feed.advance(changes, present);
    feed.raise_floor(floor);
    Ok(())
}
