//! Kubernetes' semantic equality: by meaning, not by spelling.

use serde_json::Value;

use crate::cursor::Cursor;
use crate::normalize::zero;
use crate::quantity::Quantity;
use crate::types::Type;
use crate::{duration, json, time};

impl Cursor<'_> {
    /// Compares quantities and times by value, and takes an absent list, map or plain field for an empty one.
    /// An unset pointer differs from one to a zero value.
    pub fn same(&self, other: &Cursor<'_>) -> bool {
        let ty = if self.ty().is_open() { other.ty() } else { self.ty() };
        same(self.value(), other.value(), ty, self.is_pointer())
    }
}

fn same(left: &Value, right: &Value, ty: &Type, pointer: bool) -> bool {
    if left.is_null() && right.is_null() {
        return true;
    }
    if pointer && (left.is_null() || right.is_null()) {
        return false;
    }
    match ty {
        Type::Struct(definition) if definition.rest.is_some() => json::same(left, right),
        Type::Struct(definition) => (definition.fields.iter())
            .all(|field| same(&left[&field.name], &right[&field.name], &field.ty, field.pointer)),
        Type::List(list) => {
            let [left, right] = [left, right].map(|value| value.as_array().map_or(&[][..], Vec::as_slice));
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
