//! Opens the database, and recovers from a torn write-ahead log.

use std::fs::{self, File};
use std::path::Path;

use rocksdb::{DB, DBRecoveryMode, ErrorKind, WriteBatch, WriteOptions};

use super::batch::since_1970;
use super::directory::{self, Directory};
use super::read::Reader;
use super::survey::{Acknowledged, CONSENT_FILE, Torn, survey};
use super::wal::Records;
use super::witness::{Note, Witness};
use super::{exit, layout, tuning};
use crate::{OpenError, Result, Revision};

/// The extension of the copy of a torn log.
pub const KEPT: &str = "damaged";
/// Older copies are deleted, so that a box with bad power does not fill its disk.
const KEPT_LOGS: usize = 4;

/// What has to happen before a store takes writes.
pub enum Need {
    Nothing,
    /// The log ends in a record that nobody was told of.
    Cut(Torn),
    /// Opening gives up the end of the log, which clients may have seen.
    Recovery,
}

/// Fails if there is more to give up than a last record.
pub fn need(directory: &Directory) -> Result<Need, OpenError> {
    if directory.path().join(CONSENT_FILE).exists() {
        return Ok(Need::Recovery);
    }
    Ok(match survey(directory)? {
        None => Need::Nothing,
        Some(torn) if torn.acknowledged == Acknowledged::Never => Need::Cut(torn),
        Some(_) => Need::Recovery,
    })
}

/// Takes a record that was never acknowledged out of the log.
pub fn cut_off(directory: &Directory, Torn { log, offset, .. }: &Torn) -> Result<(), OpenError> {
    tracing::info!(?log, offset, "dropping an unfinished write, which was never acknowledged");
    directory::cut(log, *offset).map_err(|error| directory.unwritable(error))
}

/// Opens a store whose log is whole.
pub fn sound(directory: &Directory) -> Result<(DB, Witness), OpenError> {
    sound_with(directory, true)
}

/// Without `merges`, RocksDB merges tables only when it is asked to.
pub fn sound_with(directory: &Directory, merges: bool) -> Result<(DB, Witness), OpenError> {
    // RocksDB's default mode would silently roll back to any damage, and revisions would be used twice.
    let db = open_in(directory, DBRecoveryMode::TolerateCorruptedTailRecords, merges)?;
    witness(directory, &db).map(|witness| (db, witness))
}

/// Keeps the log, drops its end and moves to a new epoch, which is `promised` if clients have been told of one.
pub fn recover(directory: &Directory, promised: Option<Revision>) -> Result<(DB, Witness), OpenError> {
    let (consent, note) = (directory.path().join(CONSENT_FILE), Note::read(directory.path()));
    keep_logs(directory)?;
    File::create(&consent).and_then(|_| directory.sync()).map_err(|error| directory.unwritable(error))?;
    let db = open_in(directory, DBRecoveryMode::PointInTime, true)?;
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
    DB::open_for_read_only(&tuning::options(DBRecoveryMode::PointInTime)?, path, false).inspect(|_| exit::opened())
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
    let least = stored.get().saturating_add(1_000_000_000);
    // The clock keeps two epochs that start from one revision apart. If it is behind, chance does.
    Revision::new(if clock >= least { clock } else { least.saturating_add(fastrand::u32(..).into()) })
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

fn open_in(directory: &Directory, mode: DBRecoveryMode, merges: bool) -> Result<DB, OpenError> {
    let mut options = tuning::options(mode).map_err(|error| directory.failed(error))?;
    options.set_disable_auto_compactions(!merges);
    let open = || DB::open(&options, directory.path());
    let opened = match open() {
        Err(error) if error.kind() == ErrorKind::Corruption && cut_torn_manifest(directory)? => open(),
        opened => opened,
    };
    opened.inspect(|_| exit::opened()).map_err(|error| directory.failed(error))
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
