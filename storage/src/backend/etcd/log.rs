//! The latest changes, by collection. etcd keeps one history for all keys and is slow to replay it, so watches that
//! the cache cannot serve come here first.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crate::Revision;
use crate::backend::{Change, Chunk, Limit, Record};
use crate::key_range::KeyRange;

const MAX_BYTES: usize = 8 << 20;
const OVERHEAD: usize = 256;

pub struct Log {
    /// Nothing is known of the changes up to here.
    start: Revision,
    /// No higher than the revision to which etcd is compacted, or is about to be.
    pub floor: Revision,
    changes: VecDeque<(Arc<str>, Change<Record>)>,
    bytes: usize,
    /// By collection, the last change that was dropped.
    marks: BTreeMap<Arc<str>, Revision>,
    /// Has every collection that holds anything.
    pub objects: BTreeMap<Arc<str>, u64>,
}

pub fn size(change: &Change<Record>) -> usize {
    change.states().map(Record::size).sum()
}

impl Log {
    pub fn new(start: Revision, objects: BTreeMap<Arc<str>, u64>) -> Self {
        Self { start, floor: Revision::FIRST, changes: VecDeque::new(), bytes: 0, marks: BTreeMap::new(), objects }
    }

    pub fn push(&mut self, collection: Arc<str>, change: Change<Record>) {
        let count = self.objects.entry(collection.clone()).or_default();
        *count = (*count + u64::from(change.after.is_some())).saturating_sub(change.before.is_some().into());
        self.bytes += OVERHEAD + size(&change);
        self.changes.push_back((collection, change));
        self.trim();
    }

    pub fn raise_floor(&mut self, floor: Revision) {
        self.floor = self.floor.max(floor);
        self.trim();
    }

    fn trim(&mut self) {
        while let Some((collection, change)) =
            self.changes.pop_front_if(|(_, change)| self.bytes > MAX_BYTES || change.revision <= self.floor)
        {
            self.bytes -= OVERHEAD + size(&change);
            self.marks.insert(collection, change.revision);
        }
    }

    /// The log has every change to the collection after this.
    pub fn mark(&self, collection: &str) -> Revision {
        self.marks.get(collection).copied().unwrap_or(self.start)
    }

    pub fn changes(
        &self,
        collection: &str,
        range: &KeyRange,
        after: Revision,
        through: Revision,
        limit: Limit,
    ) -> Chunk<Change<Record>> {
        let first = self.changes.partition_point(|(_, change)| change.revision <= after);
        let changes = self.changes.range(first..).take_while(|(_, change)| change.revision <= through);
        let changes = changes.filter(|(name, change)| {
            **name == *collection && change.states().next().is_some_and(|state| range.contains(&state.key))
        });
        limit.take_changes(changes.map(|(_, change)| change.clone()), size)
    }
}
