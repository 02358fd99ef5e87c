//! Reading what is left of a damaged store.

use std::collections::VecDeque;
use std::path::PathBuf;

use rocksdb::{DB, DBRawIterator, WriteBatch, WriteBatchIterator};

use super::layout::{self, LogEntry};
use super::wal::Records;
use crate::OpenError;

type Visit<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> Result<(), OpenError>;

/// Visits each readable pair in order, and gives the number of unreadable stretches.
pub fn scan(db: &DB, visit: Visit) -> Result<usize, OpenError> {
    let (mut next, mut last, mut stretches) = (Some(cursor_at(db, &[])), Vec::new(), 0);
    while let Some(mut cursor) = next {
        while let Some((key, value)) = cursor.item() {
            visit(key, value)?;
            key.clone_into(&mut last);
            cursor.next();
        }
        if cursor.status().is_ok() {
            break;
        }
        stretches += 1;
        next = past_damage(db, &last);
    }
    Ok(stretches)
}

fn cursor_at<'a>(db: &'a DB, key: &[u8]) -> DBRawIterator<'a> {
    let mut cursor = db.raw_iterator();
    cursor.seek(key);
    cursor
}

/// Leaps ever further from `last` until a key can be read, and then walks back to the damage.
fn past_damage<'a>(db: &'a DB, last: &[u8]) -> Option<DBRawIterator<'a>> {
    let is_later = |cursor: &DBRawIterator| cursor.key().is_some_and(|key| key > last);
    let leaps = (1..=last.len()).rev().map(|length| cursor_at(db, &layout::end_of(last[..length].to_vec())));
    let end = std::iter::once_with(|| {
        let mut cursor = db.raw_iterator();
        cursor.seek_to_last();
        cursor
    });
    let mut cursor = leaps.chain(end).find(is_later)?;
    // Seeking the keys that are nearest to the damage may touch it again.
    let mut nearest = VecDeque::new();
    while let Some(key) = cursor.key().filter(|key| *key > last) {
        nearest.truncate(4096);
        nearest.push_front(key.to_vec());
        cursor.prev();
    }
    nearest.iter().map(|key| cursor_at(db, key)).find(is_later)
}

/// The writes in the intact records of `logs`, each with its collection.
pub fn logged_writes(logs: &[PathBuf]) -> std::io::Result<Vec<(String, LogEntry)>> {
    struct Writes(Vec<(String, LogEntry)>);
    impl WriteBatchIterator for Writes {
        fn put(&mut self, key: &[u8], value: &[u8]) {
            if let Some(mut name) = key.strip_prefix(layout::LOGS) {
                self.0.extend(layout::read_name(&mut name).ok().zip(LogEntry::decode(key, value).ok()));
            }
        }

        fn delete(&mut self, _: &[u8]) {}
    }

    let mut writes = Writes(Vec::new());
    for log in logs {
        let bytes = std::fs::read(log)?;
        let mut records = Records::new(&bytes);
        loop {
            records.by_ref().for_each(|record| WriteBatch::from_data(&record).iterate(&mut writes));
            if records.skip_damage().is_none() {
                break;
            }
        }
    }
    Ok(writes.0)
}
