//! Fields behind feature gates.
//!
//! While its gate is off, a write cannot start to use such a field: it is dropped without a word. But an object may have
//! been written while the gate was on, here or by another server. A gate is open to an object that is stored with one
//! of its fields.

use coracle_schema::{Cursor, Editor};

use crate::{Feature, Release};

/// A gate and the paths of its fields. `[]` stands for each item of a list or map, and `a|b` for either path:
///
/// ```text
/// containers|initContainers[].env[].valueFrom.fileKeyRef
/// ```
#[derive(Clone, Copy)]
pub(crate) struct Gate(pub Feature, pub &'static [&'static str]);

impl Gate {
    /// `old` is the stored object, on an update.
    pub(crate) fn is_open(self, old: Option<&Cursor<'_>>, release: Release) -> bool {
        release.has(self.0) || old.is_some_and(|old| self.is_used_by(old))
    }

    pub(crate) fn is_used_by(self, object: &Cursor<'_>) -> bool {
        self.1.iter().any(|path| has(object, path))
    }

    /// Drops the fields, unless the gate is open.
    pub(crate) fn apply(self, object: &mut Editor<'_>, old: Option<&Cursor<'_>>, release: Release) {
        if !self.is_open(old, release) {
            self.drop_fields(object);
        }
    }

    pub(crate) fn drop_fields(self, object: &mut Editor<'_>) {
        // Looking first leaves the object shared with its earlier states.
        for path in self.1 {
            if has(&object.view(), path) {
                remove(object, path);
            }
        }
    }
}

pub(crate) fn apply_all(gates: &[Gate], object: &mut Editor<'_>, old: Option<&Cursor<'_>>, release: Release) {
    gates.iter().for_each(|gate| gate.apply(object, old, release));
}

/// Splits at the first `[].`, or at the first `|`. Every write goes through each path, and `str::split_once` takes longer
/// to set up than these take to search.
fn split<'a>(path: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let at = path.bytes().position(|byte| byte == separator.as_bytes()[0])?;
    Some((&path[..at], &path[at + separator.len()..]))
}

fn alternatives(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first;
        (first, rest) = split(rest, "|").unwrap_or((rest, ""));
        Some(first).filter(|first| !first.is_empty())
    })
}

fn has(object: &Cursor<'_>, path: &str) -> bool {
    let Some((collections, rest)) = split(path, "[].") else {
        return alternatives(path).any(|field| object.get(field).exists());
    };
    alternatives(collections).filter_map(|name| object.get(name).present()).any(|collection| {
        collection.items().any(|item| has(&item, rest)) || collection.entries().any(|(_, value)| has(&value, rest))
    })
}

fn remove(object: &mut Editor<'_>, path: &str) {
    match split(path, "[].") {
        Some((collections, rest)) => {
            alternatives(collections).for_each(|name| object.each(name, |item| remove(item, rest)))
        }
        None => alternatives(path).for_each(|field| drop(object.remove(field))),
    }
}
