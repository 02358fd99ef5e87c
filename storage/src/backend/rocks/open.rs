//! Opens the database, and recovers from a torn write-ahead log.

use std::fs::{self, File};
use std::path::Path;

use rocksdb::{DB, DBRecoveryMode, ErrorKind, WriteBatch, WriteOptions};

use super::batch::since_1970;
use super::directory::{self, Directory};
use super::read::Reader;
use super::survey::{CONSENT_FILE, survey};
use super::wal::Records;
use super::witness::{Note, Witness};
use super::{layout, tuning};
use crate::{OpenError, Result, Revision};

/// The extension of the copy of a torn log.
pub const KEPT: &str = "damaged";
/// Older copies are deleted, so that a box with bad power does not fill its disk.
const KEPT_LOGS: usize = 4;

/// Whether opening gives up the end of the log. Fails if there is more to give up than a last record.
pub fn needs_recovery(directory: &Directory) -> Result<bool, OpenError> {
    Ok(directory.path().join(CONSENT_FILE).exists() || survey(directory)?.is_some())
}

/// Opens a store that needs no recovery.
pub fn sound(directory: &Directory) -> Result<(DB, Witness), OpenError> {
    // RocksDB's default mode would silently roll back to any damage, and revisions would be used twice.
    let db = open_in(directory, DBRecoveryMode::TolerateCorruptedTailRecords)?;
    witness(directory, &db).map(|witness| (db, witness))
}

/// Keeps the log, drops its end and moves to a new epoch, which is `promised` if clients have been told of one.
pub fn recover(directory: &Directory, promised: Option<Revision>) -> Result<(DB, Witness), OpenError> {
    let (consent, note) = (directory.path().join(CONSENT_FILE), Note::read(directory.path()));
    keep_logs(directory)?;
    File::create(&consent).and_then(|_| directory.sync()).map_err(|error| directory.unwritable(error))?;
    let db = open_in(directory, DBRecoveryMode::PointInTime)?;
    let stored = Reader::new(&db).present().map_err(|error| directory.corrupt(error))?;
    let epoch = promised.unwrap_or_else(|| epoch_after(stored));
    let witness = start_epoch(directory, &db, WriteBatch::default(), epoch)?;
    fs::remove_file(&consent).and_then(|()| directory.sync()).map_err(|error| directory.unwritable(error))?;
    tracing::warn!(
        dir = ?directory.path(),
        last_intact_revision = stored.get(),
        acknowledged_writes_lost = note.map_or(0, |note| note.revision.get().saturating_sub(stored.get())),
        revision = epoch.get(),
        "recovered from a torn write-ahead log: its damaged end is dropped, the log is kept as *.damaged, \
         and clients will list again"
    );
    Ok((db, witness))
}

/// Writes nothing. The log is read up to any damage, so a survey must come first.
pub fn read_only(path: &Path) -> Result<DB, rocksdb::Error> {
    DB::open_for_read_only(&tuning::options(DBRecoveryMode::PointInTime)?, path, false)
}

fn keep_logs(directory: &Directory) -> Result<(), OpenError> {
    let failed = |error| directory.unwritable(error);
    for log in directory.numbered("log")? {
        if log.metadata().map_err(failed)?.len() > 0 {
            directory::keep(&log, &log.with_extension(KEPT)).map_err(failed)?;
        }
    }
    directory.numbered(KEPT)?.iter().rev().skip(KEPT_LOGS).try_for_each(fs::remove_file).map_err(failed)
}

/// A revision past any that a client can have seen since the store was at `stored`.
pub fn epoch_after(stored: Revision) -> Revision {
    let clock = u64::try_from(since_1970().as_micros()).unwrap_or_default();
    Revision::new(stored.get().saturating_add(1_000_000_000).max(clock))
}

/// Commits `edits`, moves to `epoch` and expires all history.
pub fn start_epoch(
    directory: &Directory,
    db: &DB,
    mut edits: WriteBatch,
    epoch: Revision,
) -> Result<Witness, OpenError> {
    for key in [layout::PRESENT, layout::FLOOR, layout::EPOCH] {
        edits.put(key, epoch.get().to_be_bytes());
    }
    write_synced(db, edits).map_err(|error| directory.failed(error))?;
    // The old note may be ahead of what is left, and must not come back after a power cut.
    let witness = witness(directory, db)?;
    witness.sync().map(|()| witness).map_err(|error| directory.unwritable(error))
}

pub fn write_synced(db: &DB, edits: WriteBatch) -> Result<(), rocksdb::Error> {
    let mut options = WriteOptions::default();
    options.set_sync(true);
    db.write_opt(edits, &options)
}

fn witness(directory: &Directory, db: &DB) -> Result<Witness, OpenError> {
    let revision = Reader::new(db).present().map_err(|error| directory.corrupt(error))?;
    let note = Note { sequence: db.latest_sequence_number(), revision };
    Witness::open(directory.path(), note).map_err(|error| directory.unwritable(error))
}

fn open_in(directory: &Directory, mode: DBRecoveryMode) -> Result<DB, OpenError> {
    let open = || tuning::options(mode).and_then(|options| DB::open(&options, directory.path()));
    let opened = match open() {
        Err(error) if error.kind() == ErrorKind::Corruption && cut_torn_manifest(directory)? => open(),
        opened => opened,
    };
    opened.map_err(|error| directory.failed(error))
}

/// RocksDB deletes files only after the record that replaces them is synced. So a last record that a power cut garbled
/// is not needed. Any other leaves a log or a table missing, which the survey or RocksDB notices.
fn cut_torn_manifest(directory: &Directory) -> Result<bool, OpenError> {
    let Some(manifest) = directory.manifest()? else { return Ok(false) };
    let bytes = fs::read(&manifest).map_err(|error| directory.unwritable(error))?;
    let mut records = Records::new(&bytes);
    let has_records = records.by_ref().count() > 0;
    let Some(offset) = records.damage().filter(|_| has_records && records.skip_damage().is_none()) else {
        return Ok(false);
    };
    tracing::warn!(?manifest, offset, "the last record of the manifest is torn, and is dropped");
    directory::cut(&manifest, offset).map(|()| true).map_err(|error| directory.unwritable(error))
}

impl Directory {
    pub fn failed(&self, error: rocksdb::Error) -> OpenError {
        if error.kind() == ErrorKind::IOError { self.unwritable(error) } else { self.corrupt(error) }
    }
}
