//! `value["name"]` and `value[0]`.

use std::ops::{Index, IndexMut};

use super::{Text, Value};

static NULL: Value = Value::Null;

/// The name of a member, or the position of an item.
pub trait Key {
    fn find<'v>(&self, value: &'v Value) -> Option<&'v Value>;
    fn find_mut<'v>(&self, value: &'v mut Value) -> Option<&'v mut Value>;
    /// A name makes its member, and the object too. A position must be there.
    fn make<'v>(&self, value: &'v mut Value) -> &'v mut Value;
}

impl Key for usize {
    fn find<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        value.as_array()?.get(*self)
    }

    fn find_mut<'v>(&self, value: &'v mut Value) -> Option<&'v mut Value> {
        value.as_array_mut()?.get_mut(*self)
    }

    fn make<'v>(&self, value: &'v mut Value) -> &'v mut Value {
        &mut value.make_array()[*self]
    }
}

macro_rules! names {
    ($($name:ty),*) => {$(
        impl Key for $name {
            fn find<'v>(&self, value: &'v Value) -> Option<&'v Value> {
                value.as_object()?.get(self)
            }

            fn find_mut<'v>(&self, value: &'v mut Value) -> Option<&'v mut Value> {
                value.as_object_mut()?.get_mut(self)
            }

            fn make<'v>(&self, value: &'v mut Value) -> &'v mut Value {
                value.make_object().slot(self)
            }
        }
    )*};
}

names!(str, String, Text);

impl<K: Key + ?Sized> Key for &K {
    fn find<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        K::find(self, value)
    }

    fn find_mut<'v>(&self, value: &'v mut Value) -> Option<&'v mut Value> {
        K::find_mut(self, value)
    }

    fn make<'v>(&self, value: &'v mut Value) -> &'v mut Value {
        K::make(self, value)
    }
}

impl<K: Key> Index<K> for Value {
    type Output = Value;

    fn index(&self, key: K) -> &Value {
        key.find(self).unwrap_or(&NULL)
    }
}

impl<K: Key> IndexMut<K> for Value {
    fn index_mut(&mut self, key: K) -> &mut Value {
        key.make(self)
    }
}

impl Default for &Value {
    fn default() -> Self {
        &NULL
    }
}
