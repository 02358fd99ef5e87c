//! The present objects of one collection, and earlier states derived from them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::sync::Arc;

use crate::backend::Change;
use crate::item::Item;
use crate::key_range::KeyRange;
use crate::{Describe, Selection};

/// Shedding frees this fraction at a time, since it may have to walk over every object.
const SHED_SHARE: usize = 16;
/// About what an object takes without its value.
const OUTLINE_BYTES: usize = 512;

pub(super) struct Objects {
    items: BTreeMap<Arc<str>, Item>,
    bytes: usize,
    /// The sum of the items' sizes as records.
    lengths: usize,
    indexed_field: Option<Box<str>>,
    /// The keys that have each value of that field.
    index: HashMap<Box<str>, BTreeSet<Arc<str>>>,
    undecodable: usize,
}

impl Objects {
    pub fn new(describe: &dyn Describe) -> Self {
        let indexed_field = describe.indexed_field().map(Box::from);
        Self { items: BTreeMap::new(), bytes: 0, lengths: 0, indexed_field, index: HashMap::new(), undecodable: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// That of its records, for as long as their values take most of its room.
    pub fn mean_length(&self) -> usize {
        let count = self.items.len().max(1);
        if self.bytes / count > 2 * OUTLINE_BYTES { self.lengths / count } else { 0 }
    }

    pub fn get(&self, key: &str) -> Option<&Item> {
        self.items.get(key)
    }

    pub fn insert(&mut self, item: Item) {
        // Replacing in place would keep the earlier copy of the key alive.
        self.remove(item.key());
        self.bytes += item.weight();
        self.lengths += item.size();
        self.undecodable += usize::from(item.attributes().is_none());
        if let Some(value) = self.indexed_value(&item) {
            self.index.entry(value.into()).or_default().insert(item.key().clone());
        }
        self.items.insert(item.key().clone(), item);
    }

    fn remove(&mut self, key: &str) {
        let Some(item) = self.items.remove(key) else { return };
        self.bytes -= item.weight();
        self.lengths -= item.size();
        self.undecodable -= usize::from(item.attributes().is_none());
        if let Some(value) = self.indexed_value(&item)
            && self.index.get_mut(value).is_some_and(|keys| keys.remove(key) && keys.is_empty())
        {
            self.index.remove(value);
        }
    }

    fn indexed_value<'a>(&self, item: &'a Item) -> Option<&'a str> {
        Some(item.attributes()?.field(self.indexed_field.as_ref()?).unwrap_or_default())
    }

    pub fn apply(&mut self, change: &Change<Item>) {
        match (&change.before, &change.after) {
            (_, Some(item)) => self.insert(item.clone()),
            (Some(item), None) => self.remove(item.key()),
            (None, None) => {}
        }
    }

    /// Gives up some values and keeps their outlines. Returns whether that made enough room.
    ///
    /// It works from the last key back, so that the backend is asked for neighbours.
    pub fn shed(&mut self) -> bool {
        let goal = self.bytes - self.bytes.div_ceil(SHED_SHARE);
        for item in self.items.values_mut().rev() {
            let Some(outline) = item.outline() else { continue };
            self.bytes -= item.weight() - outline.weight();
            *item = outline;
            if self.bytes <= goal {
                return true;
            }
        }
        false
    }

    /// The value under which the index has the objects of `selection`. An undecodable object could have any.
    pub fn narrowing<'a>(&self, selection: &'a Selection) -> Option<&'a str> {
        let (field, value) = selection.index.as_ref()?;
        (self.indexed_field.as_deref() == Some(field) && self.undecodable == 0).then_some(value)
    }

    /// The objects of `range`, in key order, as they were before the `latest` changes. With a `narrowing`, those that
    /// have another value may be left out.
    pub fn before<'a>(
        &'a self,
        latest: impl Iterator<Item = &'a Change<Item>>,
        range: &'a KeyRange,
        narrowing: Option<&str>,
    ) -> impl Iterator<Item = &'a Item> {
        let mut undone = BTreeMap::new();
        for change in latest {
            if let Some(key) = change.key().filter(|key| range.contains(key)) {
                undone.entry(key).or_insert(change.before.as_ref());
            }
        }
        let mut undone = undone.into_iter().peekable();
        let bounds = (Bound::Included(range.start()), Bound::Unbounded);
        let all = narrowing.is_none().then(|| self.items.range::<str, _>(bounds));
        let filed = narrowing.and_then(|value| self.index.get(value)).map(|keys| keys.range::<str, _>(bounds));
        let mut present = (all.into_iter().flatten())
            .chain(filed.into_iter().flatten().filter_map(|key| self.items.get_key_value(key)))
            .map(|(key, item)| (&**key, item))
            .take_while(|(key, _)| range.has_prefix_of(key))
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
