//! The latest changes of one collection.

use std::collections::{VecDeque, vec_deque};

use crate::Revision;
use crate::backend::Change;
use crate::item::Item;

pub(super) struct History {
    /// Every change after this revision is in `changes`.
    reach: Revision,
    changes: VecDeque<Change<Item>>,
    bytes: usize,
}

/// Counts both states in full, though each is usually shared with a neighbour or with the present objects.
fn weight(change: &Change<Item>) -> usize {
    change.states().map(Item::weight).sum()
}

impl History {
    pub fn new(reach: Revision) -> Self {
        Self { reach, changes: VecDeque::new(), bytes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The changes after `revision`, if all of them are here.
    pub fn after(&self, revision: Revision) -> Option<vec_deque::Iter<'_, Change<Item>>> {
        (revision >= self.reach).then(|| self.changes.range(self.changes.partition_point(|c| c.revision <= revision)..))
    }

    pub fn push(&mut self, change: Change<Item>) {
        self.bytes += weight(&change);
        self.changes.push_back(change);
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
