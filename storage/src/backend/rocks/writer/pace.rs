//! Lets the writes of a busy store share their syncs on a fast disk too.
//!
//! A commit costs the processor and the device about as much for one small write as for twenty. On a slow disk writes
//! gather by themselves while it syncs. On a fast one each would get a commit of its own.

use std::time::{Duration, Instant};

/// What each write of a group but the first adds to the time until the next. It is about what serving one takes, so a
/// few clients that each wait for their answer are hardly slowed, and a single one never waits.
const PER_WRITE: Duration = Duration::from_micros(400);
const LONGEST: Duration = Duration::from_millis(4);

#[derive(Default)]
pub struct Pace {
    next_group: Option<Instant>,
}

impl Pace {
    /// A group is about to be committed. The time that this takes counts as waiting.
    pub fn note_group(&mut self, writes: usize) {
        let others = u32::try_from(writes.saturating_sub(1)).unwrap_or(u32::MAX);
        self.next_group = (others > 0).then(|| Instant::now() + PER_WRITE.saturating_mul(others).min(LONGEST));
    }

    pub fn let_writes_gather(&mut self) {
        if let Some(due) = self.next_group.take() {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
        }
    }
}
