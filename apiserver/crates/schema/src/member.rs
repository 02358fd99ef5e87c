//! Finds a member of an object. Rules do that thousands of times for one write, mostly in vain.

use std::borrow::Borrow;
use std::cmp::Ordering;

use ref_cast::RefCast;
use serde_json::{Map, Value};

/// Ordered as a `str` is. Most names differ in their first byte, and then need no call of `memcmp`.
#[derive(RefCast, PartialEq, Eq, Hash)]
#[repr(transparent)]
struct Name(str);

impl Ord for Name {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.0.as_bytes().first(), other.0.as_bytes().first()) {
            (Some(own), Some(other)) if own != other => own.cmp(other),
            _ => self.0.cmp(&other.0),
        }
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Borrow<Name> for String {
    #[inline]
    fn borrow(&self) -> &Name {
        Name::ref_cast(self)
    }
}

pub(crate) fn find<'v>(members: &'v Map<String, Value>, name: &str) -> Option<&'v Value> {
    members.get(Name::ref_cast(name))
}

/// Null if there is none.
pub(crate) fn of<'v>(value: &'v Value, name: &str) -> &'v Value {
    value.as_object().and_then(|members| find(members, name)).unwrap_or(&Value::Null)
}

/// Makes `value` an object that has the member, which is null if it is new.
pub(crate) fn made<'v>(value: &'v mut Value, name: &str) -> &'v mut Value {
    if !value.is_object() {
        *value = Value::Object(Map::new());
    }
    // Inserting would copy the name even for a member that is there.
    if value.as_object().is_some_and(|members| find(members, name).is_none()) {
        return &mut value[name];
    }
    value.as_object_mut().and_then(|members| members.get_mut(Name::ref_cast(name))).expect("it was just found")
}
