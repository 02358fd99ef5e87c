//! The readers of RocksDB's logs, for the server's fuzz targets. Neither opens a database.

use std::io;
use std::path::{Path, PathBuf};

pub use crc32c::crc32c;

use super::directory::Directory;
use super::{salvage, survey};

/// Whether the survey finds nothing torn or missing.
pub fn is_whole(store: &Path) -> bool {
    Directory::existing(store).and_then(|directory| survey::survey(&directory)).is_ok_and(|torn| torn.is_none())
}

/// How many writes a repair would find.
pub fn logged_writes(logs: &[PathBuf]) -> io::Result<usize> {
    salvage::logged_writes(logs).map(|writes| writes.len())
}
