//! How a type divides its values into parts that can have owners of their own.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::field_set::FieldSet;
use super::step;
use crate::value::Fields;
use crate::{Field, ListType, MapType, Members, Text, Type, Value};

/// A type, with the field that holds it, whose markers count too.
#[derive(Clone, Copy)]
pub(super) struct Shape<'t> {
    pub ty: &'t Type,
    field: Option<&'t Field>,
}

#[derive(Clone, Copy)]
pub(super) enum Division<'t> {
    /// A scalar, or an atomic list or map: it is owned and replaced as one.
    Whole,
    /// An object's members. Where there is no schema, objects are divided and lists are not.
    Members,
    Items(Items<'t>),
}

/// A list whose items are told apart by some of their members, or by their values if there are no `keys`.
#[derive(Clone, Copy)]
pub(super) struct Items<'t> {
    keys: &'t [String],
    pub element: Shape<'t>,
}

impl<'t> Shape<'t> {
    pub fn of(ty: &'t Type) -> Self {
        Shape { ty, field: None }
    }

    pub fn division(self) -> Division<'t> {
        let members = |own: Option<MapType>| match self.field.and_then(|field| field.map_type).or(own) {
            Some(MapType::Atomic) => Division::Whole,
            _ => Division::Members,
        };
        match self.ty {
            Type::Struct(definition) => members(definition.map_type),
            Type::List(list) => {
                let items = |keys| Division::Items(Items { keys, element: Shape::of(&list.element) });
                let merging = |field: &&Field| field.patch_strategy.as_ref().is_some_and(|it| it.starts_with("merge"));
                match (list.list_type, self.field.filter(merging)) {
                    (Some(ListType::Map), _) => items(&list.keys),
                    (Some(ListType::Set), _) => items(&[]),
                    (None, Some(field)) => items(field.merge_key.as_slice()),
                    _ => Division::Whole,
                }
            }
            Type::Raw => Division::Whole,
            ty if matches!(ty, Type::Map(_)) || ty.is_open() => members(None),
            _ => Division::Whole,
        }
    }

    /// Whether `name` is a field of a struct, and not a key that is data.
    pub fn declares(self, name: &str) -> bool {
        self.ty.field(name).is_some()
    }

    pub fn member(self, name: &str) -> Shape<'t> {
        self.ty.field(name).map_or_else(|| self.element(), Shape::of_field)
    }

    /// The members of a value of this type, if it holds them by position.
    pub fn fields_of(self, value: &Value) -> Option<&Fields> {
        value.as_fields().filter(|fields| self.ty.as_struct().is_some_and(|definition| fields.is_of(definition)))
    }

    pub fn of_field(field: &'t Field) -> Self {
        Shape { ty: &field.ty, field: Some(field) }
    }

    pub fn element(self) -> Shape<'t> {
        Shape::of(self.ty.element().unwrap_or(&Type::Any))
    }

    fn behind(self, step: &str) -> Shape<'t> {
        step::member_name(step).map_or_else(|| self.element(), |name| self.member(name))
    }

    /// The fields that applying `value` claims. A struct is claimed only through its fields, unless it has none.
    pub fn fields(self, value: &Value) -> FieldSet {
        match (self.division(), value) {
            (Division::Members, Value::Object(members)) => (members.iter())
                .map(|(name, member)| {
                    let mut below = self.member(name).fields(member);
                    below.here |= member.as_object().is_some_and(Members::is_empty) || !self.declares(name);
                    (step::member(name), below)
                })
                .collect(),
            (Division::Items(items), Value::Array(list)) => (items.group(list).into_iter())
                .map(|(step, alike)| {
                    let mut below = if let [item] = alike[..] { items.element.fields(item) } else { FieldSet::leaf() };
                    below.here = true;
                    (step, below)
                })
                .collect(),
            _ => FieldSet::leaf(),
        }
    }

    /// `set`, and every field of a struct that leads to something in it.
    pub fn with_parents(self, mut set: FieldSet) -> FieldSet {
        set.edit_children(|step, child| {
            *child = self.behind(step).with_parents(std::mem::take(child));
            child.here |= step::member_name(step).is_some_and(|name| self.declares(name));
        });
        set
    }

    /// Turns a claim on part of an atomic value, as an earlier schema allowed, into a claim on all of it.
    pub fn coarsen(self, set: &mut FieldSet) {
        set.edit_children(|step, child| {
            if child.has_children() {
                let shape = self.behind(step);
                match (shape.division(), shape.ty) {
                    (Division::Whole, Type::Struct(_) | Type::Map(_) | Type::List(_)) => *child = FieldSet::leaf(),
                    _ => shape.coarsen(child),
                }
            }
        });
    }
}

impl Items<'_> {
    /// The step that leads to an item, or why none does. A key that is left out has its published default.
    pub fn step(self, item: &Value) -> Result<Text, String> {
        if self.keys.is_empty() {
            let problem = match (item, self.element.ty) {
                (Value::Null, _) => "associative list without keys has an element that's an explicit null",
                (_, Type::Struct(_) | Type::Map(_) | Type::List(_) | Type::Any) => return Ok(step::valued(item)),
                (Value::Object(_), _) => "associative list without keys has an element that's a map type",
                (Value::Array(_), _) => "not supported: associative list with lists as elements",
                _ => return Ok(step::valued(item)),
            };
            return Err(problem.to_owned());
        }
        let members = item.as_object().ok_or_else(|| {
            let what = if item.is_null() { "a null element" } else { "non-map elements" };
            format!("associative list with keys may not have {what}")
        })?;
        let value_of = |name: &str| members.get(name).or_else(|| self.element.ty.field(name)?.default.as_ref());
        let mut keys: SmallVec<[(&str, &Value); 2]> =
            self.keys.iter().filter_map(|name| Some((name.as_str(), value_of(name)?))).collect();
        if keys.is_empty() {
            return Err(format!(
                "associative list with keys has an element that omits all key fields {:?} \
                 (and doesn't have default values for any key fields)",
                self.keys
            ));
        }
        if keys.len() > 1 {
            keys.sort_unstable_by_key(|(name, _)| *name);
            keys.dedup_by_key(|(name, _)| *name);
        }
        Ok(step::keyed(keys.into_iter()))
    }

    /// The items by their steps. Updates can store several under one key, and items that have none are left out.
    pub fn group(self, list: &[Value]) -> BTreeMap<Text, SmallVec<[&Value; 2]>> {
        let mut groups: BTreeMap<Text, SmallVec<[&Value; 2]>> = BTreeMap::new();
        for item in list {
            if let Ok(step) = self.step(item) {
                groups.entry(step).or_default().push(item);
            }
        }
        groups
    }
}
