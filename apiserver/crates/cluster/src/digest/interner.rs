//! Keeps one copy of what siblings have in common.

use std::any::{Any, TypeId};
use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

/// A set for each type. What nobody else holds goes when its set is full.
#[derive(Default)]
pub struct Interner(HashMap<TypeId, Box<dyn Any + Send>>);

impl Interner {
    pub fn share<T: Eq + Hash + Send + Sync + 'static>(&mut self, value: T) -> Arc<T> {
        let known = self.0.entry(TypeId::of::<T>()).or_insert_with(|| Box::new(HashSet::<Arc<T>>::default()));
        let known = known.downcast_mut::<HashSet<Arc<T>>>().expect("sets are filed under their type");
        if let Some(shared) = known.get(&value) {
            return shared.clone();
        }
        if known.len() == known.capacity() {
            known.retain(|shared| Arc::strong_count(shared) > 1);
            known.reserve(known.len());
        }
        let shared = Arc::new(value);
        known.insert(shared.clone());
        shared
    }
}
