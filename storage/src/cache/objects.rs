//! The present objects of one collection, and earlier states derived from them.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use crate::backend::Change;
use crate::describe::Item;
use crate::key_range::KeyRange;

#[derive(Default)]
pub(super) struct Objects {
    items: BTreeMap<Arc<str>, Item>,
    bytes: usize,
}

impl Objects {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn get(&self, key: &str) -> Option<&Item> {
        self.items.get(key)
    }

    pub fn insert(&mut self, item: Item) {
        self.bytes += item.weight();
        let replaced = self.items.insert(item.record().key.clone(), item);
        self.bytes -= replaced.as_ref().map_or(0, Item::weight);
    }

    pub fn apply(&mut self, change: &Change<Item>) {
        match (&change.before, &change.after) {
            (_, Some(item)) => self.insert(item.clone()),
            (Some(item), None) => self.bytes -= self.items.remove(&item.record().key).as_ref().map_or(0, Item::weight),
            (None, None) => {}
        }
    }

    /// The objects of `range`, in key order, as they were before the `latest` changes.
    pub fn before<'a>(
        &'a self,
        latest: impl Iterator<Item = &'a Change<Item>>,
        range: &'a KeyRange,
    ) -> impl Iterator<Item = &'a Item> {
        let mut undone = BTreeMap::new();
        for change in latest {
            if let Some(key) = change.key().filter(|key| range.contains(key)) {
                undone.entry(key).or_insert(change.before.as_ref());
            }
        }
        let mut undone = undone.into_iter().peekable();
        let mut present = self
            .items
            .range::<str, _>((Bound::Included(range.start()), Bound::Unbounded))
            .map(|(key, item)| (&**key, item))
            .take_while(|(key, _)| range.contains(key))
            .peekable();
        std::iter::from_fn(move || {
            while let Some((key, earlier)) = undone.next_if(|(key, _)| present.peek().is_none_or(|next| *key <= next.0))
            {
                present.next_if(|next| next.0 == key);
                if earlier.is_some() {
                    return earlier;
                }
            }
            present.next().map(|(_, item)| item)
        })
    }
}
