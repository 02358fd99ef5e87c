//! Sets room aside at the end of a busy write-ahead log.
//!
//! A sync of a file that has grown also writes the file's size, which doubles what a small commit costs the processor
//! and the device. RocksDB's own preallocation leaves the size alone, and so does not help. It writes at its own offset
//! whatever the size is, and takes zeros for the end of a log.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;

use super::directory::Directory;
use super::wal::PAGE;

/// A store that is hardly written to gets no room, and stays small.
const COMMITS_PER_STEP: u32 = 128;
/// How far the end of the file is kept ahead of the records.
const LEAD: u64 = 128 << 10;

#[derive(Default)]
pub struct LogRoom {
    /// The log that got room last.
    log: Option<PathBuf>,
    /// What has been written since.
    commits: u32,
    bytes: u64,
}

impl LogRoom {
    /// Only the thread that writes may call this, so that the log does not grow meanwhile.
    pub fn note_commit(&mut self, bytes: u64, directory: &Directory) {
        (self.commits, self.bytes) = (self.commits + 1, self.bytes + bytes);
        if self.commits < COMMITS_PER_STEP {
            return;
        }
        // The commits themselves will meet whatever is wrong with the disk.
        if let Err(error) = self.extend(directory) {
            tracing::debug!(%error, "cannot set room aside in the write-ahead log");
        }
        (self.commits, self.bytes) = (0, 0);
    }

    fn extend(&mut self, directory: &Directory) -> io::Result<()> {
        let Some(log) = directory.numbered("log").map_err(io::Error::other)?.pop() else { return Ok(()) };
        let used = if self.log.as_ref() == Some(&log) { self.bytes.min(LEAD) } else { LEAD };
        let file = File::options().write(true).open(self.log.insert(log))?;
        let (length, page) = (file.metadata()?.len(), PAGE as u64);
        // Rounding to the nearest page keeps the lead about the same from step to step.
        let end = ((length + used + page / 2) / page).max(length / page + 1) * page;
        match fallocate(&file, FallocateFlags::KEEP_SIZE, length, end - length) {
            Err(Errno::OPNOTSUPP) => return Ok(()),
            other => other?,
        }
        // The length changes in one step, whatever fails. The first write to a block that is only allocated would
        // still change the file's extents, which the zeros do once for all of them.
        file.set_len(end)?;
        // Page by page, or the kernel would keep them in larger units, and count a whole one for each commit.
        (length / page..end / page).try_for_each(|index| {
            let start = length.max(index * page);
            file.write_all_at(&[0; PAGE][(start % page) as usize..], start)
        })
    }
}
