//! Takes dropped values out of the files. RocksDB alone keeps them until it happens to merge their tables.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rocksdb::{BottommostLevelCompaction, CompactOptions, DB};

use crate::{Error, Result};

const READER_PATIENCE: Duration = Duration::from_secs(5);

/// Empties the log and rewrites every table. Writes go on meanwhile.
pub fn scrub(db: &DB) -> Result<()> {
    // RocksDB keeps whatever an open snapshot can see. It gives 0 if there is none.
    let (dropped_at, started) = (db.latest_sequence_number(), Instant::now());
    let oldest_reader = || db.property_int_value("rocksdb.oldest-snapshot-sequence").map_err(Error::from_rocks);
    while oldest_reader()?.is_some_and(|sequence| (1..dropped_at).contains(&sequence)) {
        if started.elapsed() > READER_PATIENCE {
            return Err(Error::backend("a long read keeps dropped values in the files"));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    db.flush().map_err(Error::from_rocks)?;

    let tables = || -> Result<HashSet<String>> {
        Ok(db.live_files().map_err(Error::from_rocks)?.into_iter().map(|table| table.name).collect())
    };
    let before = tables()?;
    let mut options = CompactOptions::default();
    options.set_bottommost_level_compaction(BottommostLevelCompaction::Force);
    db.compact_range_opt(None::<&[u8]>, None::<&[u8]>, &options);
    // That call reports no failure.
    if before.is_disjoint(&tables()?) { Ok(()) } else { Err(Error::backend("the tables could not be rewritten")) }
}
