//! The objects and lists that a decoder is in the middle of.
//!
//! Their parts wait on two stacks, so that each container is allocated once, at its end, with the size that it needs.

use std::collections::HashMap;

use super::members::{Member, compare, same_name};
use super::{Items, Members, Text, Value};

/// Beyond this many members in no order, a repeated name is looked for by its hash.
const LONGEST_SEARCH: usize = 48;

#[derive(Default)]
pub(crate) struct OpenObjects {
    members: Vec<Member>,
    items: Vec<Value>,
}

pub(crate) struct OpenObject {
    start: usize,
    is_sorted: bool,
    places: Option<HashMap<Text, usize>>,
}

pub(crate) struct OpenList {
    start: usize,
}

impl OpenObjects {
    /// Begins with the members of `earlier`, if that is an object.
    pub(crate) fn open(&mut self, earlier: Value) -> OpenObject {
        let start = self.members.len();
        if let Value::Object(members) = earlier {
            self.members.extend(members);
        }
        OpenObject { start, is_sorted: true, places: None }
    }

    /// The place of a member, which is null if it is new, and whether it was there. The object must be the innermost.
    pub(crate) fn place(&mut self, object: &mut OpenObject, name: Text) -> (usize, bool) {
        let row = &self.members[object.start..];
        if !object.is_sorted || row.last().is_some_and(|(last, _)| compare(last, &name).is_ge()) {
            let found = if row.len() > LONGEST_SEARCH {
                let all = || row.iter().enumerate().map(|(at, (name, _))| (name.clone(), at)).collect();
                Some(*object.places.get_or_insert_with(all).entry(name.clone()).or_insert(row.len()))
            } else {
                row.iter().rposition(|(own, _)| same_name(own, &name))
            };
            if let Some(at) = found.filter(|at| *at < row.len()) {
                return (object.start + at, true);
            }
            object.is_sorted = false;
        }
        self.members.push((name, Value::Null));
        (self.members.len() - 1, false)
    }

    #[inline]
    pub(crate) fn value(&mut self, place: usize) -> &mut Value {
        &mut self.members[place].1
    }

    pub(crate) fn close(&mut self, object: OpenObject) -> Members {
        drop(object.places);
        if !object.is_sorted {
            self.members[object.start..].sort_unstable_by(|left, right| compare(&left.0, &right.0));
        }
        Members::of_sorted(self.members.drain(object.start..).collect())
    }

    pub(crate) fn open_list(&self) -> OpenList {
        OpenList { start: self.items.len() }
    }

    /// Adds to the innermost list.
    pub(crate) fn push(&mut self, item: Value) {
        self.items.push(item);
    }

    pub(crate) fn close_list(&mut self, list: OpenList) -> Items {
        self.items.drain(list.start..).collect()
    }
}
