//! The time, as controllers are told it.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

pub trait Clock: Send + Sync {
    fn now(&self) -> Now;
}

/// One moment on both clocks.
#[derive(Debug, Clone, Copy)]
pub struct Now {
    /// For what is written into objects, or compared with them. It jumps when an edge box learns the time.
    pub wall: Timestamp,
    /// For grace periods. It never jumps, and does not count the time for which the server was off.
    pub steady: Instant,
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Now {
        Now { wall: Timestamp::now(), steady: Instant::now() }
    }
}

impl Now {
    /// The wall time as objects have it.
    pub fn text(self) -> String {
        coracle_schema::time::format(self.wall)
    }

    pub fn after(self, time: Duration) -> Now {
        Now { wall: self.wall.saturating_add(time).unwrap_or(Timestamp::MAX), steady: self.steady + time }
    }
}

/// A number of seconds from an object may be any, so this stops at the ends of the calendar.
pub fn seconds_after(time: Timestamp, seconds: i64) -> Timestamp {
    time.saturating_add(SignedDuration::from_secs(seconds)).unwrap_or(Timestamp::MAX)
}
