//! Tells when the process is about to reach its memory limit, at which the kernel would kill it.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::base::memory;

const LOOK_INTERVAL: Duration = Duration::from_millis(5);
/// For the program's code, the kernel's buffers and the requests that have been let in.
const RESERVE: usize = 40 << 20;

pub(super) struct Pressure {
    most: usize,
    /// The last look, and whether there was too little room.
    last: Mutex<Option<(Instant, bool)>>,
}

impl Pressure {
    pub(super) fn under(limit: usize) -> Self {
        Pressure { most: limit - RESERVE.clamp(limit / 16, limit / 2), last: Mutex::default() }
    }

    pub(super) fn is_high(&self) -> bool {
        let mut last = self.last.lock();
        last.take_if(|(looked, _)| looked.elapsed() >= LOOK_INTERVAL);
        last.get_or_insert_with(|| (Instant::now(), memory::anonymous() > Some(self.most))).1
    }
}
