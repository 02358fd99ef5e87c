//! The members of a built-in struct, found by the positions of its fields. They need no names.

use smallvec::SmallVec;

use super::{Form, Members, Text, Value};
use crate::positions::Positions;
use crate::types::{Field, Struct};

/// Most structs have no more members than this, and then take one allocation.
const FEW: usize = 4;
/// The room that a struct with more gets at once.
const MANY: usize = 16;

#[derive(Clone)]
pub struct Fields {
    pub(crate) definition: &'static Struct,
    present: Positions,
    /// The members that have been borrowed for a change since they were normalized.
    pub(crate) changed: Positions,
    /// The lists and maps that were given as `[]` or `{}`, which are otherwise the same as absent ones.
    pub(crate) given_empty: Positions,
    /// The depth down to which the other members are known to keep within the limit of nesting.
    pub(crate) depth: usize,
    /// In the order of their positions.
    values: SmallVec<[Value; FEW]>,
}

impl Fields {
    pub(crate) fn new(definition: &'static Struct, depth: usize) -> Self {
        let none = Positions::NONE;
        Fields { definition, present: none, changed: none, given_empty: none, depth, values: SmallVec::new() }
    }

    /// Those of `members` that are fields of the struct.
    pub(crate) fn of(members: &Members, definition: &'static Struct, depth: usize) -> Self {
        let mut fields = Fields::new(definition, depth);
        for (name, value) in members {
            if let Some(position) = definition.position(name) {
                *fields.slot(position) = value.clone();
            }
        }
        fields.given_empty = members.given_empty().filter_map(|name| definition.position(name)).collect();
        fields
    }

    /// Takes over what a decoder has read for the same field before, if anything.
    #[inline]
    pub(crate) fn resume(earlier: &mut Value, definition: &'static Struct, depth: usize) -> Self {
        match earlier.take() {
            Value::Object(Members(Form::Fields(fields))) => std::sync::Arc::unwrap_or_clone(fields),
            _ => Fields::new(definition, depth),
        }
    }

    #[inline]
    pub(crate) fn is_of(&self, definition: &Struct) -> bool {
        std::ptr::eq(self.definition, definition)
    }

    #[inline]
    pub(crate) fn present(&self) -> Positions {
        self.present
    }

    #[inline]
    pub(crate) fn values(&self) -> &[Value] {
        &self.values
    }

    /// In the order of the type.
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, &'static Field, &Value)> {
        let fields = &self.definition.fields;
        self.present.zip(self.values()).map(move |(position, value)| (position, &fields[position], value))
    }

    #[inline]
    pub(crate) fn get(&self, position: usize) -> Option<&Value> {
        if self.present.has(position) { self.values.get(self.present.count_below(position)) } else { None }
    }

    #[inline]
    pub(super) fn member(&self, position: usize) -> Option<(&Text, &Value)> {
        Some((&self.definition.fields[position].name, self.get(position)?))
    }

    /// The place of a member, which is null if it is new.
    #[inline]
    pub(crate) fn slot(&mut self, position: usize) -> &mut Value {
        self.changed.add(position);
        let is_last = self.present.ends_before(position);
        let at = if is_last { self.values.len() } else { self.present.count_below(position) };
        if !self.present.has(position) {
            self.present.add(position);
            if self.values.len() == FEW {
                self.values.reserve_exact(self.definition.fields.len().min(MANY) - FEW);
            }
            if is_last { self.values.push(Value::Null) } else { self.values.insert(at, Value::Null) }
        }
        &mut self.values[at]
    }

    pub(crate) fn remove(&mut self, position: usize) -> Option<Value> {
        self.get(position)?;
        self.present.remove(position);
        self.changed.remove(position);
        Some(self.values.remove(self.present.count_below(position)))
    }
}

impl From<Fields> for Value {
    #[inline]
    fn from(fields: Fields) -> Value {
        Value::Object(Members(Form::Fields(fields.into())))
    }
}
