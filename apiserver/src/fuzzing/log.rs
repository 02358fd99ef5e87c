//! The survey of a store's manifest and write-ahead log. The target frames the records itself, so that no checksum
//! stops a mutation.
//!
//! The input is a byte that picks one of two forms, six bytes of damage, and then records with `MARK` between them.

use std::fs;
use std::path::Path;

use coracle_storage::fuzzing::{crc32c, is_whole, logged_writes};

use super::{parts, seeds};

const MARK: &[u8] = b"<>";
const BLOCK: usize = 32 << 10;
const PAGE: usize = 4 << 10;
const HEADER: usize = 7;

#[derive(Default)]
struct Log {
    bytes: Vec<u8>,
    /// The ends of blocks at which no header fits.
    padding: Vec<usize>,
}

impl Log {
    fn of(records: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut log = Log::default();
        records.into_iter().for_each(|record| log.add(record.as_ref()));
        log
    }

    fn add(&mut self, mut record: &[u8]) {
        for is_first in std::iter::once(true).chain(std::iter::repeat(false)) {
            while BLOCK - self.bytes.len() % BLOCK < HEADER {
                self.padding.push(self.bytes.len());
                self.bytes.push(0);
            }
            let payload;
            (payload, record) = record.split_at(record.len().min(BLOCK - self.bytes.len() % BLOCK - HEADER));
            let kind = [[3, 4], [2, 1]][usize::from(is_first)][usize::from(record.is_empty())];
            let covered = [&[kind], payload].concat();
            self.bytes.extend(crc32c(&covered).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes());
            self.bytes.extend((payload.len() as u16).to_le_bytes());
            self.bytes.extend(covered);
            if record.is_empty() {
                return;
            }
        }
    }
}

fn write(store: &Path, name: &str, bytes: &[u8]) {
    fs::write(store.join(name), bytes).expect("a temporary file");
}

/// Flips bits, zeroes a stretch or cuts the end off.
fn damaged(mut log: Vec<u8>, [way, a, b, c, length, bits]: [u8; 6]) -> Vec<u8> {
    let start = u32::from_be_bytes([0, a, b, c]) as usize % log.len();
    let end = log.len().min(start + 1 + usize::from(length).pow(2));
    match way % 3 {
        0 => log[start] ^= bits,
        1 => log[start..end].fill(0),
        _ => log.truncate(start),
    }
    log
}

/// The records are acknowledged writes, whose lengths are in their first two bytes.
fn acknowledged(store: &Path, records: &[&[u8]], has_room: bool, damage: [u8; 6]) -> Option<()> {
    let write_of = |(sequence, text): (u64, &&[u8])| {
        let length = text.first_chunk().map_or(0, |length| u16::from_be_bytes(*length));
        let filling = text.repeat(usize::from(length) / text.len().max(1) + 1);
        [&sequence.to_le_bytes()[..], &1u32.to_le_bytes(), &filling[..length.into()]].concat()
    };
    let records = records.get(..records.len().min(6))?;
    let Log { bytes: mut log, padding } = Log::of((1..).zip(records).map(write_of));
    let written = log.len();
    if has_room {
        log.resize(written.next_multiple_of(PAGE) + PAGE, 0);
    }
    let note = [(records.len() as u64).to_be_bytes(); 2].concat();
    write(store, "ACKNOWLEDGED", &[&note[..], &crc32c(&note).to_be_bytes()].concat());
    write(store, "MANIFEST-1", b"");
    write(store, "1.log", &log);
    assert!(is_whole(store), "an intact log is refused");

    let mut damaged = damaged(log.clone(), damage);
    write(store, "1.log", &damaged);
    padding.iter().for_each(|&at| damaged.get_mut(at).into_iter().for_each(|byte| *byte = 0));
    assert!(!is_whole(store) || damaged.starts_with(&log[..written]), "a damaged log passes for whole");
    Some(())
}

/// The first record is the manifest's, and the others are dealt out to two logs.
fn arbitrary(store: &Path, records: &[&[u8]], damage: [u8; 6]) -> Option<()> {
    let (manifest, writes) = records.split_first()?;
    let (older, newer) = writes.split_at_checked(writes.len().max(1) / 2 + 1)?;
    let logs = [damaged(Log::of(older).bytes, damage), Log::of(newer).bytes];
    write(store, "MANIFEST-1", &Log::of([manifest]).bytes);
    for (name, log) in ["12.log", "13.log"].iter().zip(&logs) {
        write(store, name, log);
        logged_writes(&[store.join(name)]).expect("a log can be searched");
    }
    is_whole(store).then_some(())
}

pub(super) fn run(input: &[u8]) -> Option<()> {
    let (form, rest) = input.split_first()?;
    let (damage, records) = rest.split_first_chunk()?;
    let (store, records) = (tempfile::tempdir().expect("a temporary directory"), parts(records, MARK));
    write(store.path(), "CURRENT", b"MANIFEST-1\n");
    match form % 3 {
        0 => arbitrary(store.path(), &records, *damage),
        other => acknowledged(store.path(), &records, other == 1, *damage),
    }
}

/// The records of a file that RocksDB wrote, which is shorter than a block.
fn released(name: &str) -> Vec<Vec<u8>> {
    let file = seeds::file(&format!("storage/tests/fixtures/format-1/{name}"));
    let (mut rest, mut records) = (&file[..], Vec::new());
    while let Some((&[.., low, high, _], after)) = rest.split_first_chunk::<HEADER>() {
        let record;
        (record, rest) = after.split_at(u16::from_le_bytes([low, high]).into());
        records.push(record.to_vec());
    }
    records
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let log = released("000012.log").join(MARK);
    let real = released("MANIFEST-000013").into_iter().map(|record| [&[0; 7], &record[..], MARK, &log].concat());
    // The second ends three bytes before its block does.
    let lengths = [&b"\0\x20a<>\0\x09b<>\0\0"[..], b"\x7f\xeaa<>\0\x09b", b"\xf0\0a<>\x80\0b"];
    let heads = [[1, 0, 0, 0, 50, 0, 1], [2, 1, 0, 0x80, 0, 9, 0], [1, 2, 0, 0x80, 3, 0, 0]];
    real.chain(heads.iter().flat_map(|head| lengths.map(|records| [head, records].concat()))).collect()
}
