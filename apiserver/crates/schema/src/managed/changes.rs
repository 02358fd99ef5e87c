//! The fields in which two states of an object differ.

use serde_json::{Map, Value};

use super::field_set::FieldSet;
use super::shape::{Division, Items, Shape};
use super::step;
use crate::json::same;

#[derive(Debug, Default)]
pub(super) struct Changes {
    /// Fields that are new, or have another value.
    pub written: FieldSet,
    pub removed: FieldSet,
    /// Whether a changed list holds an item that has none of its keys, and so no path.
    pub pathless: bool,
}

impl Changes {
    pub fn between(shape: Shape, old: &Value, new: &Value) -> Changes {
        let mut changes = Changes::of(shape, Some(old), Some(new));
        changes.written.here = false;
        changes
    }

    fn of(shape: Shape, old: Option<&Value>, new: Option<&Value>) -> Changes {
        let mut changes = Changes::default();
        if old.zip(new).is_some_and(|(old, new)| same(old, new)) {
            return changes;
        }
        let division = shape.division();
        match division {
            Division::Whole => {}
            Division::Members => {
                changes.add_members(shape, old.and_then(Value::as_object), new.and_then(Value::as_object));
            }
            Division::Items(items) => changes.add_items(items, list(old), list(new)),
        }
        // A container that only gains, loses or changes parts is not itself written. Null counts as an empty one.
        let divided = |value: Option<&Value>| match (division, value) {
            (Division::Members, Some(Value::Object(members))) => Some(members.len()),
            (Division::Items(_), Some(Value::Array(items))) => Some(items.len()),
            (_, Some(Value::Null)) => Some(0),
            _ => None,
        };
        let only_inside = divided(old).zip(divided(new)).is_some_and(|(old, new)| old + new > 0);
        changes.written.here = new.is_some() && !only_inside;
        changes.removed.here = new.is_none();
        changes
    }

    fn add_members(&mut self, shape: Shape, old: Option<&Map<String, Value>>, new: Option<&Map<String, Value>>) {
        let gone = old.into_iter().flatten().filter(|(name, _)| !new.is_some_and(|new| new.contains_key(*name)));
        let kept = new.into_iter().flatten().map(|(name, new)| (name, old.and_then(|old| old.get(name)), Some(new)));
        for (name, old, new) in kept.chain(gone.map(|(name, old)| (name, Some(old), None))) {
            if old != new {
                self.attach(step::member(name), Changes::of(shape.member(name), old, new));
            }
        }
    }

    fn add_items(&mut self, items: Items, old: &[Value], new: &[Value]) {
        let (mut old, keyed) = (items.group(old), items.group(new));
        self.pathless |= keyed.values().map(Vec::len).sum::<usize>() < new.len();
        for (step, new) in keyed {
            let old = old.remove(&step).unwrap_or_default();
            self.attach(step, Changes::of_alike(items.element, &old, &new));
        }
        for (step, old) in old {
            self.attach(step, Changes::of_alike(items.element, &old, &[]));
        }
    }

    /// Compares the items that have one key. Where there are several, they are owned together, and have no parts.
    fn of_alike(shape: Shape, old: &[&Value], new: &[&Value]) -> Changes {
        if old.len() > 1 && new.len() > 1 {
            let unchanged = old.len() == new.len() && old.iter().zip(new).all(|(old, new)| same(old, new));
            let written = if unchanged { FieldSet::default() } else { FieldSet::leaf() };
            return Changes { written, ..Changes::default() };
        }
        let mut changes = match (old, new) {
            ([old], [new]) => Changes::of(shape, Some(old), Some(new)),
            ([old], _) => Changes::of(shape, Some(old), None),
            (_, [new]) => Changes::of(shape, None, Some(new)),
            _ => Changes::default(),
        };
        changes.removed.here |= old.len() > 1;
        changes.written.here |= new.len() > 1;
        changes
    }

    fn attach(&mut self, step: String, below: Changes) {
        self.pathless |= below.pathless;
        if !below.removed.is_empty() {
            self.removed.attach(step.clone(), below.removed);
        }
        self.written.attach(step, below.written);
    }
}

fn list(value: Option<&Value>) -> &[Value] {
    value.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
