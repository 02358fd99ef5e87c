//! Checks that the manifest and the logs hold every acknowledged write. It comes before RocksDB opens, which would
//! pass over most gaps and then delete the files that could fill them.

use std::fs;
use std::path::{Path, PathBuf};

use super::directory::{self, Directory};
use super::wal::Records;
use super::witness::Note;
use crate::OpenError;

/// While this file exists, opening gives up whatever follows damage in the log. It carries a recovery over a crash,
/// between dropping the writes and moving the revision. An operator may create it too.
pub const CONSENT_FILE: &str = "REPAIR";

/// The last record of the log is incomplete or garbled.
pub struct Torn {
    pub log: PathBuf,
    pub offset: usize,
    pub acknowledged: Acknowledged,
}

/// Whether a client has been told of a torn record.
#[derive(Clone, Copy, PartialEq)]
pub enum Acknowledged {
    /// The process ended while it wrote the record.
    Never,
    /// As after a power cut. It has been only if the disk did not keep what it had synced.
    Possibly,
    Certainly,
}

/// Fails for any damage but a torn last record.
pub fn survey(directory: &Directory) -> Result<Option<Torn>, OpenError> {
    let read = |path: &Path| fs::read(path).map_err(|error| directory.unwritable(error));
    let tables = directory.manifest()?.map(|path| read(&path)).transpose()?;
    let tables = tables.map(|manifest| Tables::read(&manifest)).unwrap_or_default();
    let mut logs = directory.numbered("log")?;
    logs.retain(|log| directory::number(log) >= Some(tables.first_log));
    if logs.is_empty() && tables.sequence > 0 {
        return Err(directory.corrupt("its write-ahead log is missing"));
    }

    let (mut sequence, mut torn) = (tables.sequence, None::<(PathBuf, usize, bool)>);
    for log in logs {
        let bytes = read(&log)?;
        let mut records = Records::new(&bytes);
        // Each record is synced before the next is written, so one after the damage proves that it was acknowledged.
        let mut midway = false;
        for (first, count) in records.by_ref().filter_map(|record| edits_of(&record)) {
            midway |= torn.is_some();
            if first > sequence.saturating_add(1) && !midway {
                return Err(directory.corrupt("a write-ahead log or the end of its manifest is missing"));
            }
            sequence = sequence.max(first.saturating_add(count).saturating_sub(1));
        }
        let mut written = records.clone();
        written.drop_room();
        if let Some(offset) = written.damage() {
            torn.get_or_insert((log, offset, written.is_cut_short()));
            // After a power cut, some file systems show blocks of a deleted log here.
            let is_stale = |start: &[u8]| edits_of(start).is_some_and(|(first, _)| first <= sequence);
            midway |= !std::iter::from_fn(|| records.skip_damage()).all(is_stale);
        }
        if let Some((log, offset, _)) = torn.take_if(|_| midway) {
            return Err(OpenError::DamagedLog { log, offset, consent: directory.path().join(CONSENT_FILE) });
        }
    }

    match (torn, Note::read(directory.path()).filter(|note| note.sequence > sequence)) {
        (Some((log, offset, _)), Some(_)) => Ok(Some(Torn { log, offset, acknowledged: Acknowledged::Certainly })),
        (Some((log, offset, is_cut_short)), None) => {
            // All that a kill leaves must fit. Anything else means that the disk has changed under the kernel.
            let was_killed =
                is_cut_short && Note::exact(directory.path()).is_some_and(|note| note.sequence == sequence);
            let acknowledged = if was_killed { Acknowledged::Never } else { Acknowledged::Possibly };
            Ok(Some(Torn { log, offset, acknowledged }))
        }
        (None, Some(Note { revision, .. })) => Err(directory.corrupt(format!(
            "writes up to revision {revision} were acknowledged, and its write-ahead log or its manifest ends earlier"
        ))),
        (None, None) => Ok(None),
    }
}

/// The sequence number of the first edit in a record of the log, and the number of edits.
fn edits_of(record: &[u8]) -> Option<(u64, u64)> {
    let (first, rest) = record.split_first_chunk()?;
    Some((u64::from_le_bytes(*first), u32::from_le_bytes(*rest.first_chunk()?).into()))
}

/// How far the tables reach, according to the manifest.
#[derive(Default)]
struct Tables {
    sequence: u64,
    /// Logs with lower numbers are in the tables, and only wait to be deleted.
    first_log: u64,
}

impl Tables {
    /// A record of the manifest is a run of tagged fields. The counters come before the lists of files.
    fn read(manifest: &[u8]) -> Self {
        const TEXTS: [u64; 2] = [1, 8193];
        const LOG_NUMBER: u64 = 2;
        const LAST_SEQUENCE: u64 = 4;
        const OTHER_COUNTERS: [u64; 4] = [3, 9, 10, 203];

        let mut tables = Self::default();
        for record in Records::new(manifest) {
            let mut rest = &record[..];
            while let (Some(tag), Some(value)) = (varint(&mut rest), varint(&mut rest)) {
                match tag {
                    LOG_NUMBER => tables.first_log = tables.first_log.max(value),
                    LAST_SEQUENCE => tables.sequence = tables.sequence.max(value),
                    _ if TEXTS.contains(&tag) => rest = rest.get(value as usize..).unwrap_or_default(),
                    _ if OTHER_COUNTERS.contains(&tag) => {}
                    _ => break,
                }
            }
        }
        tables
    }
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    prost::encoding::decode_varint(bytes).ok()
}
