//! Fields behind feature gates that are off.
//!
//! A write cannot start to use such a field: it is dropped without a word. But an object may come from a server that
//! had the gate on, through a shared etcd or a migration. A gate is open to an object that is stored with one of its
//! fields.

use coracle_schema::{Cursor, Editor};

const EACH: &str = "[].";

/// The paths of one gate's fields. `[]` stands for each item of a list or map, and `a|b` for either path:
///
/// ```text
/// containers|initContainers[].env[].valueFrom.fileKeyRef
/// ```
#[derive(Clone, Copy)]
pub(crate) struct Gate(pub &'static [&'static str]);

impl Gate {
    /// `old` is the stored object, on an update.
    pub(crate) fn is_open(self, old: Option<&Cursor<'_>>) -> bool {
        old.is_some_and(|old| self.0.iter().any(|path| has(old, path)))
    }

    /// Drops the fields, unless the gate is open.
    pub(crate) fn apply(self, object: &mut Editor<'_>, old: Option<&Cursor<'_>>) {
        if !self.is_open(old) {
            self.drop_fields(object);
        }
    }

    pub(crate) fn drop_fields(self, object: &mut Editor<'_>) {
        // Looking first leaves the object shared with its earlier states.
        for path in self.0 {
            if has(&object.view(), path) {
                remove(object, path);
            }
        }
    }
}

pub(crate) fn apply_all(gates: &[Gate], object: &mut Editor<'_>, old: Option<&Cursor<'_>>) {
    gates.iter().for_each(|gate| gate.apply(object, old));
}

fn has(object: &Cursor<'_>, path: &str) -> bool {
    let Some((collections, rest)) = path.split_once(EACH) else {
        return path.split('|').any(|field| object.get(field).exists());
    };
    collections.split('|').map(|name| object.get(name)).any(|collection| {
        collection.items().chain(collection.entries().map(|(_, value)| value)).any(|item| has(&item, rest))
    })
}

fn remove(object: &mut Editor<'_>, path: &str) {
    match path.split_once(EACH) {
        Some((collections, rest)) => {
            collections.split('|').for_each(|name| object.each(name, |item| remove(item, rest)))
        }
        None => path.split('|').for_each(|field| drop(object.remove(field))),
    }
}
