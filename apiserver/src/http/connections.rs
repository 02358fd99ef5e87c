//! Bounds the open connections, and knows when the last has closed.
//!
//! A connection takes a place with its first authorized request for a resource, so strangers cannot use the places up.
//! Twice as many connections are accepted, so that those without a place can be told why.

use std::cell::OnceCell;
use std::sync::Arc;

use rustix::process::{Resource, getrlimit};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::status::{ApiError, Reason};

const MAX_PLACES: u64 = 8192;
/// For the store, webhooks and kubelets.
const SPARE_DESCRIPTORS: u64 = 256;

#[derive(Clone)]
pub(super) struct Connections {
    limit: usize,
    places: Arc<Semaphore>,
    open: TaskTracker,
}

/// Kept in a connection's data.
pub(super) struct Connection {
    all: Connections,
    place: OnceCell<OwnedSemaphorePermit>,
    _open: TaskTrackerToken,
}

impl Connections {
    pub(super) fn new() -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let limit = (descriptors.saturating_sub(SPARE_DESCRIPTORS) / 2).clamp(16, MAX_PLACES) as usize;
        Connections { limit, places: Arc::new(Semaphore::new(limit)), open: TaskTracker::new() }
    }

    /// Further ones wait in the kernel's backlog.
    pub(super) fn most_accepted(&self) -> usize {
        2 * self.limit
    }

    pub(super) fn opened(&self) -> Connection {
        Connection { all: self.clone(), place: OnceCell::new(), _open: self.open.token() }
    }

    pub(super) async fn all_closed(&self) {
        self.open.close();
        self.open.wait().await;
    }
}

impl Connection {
    pub(super) fn take_place(&self) -> Result<(), ApiError> {
        if self.place.get().is_none() {
            let place = self.all.places.clone().try_acquire_owned().map_err(|_| {
                let message = format!("Too many connections, the limit is {}; please try again later.", self.all.limit);
                ApiError::new(Reason::TooManyRequests, message).with_retry_after(1)
            })?;
            self.place.get_or_init(|| place);
        }
        Ok(())
    }
}
