//! How the writer gets out of a full disk: it drops history ahead of time, rewrites the tables and tests the disk.

use std::time::{Duration, Instant};

use super::Writer;
use crate::backend::rocks::batch::Staged;
use crate::backend::rocks::history;
use crate::backend::rocks::read::Reader;
use crate::{Result, Revision};

const PAUSE: Duration = Duration::from_secs(1);
/// Less history than this frees nothing to speak of, and is left for the clients that may need it.
const WORTH_DROPPING: usize = 128 << 10;
/// In which watchers get to read the last changes before those are dropped.
const LAST_EVENTS: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Shortage {
    /// When to test the disk next, and the present as of the last test. `None` unless the disk is short.
    next_look: Option<(Instant, Revision)>,
    /// Whether the files may hold something that a rewrite would take out.
    pub has_garbage: bool,
}

impl Writer {
    /// Does what is due, and says when to call again. `None` while all writes are taken.
    pub(super) fn tend_shortage(&mut self) -> Option<Duration> {
        self.disk.shortage()?;
        let pause = match self.shortage.next_look {
            None => {
                self.shortage.has_garbage = true;
                PAUSE
            }
            Some((due, _)) if due > Instant::now() => return Some(due.saturating_duration_since(Instant::now())),
            Some((_, settled)) => {
                let started = Instant::now();
                // With little room, writes would resume only to stop again. With plenty, the history can stay.
                let resumed = (self.disk.has_plenty() && self.disk.resume()) || {
                    self.free_space(settled);
                    self.disk.resume()
                };
                if resumed {
                    // A failed write that has turned up may have a deadline.
                    (self.shortage.next_look, self.next_deadline) = (None, Some(0));
                    return None;
                }
                // Rewriting a large store must leave time for the deletions.
                PAUSE.max(started.elapsed() * 2)
            }
        };
        self.shortage.next_look = Some((Instant::now() + pause, self.present()));
        Some(pause)
    }

    /// Keeps the writes that free space from using up the room in which they take effect.
    pub(super) fn make_room(&mut self, staged: &Staged) -> Result<()> {
        let Some(refusal) = self.disk.shortage() else { return Ok(()) };
        let (known, bytes) = (self.present(), staged.edits.size_in_bytes() as u64);
        self.disk.make_writable()?;
        if self.disk.would_overdraw(bytes) {
            std::thread::sleep(LAST_EVENTS);
            self.free_space(known);
        }
        let only_deletes = staged.changes.iter().all(|committed| committed.change.after.is_none());
        // If the present has moved, a failed write has turned up, and these edits were made without it.
        if self.present() == known && (only_deletes || self.disk.has_room_for(bytes)) { Ok(()) } else { Err(refusal) }
    }

    fn free_space(&mut self, floor: Revision) {
        let mut attempt = || -> Result<()> {
            let collections = self.collections();
            if self.shared.with_db(|db| history::holds(&Reader::new(db), &collections, floor, WORTH_DROPPING))? {
                while !self.compact(floor)? {}
                tracing::info!(floor = floor.get(), "dropped history ahead of time, to free space");
            }
            if !self.shortage.has_garbage {
                return Ok(());
            }
            self.disk.make_writable()?;
            // After a failure, only dropping more gives another try a better chance.
            self.shortage.has_garbage = false;
            self.disk.rewrite()
        };
        if let Err(error) = attempt() {
            tracing::debug!(%error, "cannot free space yet");
        }
    }
}
