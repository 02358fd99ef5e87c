//! What a compaction drops: the log entries up to the floor, each with the version that it replaced.

use std::sync::Arc;

use rocksdb::WriteBatch;

use super::layout;
use super::read::Reader;
use crate::{Result, Revision};

/// A compaction comes in steps of this many entries, with clients' writes in between.
const STEP: usize = 2048;

/// The edits of the next step, and whether it is the last. What an interrupted compaction leaves is dropped by the next.
pub fn drop_some(reader: &Reader, collections: &[Arc<str>], floor: Revision) -> Result<(WriteBatch, bool)> {
    let (mut edits, mut room) = (WriteBatch::default(), STEP);
    for collection in collections {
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
    Ok((edits, room > 0))
}

/// Whether a compaction to `floor` would drop at least `bytes`.
pub fn holds(reader: &Reader, collections: &[Arc<str>], floor: Revision, bytes: usize) -> Result<bool> {
    let mut found = 0;
    for collection in collections {
        for entry in reader.log(collection, reader.mark(collection)?, floor) {
            let entry = entry?;
            let replaced = entry.previous.map(|at| reader.version(collection, &entry.key, at)).transpose()?.flatten();
            found += collection.len() + entry.key.len() + replaced.map_or(0, |version| version.value.len());
            if found >= bytes {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
