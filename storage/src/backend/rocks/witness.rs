//! A note of the last acknowledged write, outside RocksDB. A log that was deleted or a manifest that was cut looks
//! whole to RocksDB, and only this shows that there had been more.
//!
//! The note is overwritten after each sync and is not synced itself, so it can lag behind the database but never lead.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::layout::read_number;
use super::wal::crc32c;
use crate::Revision;

const FILE: &str = "ACKNOWLEDGED";

#[derive(Clone, Copy)]
pub struct Note {
    /// RocksDB's own count of edits.
    pub sequence: u64,
    pub revision: Revision,
}

impl Note {
    /// `None` if there is no note, or a power cut has garbled it.
    pub fn read(dir: &Path) -> Option<Self> {
        let bytes = fs::read(dir.join(FILE)).ok()?;
        let mut rest = &bytes[..];
        let note =
            Self { sequence: read_number(&mut rest).ok()?, revision: Revision::new(read_number(&mut rest).ok()?) };
        (bytes == note.encode()).then_some(note)
    }

    fn encode(self) -> [u8; 20] {
        let mut bytes = [0; 20];
        bytes[..8].copy_from_slice(&self.sequence.to_be_bytes());
        bytes[8..16].copy_from_slice(&self.revision.get().to_be_bytes());
        let checksum = crc32c(0, &bytes[..16]);
        bytes[16..].copy_from_slice(&checksum.to_be_bytes());
        bytes
    }
}

pub struct Witness(File);

impl Witness {
    pub fn open(dir: &Path, note: Note) -> io::Result<Self> {
        let witness = Self(File::options().write(true).create(true).truncate(false).open(dir.join(FILE))?);
        witness.record(note).map(|()| witness)
    }

    pub fn record(&self, note: Note) -> io::Result<()> {
        self.0.write_all_at(&note.encode(), 0)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.0.sync_all()
    }
}
