//! A note of the last acknowledged write, outside RocksDB. A log that was deleted or a manifest that was cut looks
//! whole to RocksDB, and only this shows that there had been more.
//!
//! The note is overwritten after each sync and is not synced itself, so it can lag behind the database but never lead.
//! It lags only if the kernel has lost its copy of the file. So it names the boot and the file that it was written in:
//! while both are the same, it is exact, and proves that no later write was acknowledged.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use super::layout::read_number;
use crate::Revision;

const FILE: &str = "ACKNOWLEDGED";
const NOTE_BYTES: usize = 20;
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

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
        bytes.starts_with(&note.encode()).then_some(note)
    }

    /// The note, if it is sure not to lag.
    pub fn exact(dir: &Path) -> Option<Self> {
        let path = dir.join(FILE);
        let (bytes, origin) = (fs::read(&path).ok()?, origin(&path).ok()?);
        Self::read(dir).filter(|_| bytes.get(NOTE_BYTES..) == Some(&origin))
    }

    fn encode(self) -> [u8; NOTE_BYTES] {
        let mut bytes = [0; NOTE_BYTES];
        bytes[..8].copy_from_slice(&self.sequence.to_be_bytes());
        bytes[8..16].copy_from_slice(&self.revision.get().to_be_bytes());
        let checksum = crc32c::crc32c(&bytes[..16]);
        bytes[16..].copy_from_slice(&checksum.to_be_bytes());
        bytes
    }
}

/// Differs after a power cut, and for a copy of the file or of its disk.
fn origin(path: &Path) -> io::Result<Vec<u8>> {
    let file = path.metadata()?;
    Ok([&file.dev().to_be_bytes()[..], &file.ino().to_be_bytes(), &fs::read(BOOT_ID)?].concat())
}

pub struct Witness(File);

impl Witness {
    pub fn open(dir: &Path, note: Note) -> io::Result<Self> {
        let path = dir.join(FILE);
        let file = File::options().write(true).create(true).truncate(false).open(&path)?;
        // Where the boot has no name, no note counts as exact.
        let bytes = [&note.encode()[..], &origin(&path).unwrap_or_default()].concat();
        file.write_all_at(&bytes, 0).and_then(|()| file.set_len(bytes.len() as u64)).map(|()| Self(file))
    }

    pub fn record(&self, note: Note) -> io::Result<()> {
        self.0.write_all_at(&note.encode(), 0)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.0.sync_all()
    }
}
