//! Kubernetes' semantic equality: by meaning, not by spelling.

use crate::cursor::Cursor;
use crate::normalize::zero;
use crate::quantity::Quantity;
use crate::types::Type;
use crate::{Members, Value, duration, json, time};

impl Cursor<'_> {
    /// Compares quantities and times by value, and takes an absent list, map or plain field for an empty one.
    /// An unset pointer differs from one to a zero value.
    pub fn same(&self, other: &Cursor<'_>) -> bool {
        let ty = if self.ty().is_open() { other.ty() } else { self.ty() };
        same(self.value(), other.value(), ty, self.is_pointer())
    }

    /// Whether a field of the struct is the [`Self::same`] as in a stored one, where `[]` or `{}` in place of nothing is
    /// a change too.
    #[track_caller]
    pub fn has_identical(&self, field: &str, stored: &Cursor<'_>) -> bool {
        let own = self.get(field);
        own.same(&stored.get(field)) && !self.was_given_empty(field) && !own.holds_given_empty()
    }
}

fn same(left: &Value, right: &Value, ty: &Type, pointer: bool) -> bool {
    if (left.is_null() && right.is_null()) || left.is_shared_with(right) {
        return true;
    }
    if pointer && (left.is_null() || right.is_null()) {
        return false;
    }
    match ty {
        Type::Struct(definition) if definition.rest.is_some() => json::same(left, right),
        Type::Struct(definition) => {
            if let Some((left, right)) = left.as_fields().zip(right.as_fields())
                && left.is_of(definition)
                && right.is_of(definition)
            {
                return (left.present() | right.present()).all(|position| {
                    let [left, right] = [left, right].map(|fields| fields.get(position).unwrap_or_default());
                    same(left, right, &definition.fields[position].ty, definition.fields[position].pointer)
                });
            }
            let none = Members::new();
            let [left, right] = [left, right].map(|value| value.as_object().unwrap_or(&none));
            left.paired(right).all(|(name, left, right)| {
                let (left, right) = (left.unwrap_or_default(), right.unwrap_or_default());
                definition.field(name).is_none_or(|field| same(left, right, &field.ty, field.pointer))
            })
        }
        // Two embedded documents that both kept their text are compared by that, and these differ.
        Type::Raw if [left, right].iter().all(|value| value.as_object().is_some_and(|it| it.text().is_some())) => false,
        Type::List(list) => {
            let [left, right] = [left, right].map(|value| value.items());
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| same(a, b, &list.element, false))
        }
        Type::Map(map) => {
            let [left, right] = [left, right].map(|value| value.as_object().into_iter().flatten());
            left.clone().count() == right.clone().count()
                && left.zip(right).all(|(a, b)| a.0 == b.0 && same(a.1, b.1, &map.element, false))
        }
        _ if json::same(left, right) => true,
        Type::Quantity => both(left, right, |value| if value.is_null() { Some(0.into()) } else { quantity(value) }),
        Type::Time | Type::MicroTime => both(left, right, |value| time::parse(value.as_str()?).ok()),
        Type::Duration => both(left, right, |value| duration::parse(value.as_str().unwrap_or("0")).ok()),
        Type::Double => left.as_f64().unwrap_or_default() == right.as_f64().unwrap_or_default(),
        Type::Bytes => left.as_str().unwrap_or_default() == right.as_str().unwrap_or_default(),
        _ => (left.is_null() && *right == zero(ty)) || (right.is_null() && *left == zero(ty)),
    }
}

fn both<T: PartialEq>(left: &Value, right: &Value, read: impl Fn(&Value) -> Option<T>) -> bool {
    read(left).is_some_and(|left| Some(left) == read(right))
}

pub(crate) fn quantity(value: &Value) -> Option<Quantity> {
    match value {
        Value::String(text) => text.parse().ok(),
        Value::Number(number) => number.to_string().parse().ok(),
        _ => None,
    }
}
