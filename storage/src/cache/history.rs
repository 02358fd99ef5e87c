//! The latest changes of one collection.

use std::collections::{VecDeque, vec_deque};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Revision;
use crate::backend::Change;
use crate::item::Item;

/// This much is kept although no reader is known to need it: for a watch that follows a list, and one that resumes.
const TAIL_BYTES: usize = 256 << 10;

pub(super) struct History {
    /// Every change after this revision is in `changes`.
    reach: Revision,
    changes: VecDeque<Change<Item>>,
    bytes: usize,
    /// What has been added since [`Self::forget_read`] last dropped any.
    fresh_bytes: usize,
    /// The oldest revision at which a page has been read since then. The next page is likely to follow.
    paged_at: AtomicU64,
}

/// Counts both states in full, though each is usually shared with a neighbour or with the present objects.
fn weight(change: &Change<Item>) -> usize {
    change.states().map(Item::weight).sum()
}

impl History {
    pub fn new(reach: Revision) -> Self {
        Self { reach, changes: VecDeque::new(), bytes: 0, fresh_bytes: 0, paged_at: u64::MAX.into() }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The changes after `revision`, if all of them are here.
    pub fn after(&self, revision: Revision) -> Option<vec_deque::Iter<'_, Change<Item>>> {
        (revision >= self.reach).then(|| self.changes.range(self.changes.partition_point(|c| c.revision <= revision)..))
    }

    pub fn push(&mut self, change: Change<Item>) {
        let bytes = weight(&change);
        (self.bytes, self.fresh_bytes) = (self.bytes + bytes, self.fresh_bytes + bytes);
        self.changes.push_back(change);
    }

    pub fn note_page(&self, at: Revision) {
        self.paged_at.fetch_min(at.get(), Ordering::Relaxed);
    }

    /// Now and then, drops the changes that no watch and no list still needs.
    pub fn forget_read(&mut self, first_unread: impl FnOnce() -> Option<Revision>) {
        if self.fresh_bytes < TAIL_BYTES {
            return;
        }
        let paged_at = Revision::new(std::mem::replace(self.paged_at.get_mut(), u64::MAX));
        let unneeded = first_unread().map_or(paged_at, |first| first.previous().min(paged_at));
        while let Some(oldest) = self.changes.front()
            && oldest.revision <= unneeded
            && self.bytes - weight(oldest) >= TAIL_BYTES
        {
            self.forget_oldest();
        }
        self.fresh_bytes = 0;
    }

    pub fn forget_oldest(&mut self) {
        if let Some(oldest) = self.changes.front() {
            self.forget_through(oldest.revision);
        }
    }

    pub fn forget_through(&mut self, revision: Revision) {
        self.reach = self.reach.max(revision);
        while let Some(change) = self.changes.pop_front_if(|change| change.revision <= revision) {
            self.bytes -= weight(&change);
        }
        if self.changes.len() < self.changes.capacity() / 4 {
            self.changes.shrink_to(self.changes.len() * 2);
        }
    }
}
