//! An API object in memory: JSON's data model, in a form that makes a write cost by what it changes.
//!
//! - A clone shares everything. A change copies only the containers on the way to it, so the states of one write have
//!   the rest in common, and comparing that rest is comparing two pointers.
//! - A built-in struct finds its members by the positions of its fields. Any other object is a row sorted by name.
//! - Names and strings of up to 15 bytes take no allocation.
//! - What is normalized is known to be, until it is borrowed for a change.
//! - `fieldsV1` and embedded documents stay the text that they came as, and are parsed only if someone looks inside.

mod convert;
mod fields;
mod index;
mod items;
mod members;
mod open_objects;
mod serde_bridge;

pub use ecow::EcoString as Text;
pub use serde_json::Number;

pub(crate) use self::fields::Fields;
pub use self::index::Key;
pub use self::items::Items;
use self::members::Form;
pub use self::members::Members;
pub(crate) use self::members::{Normalized, same_name};
pub(crate) use self::open_objects::OpenObjects;

/// A JSON value. Indexing gives null for what is absent.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(Text),
    Array(Items),
    Object(Members),
}

/// A [`Value`] from a JSON literal, with the syntax of `serde_json::json!`. It builds the value twice, so keep it off
/// the way of every request.
#[macro_export]
macro_rules! json {
    ($($literal:tt)+) => { $crate::Value::from($crate::serde_json::json!($($literal)+)) };
}

impl Value {
    pub fn get(&self, key: impl Key) -> Option<&Value> {
        key.find(self)
    }

    pub fn get_mut(&mut self, key: impl Key) -> Option<&mut Value> {
        key.find_mut(self)
    }

    /// Follows a JSON Pointer, such as `/spec/ports/0`.
    pub fn pointer(&self, pointer: &str) -> Option<&Value> {
        pointer.split('/').skip(1).try_fold(self, |value, token| match value {
            Value::Array(items) => items.get(token.parse::<usize>().ok()?),
            _ => value.get(token.replace("~1", "/").replace("~0", "~")),
        })
    }

    /// Gives an object its `apiVersion` and `kind`. One that has them goes on sharing its members with its clones.
    pub fn set_type(&mut self, api_version: &str, kind: &str) {
        for (field, text) in [("apiVersion", api_version), ("kind", kind)] {
            if self[field] != text {
                self[field] = text.into();
            }
        }
    }

    /// Leaves null in its place.
    pub fn take(&mut self) -> Value {
        std::mem::take(self)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    pub fn is_boolean(&self) -> bool {
        matches!(self, Value::Bool(_))
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Value::Number(_))
    }

    pub fn is_string(&self) -> bool {
        matches!(self, Value::String(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Value::Array(_))
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Value::Object(_))
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_number(&self) -> Option<&Number> {
        if let Value::Number(number) = self { Some(number) } else { None }
    }

    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.as_i64()
    }

    pub fn as_u64(&self) -> Option<u64> {
        self.as_number()?.as_u64()
    }

    pub fn as_f64(&self) -> Option<f64> {
        self.as_number()?.as_f64()
    }

    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Value]> {
        if let Value::Array(items) = self { Some(items) } else { None }
    }

    /// Those of a list, and none of anything else.
    pub fn items(&self) -> &[Value] {
        self.as_array().unwrap_or_default()
    }

    pub fn as_array_mut(&mut self) -> Option<&mut Items> {
        if let Value::Array(items) = self { Some(items) } else { None }
    }

    #[inline]
    pub fn as_object(&self) -> Option<&Members> {
        if let Value::Object(members) = self { Some(members) } else { None }
    }

    /// Its members, if it holds them as a built-in struct does.
    #[inline]
    pub(crate) fn as_fields(&self) -> Option<&Fields> {
        self.as_object()?.as_fields()
    }

    pub fn as_object_mut(&mut self) -> Option<&mut Members> {
        if let Value::Object(members) = self { Some(members) } else { None }
    }

    /// The value's members, after making it an empty object if it is no object.
    pub fn make_object(&mut self) -> &mut Members {
        match self {
            Value::Object(members) => members,
            other => {
                *other = Value::Object(Members::new());
                other.make_object()
            }
        }
    }

    /// The value's items, after making it an empty list if it is no list.
    pub fn make_array(&mut self) -> &mut Items {
        match self {
            Value::Array(items) => items,
            other => {
                *other = Value::Array(Items::new());
                other.make_array()
            }
        }
    }

    /// Whether both are one container, in common since a clone. Then they are equal without a look inside.
    #[inline]
    pub fn is_shared_with(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Array(left), Value::Array(right)) => std::ptr::eq::<[Value]>(&**left, &**right),
            (Value::Object(left), Value::Object(right)) => left.is_shared_with(right),
            _ => false,
        }
    }

    /// Whether a clone of `original` is still as it was made.
    pub(crate) fn is_unchanged(&self, original: &Value) -> bool {
        if self.is_object() || self.is_array() { self.is_shared_with(original) } else { self == original }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_copies_only_the_way_to_it() {
        assert_eq!(size_of::<Value>(), 24);
        let old = json!({"spec": {"a": [1]}, "status": {"b": {"c": 1}, "d": {"e": 1}}});
        let mut new = old.clone();
        new["status"]["b"]["c"] = 2.into();
        assert_eq!(old["status"]["b"]["c"], 1);
        assert!(new["spec"].is_shared_with(&old["spec"]) && new["status"]["d"].is_shared_with(&old["status"]["d"]));
        assert_ne!(new, old);
    }
}
