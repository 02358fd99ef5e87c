//! Space that the store holds back in a file, for the day on which the disk is full.
//!
//! A deletion is a write, and frees nothing until the tables are rewritten, which takes room for both copies. So the
//! reserve is as large as the data, up to what the largest merge needs, and has a margin for the deletions themselves.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;

use super::DiskSpace;

pub const RESERVE_FILE: &str = "RESERVE";

const MARGIN: u64 = 2 << 20;
const LARGEST_MERGE: u64 = 128 << 20;
/// With this much free, the reserve covers only the logs. It grows when a write finds less.
const AMPLE: u64 = 2 << 30;
const LOGS: u64 = 8 << 20;

pub struct Reserve {
    dir: PathBuf,
}

/// How much to hold back for some amount of data.
#[derive(Clone, Copy, Default)]
pub struct Plan {
    pub total: u64,
    /// The part of `total` that is for deletions.
    pub margin: u64,
}

impl Plan {
    fn new(data: u64, disk: DiskSpace) -> Self {
        let merge = data.min(if disk.available_bytes < AMPLE { LARGEST_MERGE } else { LOGS });
        let margin = MARGIN.min(disk.capacity_bytes / 16) + merge / 8;
        Self { total: merge + margin, margin }
    }
}

impl Reserve {
    pub fn new(dir: &Path) -> Self {
        Self { dir: dir.to_owned() }
    }

    pub fn plan(&self, data: u64) -> Plan {
        DiskSpace::at(&self.dir).map(|disk| Plan::new(data, disk)).unwrap_or_default()
    }

    fn held(&self) -> u64 {
        fs::metadata(self.dir.join(RESERVE_FILE)).map_or(0, |file| file.len())
    }

    fn free(&self) -> u64 {
        DiskSpace::at(&self.dir).map_or(0, |disk| disk.available_bytes)
    }

    /// What the store could write if it gave the reserve up.
    pub fn room(&self) -> u64 {
        self.held().saturating_add(self.free())
    }

    /// Grows or shrinks to `bytes`. It fails only for lack of space: other faults are for the writes to find.
    pub fn hold(&self, bytes: u64) -> io::Result<()> {
        match self.resize(bytes) {
            Err(error) if !matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
                tracing::warn!(%error, dir = ?self.dir, "cannot keep a reserve for a full disk");
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn resize(&self, bytes: u64) -> io::Result<()> {
        let held = self.held();
        if held == bytes {
            return Ok(());
        }
        let file = File::options().write(true).create(true).truncate(false).open(self.dir.join(RESERVE_FILE))?;
        if bytes < held {
            return file.set_len(bytes);
        }
        // A failed attempt may have taken all that was free.
        allocate(&file, held..bytes).or_else(|error| file.set_len(held).and(Err(error)))
    }

    /// Takes back as much of `bytes` as the disk has.
    pub fn refill(&self, bytes: u64) {
        let held = self.held();
        let mut more = bytes.min(self.room()).saturating_sub(held);
        // The file system needs blocks of its own, and a quota may allow less than is free.
        while more > 0 && self.hold(held + more).is_err() {
            more /= 2;
        }
    }

    /// Gives up just enough for `bytes` to be free, since another program may take whatever is.
    pub fn lend(&self, bytes: u64) {
        let lacking = bytes.saturating_sub(self.free());
        // Shrinking needs no space.
        let _ = self.hold(self.held().saturating_sub(lacking));
    }

    pub fn release(&self) {
        let _ = self.hold(0);
    }
}

/// Has the file system set blocks aside for `range`, which starts at the end of the file.
pub fn allocate(file: &File, range: Range<u64>) -> io::Result<()> {
    const PIECE: usize = 64 << 10;
    match fallocate(file, FallocateFlags::empty(), range.start, range.end - range.start) {
        Err(Errno::OPNOTSUPP) => {}
        outcome => return Ok(outcome?),
    }
    // Bytes that no file system can compress.
    let mut piece = vec![0; PIECE];
    fastrand::fill(&mut piece);
    let write = |at: u64| file.write_all_at(&piece[..(range.end - at).min(PIECE as u64) as usize], at);
    range.clone().step_by(PIECE).try_for_each(write)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reserve_is_small_unless_space_is_short() {
        const MIB: u64 = 1 << 20;
        let total = |data, available_bytes, capacity_bytes| {
            Plan::new(data, DiskSpace { available_bytes, capacity_bytes }).total
        };
        assert_eq!(total(0, 50_000 * MIB, 100_000 * MIB), 2 * MIB);
        assert_eq!(total(1000 * MIB, 50_000 * MIB, 100_000 * MIB), 11 * MIB);
        assert_eq!(total(1000 * MIB, 1000 * MIB, 100_000 * MIB), 146 * MIB);
        assert_eq!(total(0, 4 * MIB, 4 * MIB), MIB / 4);
    }
}
