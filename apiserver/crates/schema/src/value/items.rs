//! The items of a list.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

use ecow::EcoVec;

use super::Value;

/// Clones share their items until one of them changes.
#[derive(Clone, Debug, Default, Eq)]
pub struct Items(EcoVec<Value>);

impl Items {
    pub const fn new() -> Self {
        Items(EcoVec::new())
    }

    pub fn push(&mut self, item: Value) {
        self.0.push(item);
    }

    pub fn insert(&mut self, index: usize, item: Value) {
        self.0.insert(index, item);
    }

    pub fn remove(&mut self, index: usize) -> Value {
        self.0.remove(index)
    }

    pub fn truncate(&mut self, length: usize) {
        self.0.truncate(length);
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Value) -> bool) {
        self.0.retain(|item| keep(item));
    }

    /// Offers each item for a change. Unlike `iter_mut`, this keeps sharing the list unless one does change.
    pub fn revise<E>(&mut self, mut change: impl FnMut(usize, &mut Value) -> Result<(), E>) -> Result<(), E> {
        if self.0.is_unique() {
            return self.iter_mut().enumerate().try_for_each(|(index, item)| change(index, item));
        }
        for index in 0..self.len() {
            let mut item = self[index].clone();
            change(index, &mut item)?;
            if !item.is_unchanged(&self[index]) {
                self[index] = item;
            }
        }
        Ok(())
    }

    pub fn retain_mut(&mut self, keep: impl FnMut(&mut Value) -> bool) {
        self.0.retain(keep);
    }
}

impl Deref for Items {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl DerefMut for Items {
    fn deref_mut(&mut self) -> &mut [Value] {
        self.0.make_mut()
    }
}

impl PartialEq for Items {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq::<[Value]>(&**self, &**other) || **self == **other
    }
}

impl Hash for Items {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl From<Vec<Value>> for Items {
    fn from(items: Vec<Value>) -> Self {
        Items(items.into())
    }
}

impl From<&[Value]> for Items {
    fn from(items: &[Value]) -> Self {
        Items(items.into())
    }
}

impl FromIterator<Value> for Items {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Items(items.into_iter().collect())
    }
}

impl Extend<Value> for Items {
    fn extend<I: IntoIterator<Item = Value>>(&mut self, items: I) {
        self.0.extend(items);
    }
}

impl IntoIterator for Items {
    type Item = Value;
    type IntoIter = ecow::vec::IntoIter<Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Items {
    type Item = &'a Value;
    type IntoIter = std::slice::Iter<'a, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a> IntoIterator for &'a mut Items {
    type Item = &'a mut Value;
    type IntoIter = std::slice::IterMut<'a, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
