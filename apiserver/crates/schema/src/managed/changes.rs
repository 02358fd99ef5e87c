//! The fields in which two states of an object differ.

use super::field_set::{Children, FieldSet};
use super::shape::{Division, Items, Shape};
use super::step;
use crate::json::same;
use crate::{Members, Struct, Text, Value};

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
        let (old, new) = match (old, new) {
            (Some(old), Some(new)) if !same(old, new) => (old, new),
            (None, Some(new)) => {
                let mut pathless = false;
                return Changes { written: all_of(shape, new, &mut pathless), pathless, ..Changes::default() };
            }
            (Some(old), None) => return Changes { removed: all_of(shape, old, &mut false), ..Changes::default() },
            _ => return Changes::default(),
        };
        let division = shape.division();
        let mut changes = match division {
            Division::Whole => Changes::default(),
            Division::Members => Changes::of_members(shape, old, new),
            Division::Items(items) => Changes::of_items(items, old.items(), new.items()),
        };
        // A container that only gains, loses or changes parts is not itself written. Null counts as an empty one.
        let divided = |value: &Value| match (division, value) {
            (Division::Members, Value::Object(members)) => Some(members.len()),
            (Division::Items(_), Value::Array(items)) => Some(items.len()),
            (_, Value::Null) => Some(0),
            _ => None,
        };
        changes.written.here = divided(old).zip(divided(new)).is_none_or(|(old, new)| old + new == 0);
        changes
    }

    fn of_members(shape: Shape, old: &Value, new: &Value) -> Changes {
        let mut parts = Parts::default();
        if let Some((old, new)) = shape.fields_of(old).zip(shape.fields_of(new)) {
            let Struct { fields, layout, .. } = new.definition;
            for position in layout.by_name(old.present() | new.present()) {
                let below = Changes::of(Shape::of_field(&fields[position]), old.get(position), new.get(position));
                parts.attach(|| layout.steps[position].clone(), below);
            }
            return parts.into();
        }
        let none = Members::new();
        for (name, old, new) in old.as_object().unwrap_or(&none).paired(new.as_object().unwrap_or(&none)) {
            parts.attach(|| step::member(name), Changes::of(shape.member(name), old, new));
        }
        parts.into()
    }

    fn of_items(items: Items, old: &[Value], new: &[Value]) -> Changes {
        let (mut old, keyed) = (items.group(old), items.group(new));
        let mut parts =
            Parts { pathless: keyed.values().map(|alike| alike.len()).sum::<usize>() < new.len(), ..Parts::default() };
        for (step, new) in keyed {
            let old = old.remove(&step).unwrap_or_default();
            parts.attach(|| step, Changes::of_alike(items.element, &old, &new));
        }
        for (step, old) in old {
            parts.attach(|| step, Changes::of_alike(items.element, &old, &[]));
        }
        parts.into()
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
}

/// The path of a value that comes or goes, and those of all its parts.
fn all_of(shape: Shape, value: &Value, pathless: &mut bool) -> FieldSet {
    if !value.is_object() && !value.is_array() {
        return FieldSet::leaf();
    }
    let mut parts = Vec::new();
    match (shape.division(), value, shape.fields_of(value)) {
        (Division::Members, _, Some(members)) => {
            let Struct { fields, layout, .. } = members.definition;
            parts.reserve_exact(members.values().len());
            for position in layout.by_name(members.present()) {
                let (shape, member) = (Shape::of_field(&fields[position]), members.get(position).unwrap_or_default());
                parts.push((layout.steps[position].clone(), all_of(shape, member, pathless)));
            }
        }
        (Division::Members, Value::Object(members), _) => {
            parts.reserve_exact(members.len());
            parts.extend(
                members.iter().map(|(name, it)| (step::member(name), all_of(shape.member(name), it, pathless))),
            );
        }
        (Division::Items(items), Value::Array(list), _) => {
            let groups = items.group(list);
            *pathless |= groups.values().map(|alike| alike.len()).sum::<usize>() < list.len();
            parts.reserve_exact(groups.len());
            parts.extend(groups.into_iter().map(|(step, alike)| match alike[..] {
                [item] => (step, all_of(items.element, item, pathless)),
                _ => (step, FieldSet::leaf()),
            }));
        }
        _ => {}
    }
    FieldSet::whole(parts)
}

/// The changes inside one container, by their first step.
#[derive(Default)]
struct Parts {
    written: Children,
    removed: Children,
    pathless: bool,
}

impl Parts {
    fn attach(&mut self, step: impl FnOnce() -> Text, below: Changes) {
        self.pathless |= below.pathless;
        if below.written.is_empty() && below.removed.is_empty() {
            return;
        }
        let step = step();
        if !below.removed.is_empty() {
            self.removed.push((step.clone(), below.removed));
        }
        self.written.push((step, below.written));
    }
}

impl From<Parts> for Changes {
    fn from(parts: Parts) -> Changes {
        Changes { written: FieldSet::of(parts.written), removed: FieldSet::of(parts.removed), pathless: parts.pathless }
    }
}
