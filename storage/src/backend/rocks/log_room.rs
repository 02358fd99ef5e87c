//! Sets room aside at the end of a busy write-ahead log, and keeps its small records within one page each.
//!
//! A sync of a file that has grown also writes the file's size, which doubles what a small commit costs the processor
//! and the device. RocksDB's own preallocation leaves the size alone, and so does not help. It writes at its own offset
//! whatever the size is, and takes zeros for the end of a log.
//!
//! A sync writes every page that the record touches. So a record after which another like it would run into the next
//! page is filled up to the end of its own, with data that RocksDB logs and never applies.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use rocksdb::WriteBatch;
use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;

use super::directory::Directory;
use super::wal::{self, PAGE};

/// A store that is hardly written to gets no room, and stays small.
const COMMITS_PER_STEP: u32 = 128;
/// How far the end of the file is kept ahead of the records.
const LEAD: u64 = 128 << 10;
/// Filling the page after a longer record would waste more room than it saves pages.
const LONGEST_FILLED: usize = PAGE / 3;

#[derive(Default)]
pub struct LogRoom {
    /// The log that got room last.
    log: Option<PathBuf>,
    /// What has been written since.
    commits: u32,
    bytes: u64,
    /// Where the next record starts in `log`. Once RocksDB has begun another log it is wrong until the next step, which
    /// only wastes some filling.
    offset: usize,
}

impl LogRoom {
    /// Only the thread that writes may call this, so that the log does not grow meanwhile.
    pub fn prepare(&mut self, edits: &mut WriteBatch, directory: &Directory) {
        self.commits += 1;
        if self.commits == COMMITS_PER_STEP {
            // The commits themselves will meet whatever is wrong with the disk.
            if let Err(error) = self.extend(directory) {
                tracing::debug!(%error, "cannot set room aside in the write-ahead log");
            }
            (self.commits, self.bytes) = (0, 0);
        }
        if self.log.is_some() {
            fill_page(edits, self.offset);
        }
        let end = wal::end_of_record(self.offset, edits.size_in_bytes());
        (self.bytes, self.offset) = (self.bytes + (end - self.offset) as u64, end);
    }

    fn extend(&mut self, directory: &Directory) -> io::Result<()> {
        let Some(log) = directory.numbered("log").map_err(io::Error::other)?.pop() else { return Ok(()) };
        let file = File::options().write(true).open(&log)?;
        let (length, page) = (file.metadata()?.len(), PAGE as u64);
        let mut used = self.bytes.min(LEAD);
        if self.log.as_ref() != Some(&log) {
            (self.log, self.offset, used) = (Some(log), length as usize, LEAD);
        }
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

fn fill_page(edits: &mut WriteBatch, offset: usize) {
    let end = wal::end_of_record(offset, edits.size_in_bytes());
    let (record, rest) = (end - offset, end.next_multiple_of(PAGE) - end);
    // The filling has a tag, and its length in one byte or two. Zeros at the end of a record would pass for room.
    let length = rest.checked_sub(if rest < 130 { 2 } else { 3 });
    if let Some(length) = length.filter(|_| rest < record && record <= LONGEST_FILLED) {
        edits.put_log_data(&[0xff; LONGEST_FILLED][..length]);
    }
}
