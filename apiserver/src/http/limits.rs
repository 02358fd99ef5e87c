//! Bounds the requests that are served at once, and with them the memory that their bodies take.

use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Config;
use crate::status::{ApiError, Reason};

/// A burst waits this long for a seat before it is turned away.
const PATIENCE: Duration = Duration::from_secs(15);
/// How many requests may wait for each seat.
const QUEUE_PER_SEAT: usize = 32;

pub(super) struct Limits {
    reads: Lane,
    writes: Lane,
}

struct Lane {
    seats: Semaphore,
    queue: Semaphore,
}

impl Lane {
    fn new(limit: usize) -> Self {
        let permits =
            |count: usize| Semaphore::new(if count == 0 { usize::MAX } else { count }.min(Semaphore::MAX_PERMITS));
        Lane { seats: permits(limit), queue: permits(limit.saturating_mul(QUEUE_PER_SEAT)) }
    }
}

impl Limits {
    pub(super) fn new(config: &Config) -> Self {
        Limits {
            reads: Lane::new(config.max_requests_inflight),
            writes: Lane::new(config.max_mutating_requests_inflight),
        }
    }

    pub(super) async fn admit(&self, mutating: bool) -> Result<SemaphorePermit<'_>, ApiError> {
        let lane = if mutating { &self.writes } else { &self.reads };
        if let Ok(_place) = lane.queue.try_acquire()
            && let Ok(Ok(seat)) = tokio::time::timeout(PATIENCE, lane.seats.acquire()).await
        {
            return Ok(seat);
        }
        Err(ApiError::new(Reason::TooManyRequests, "Too many requests, please try again later.").with_retry_after(1))
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_full_queue_turns_requests_away_and_leaves_reads_alone() {
        let limits = Limits::new(&Config { max_mutating_requests_inflight: 1, ..Config::new("") });
        let seat = limits.admit(true).await.unwrap();
        let mut waiting: Vec<_> = (0..QUEUE_PER_SEAT).map(|_| Box::pin(limits.admit(true))).collect();
        assert!(waiting.iter_mut().all(|request| request.now_or_never().is_none()));
        assert_eq!(limits.admit(true).await.unwrap_err().reason, Reason::TooManyRequests);
        assert!(limits.admit(false).await.is_ok());
        drop(seat);
        assert!(waiting.remove(0).await.is_ok());
    }
}
