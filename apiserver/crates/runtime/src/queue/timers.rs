//! Keys that are due at a time.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

/// A key has at most one time.
pub(super) struct Timers<T, K> {
    by_time: BTreeSet<(T, K)>,
    by_key: HashMap<K, T>,
}

impl<T: Copy + Ord, K: Clone + Ord + Hash> Timers<T, K> {
    pub(super) fn new() -> Self {
        Timers { by_time: BTreeSet::new(), by_key: HashMap::new() }
    }

    /// The earlier of two times stands. Returns whether this is the next of all.
    pub(super) fn set(&mut self, key: K, time: T) -> bool {
        if self.by_key.get(&key).is_some_and(|earlier| *earlier <= time) {
            return false;
        }
        self.clear(&key);
        self.by_key.insert(key.clone(), time);
        self.by_time.insert((time, key));
        self.next() == Some(time)
    }

    pub(super) fn clear(&mut self, key: &K) {
        if let Some((key, time)) = self.by_key.remove_entry(key) {
            self.by_time.remove(&(time, key));
        }
    }

    pub(super) fn next(&self) -> Option<T> {
        self.by_time.first().map(|(time, _)| *time)
    }

    pub(super) fn pop_due(&mut self, now: T) -> Option<K> {
        let (_, key) = self.by_time.first().filter(|(time, _)| *time <= now)?.clone();
        self.clear(&key);
        Some(key)
    }
}
