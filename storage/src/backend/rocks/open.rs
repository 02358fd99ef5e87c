//! Opens the database, and recovers from a damaged write-ahead log where that loses nothing unnoticed.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use rocksdb::{
    BlockBasedOptions, Cache, DB, DBCompressionType, DBRecoveryMode, ErrorKind, LogLevel, Options, WriteBatch,
};

use super::batch::since_1970;
use super::directory::Directory;
use super::layout;
use super::read::Reader;
use super::wal::{self, Damage, Depth};
use super::writer::write_synced;
use crate::{OpenError, Result, Revision};

/// While this file exists, opening drops whatever follows damage in the log. An operator creates it to consent to
/// that. It also carries a repair over a crash, between dropping the writes and moving the revision.
const REPAIR_FILE: &str = "REPAIR";

pub fn open(directory: &Directory) -> Result<DB, OpenError> {
    let consent = directory.path().join(REPAIR_FILE);
    let logs = directory.numbered("log")?;
    if !consent.exists() {
        let inspect = |depth| match wal::inspect(&logs, depth).map_err(|error| directory.unwritable(error))? {
            Some(Damage { log, offset, midway: true }) => {
                Err(OpenError::DamagedLog { log, offset, consent: consent.clone() })
            }
            damage => Ok(damage),
        };
        inspect(Depth::Framing)?;
        // RocksDB's default mode would silently roll back to the damage, and revisions would be used twice.
        match open_in(directory, DBRecoveryMode::TolerateCorruptedTailRecords) {
            Err(OpenError::Corrupt { .. }) if inspect(Depth::Checksums)?.is_some() => {}
            outcome => return outcome,
        }
    }

    let begin = || keep_copies(&logs).and_then(|()| File::create(&consent)).and_then(|_| directory.sync());
    begin().map_err(|error| directory.unwritable(error))?;
    let db = open_in(directory, DBRecoveryMode::PointInTime)?;
    let revision = start_epoch(&db).map_err(|error| directory.unwritable(error))?;
    fs::remove_file(&consent).and_then(|()| directory.sync()).map_err(|error| directory.unwritable(error))?;
    tracing::warn!(
        dir = ?directory.path(),
        revision = revision.get(),
        "repaired the store: writes from the damage in its log on are dropped, the log is kept as *.damaged, \
         and clients will list again"
    );
    Ok(db)
}

fn keep_copies(logs: &[PathBuf]) -> io::Result<()> {
    for log in logs {
        let copy = log.with_extension("damaged");
        fs::copy(log, &copy)?;
        File::open(copy)?.sync_all()?;
    }
    Ok(())
}

/// Moves past any revision that a client can have seen, and expires all history.
fn start_epoch(db: &DB) -> Result<Revision> {
    let stored = Reader::new(db).revision(layout::PRESENT, Revision::FIRST)?;
    let clock = u64::try_from(since_1970().as_micros()).unwrap_or_default();
    let revision = stored.get().saturating_add(1_000_000_000).max(clock);
    let mut edits = WriteBatch::default();
    for key in [layout::PRESENT, layout::FLOOR, layout::EPOCH] {
        edits.put(key, revision.to_be_bytes());
    }
    write_synced(db, edits)?;
    Ok(Revision::new(revision))
}

fn open_in(directory: &Directory, mode: DBRecoveryMode) -> Result<DB, OpenError> {
    options(mode).and_then(|options| DB::open(&options, directory.path())).map_err(|error| match error.kind() {
        ErrorKind::IOError => directory.unwritable(error),
        _ => directory.corrupt(error),
    })
}

fn options(mode: DBRecoveryMode) -> Result<Options, rocksdb::Error> {
    // Preallocation makes an empty store take megabytes. The option has no setter.
    let mut options = Options::default().get_options_from_string("allow_fallocate=false")?;
    options.create_if_missing(true);
    options.set_wal_recovery_mode(mode);
    // The one codec that every supported build of RocksDB has.
    options.set_compression_type(DBCompressionType::Lz4);

    options.set_write_buffer_size(4 << 20);
    options.set_arena_block_size(64 << 10);
    options.set_max_write_buffer_number(3);
    options.set_target_file_size_base(16 << 20);
    options.set_max_bytes_for_level_base(32 << 20);
    options.set_max_manifest_file_size(4 << 20);
    options.set_max_open_files(256);
    options.set_table_cache_num_shard_bits(2);
    options.set_max_file_opening_threads(1);
    let mut table = BlockBasedOptions::default();
    table.set_block_cache(&Cache::new_lru_cache(4 << 20));
    table.set_block_size(16 << 10);
    options.set_block_based_table_factory(&table);

    // An idle store writes nothing.
    options.set_stats_dump_period_sec(0);
    options.set_stats_persist_period_sec(0);
    options.set_log_level(LogLevel::Warn);
    options.set_max_log_file_size(1 << 20);
    options.set_keep_log_file_num(2);
    Ok(options)
}
