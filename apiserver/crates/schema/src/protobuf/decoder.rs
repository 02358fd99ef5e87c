//! Reads a bare message into a value. Unknown fields are skipped, and a repeated message merges into the first.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::SignedDuration;
use serde_json::{Map, Value};

use super::wire::{Payload, Reader};
use crate::error::DecodeError;
use crate::normalize::{MAX_DEPTH, normalize, too_deep};
use crate::time::Precision;
use crate::types::{Struct, Type};
use crate::{duration, json, union};

/// Reads and normalizes a bare message. The result has no `apiVersion` and `kind`: the envelope holds those.
pub fn decode(body: &[u8], ty: &Type) -> Result<Value, DecodeError> {
    let mut value = Value::Null;
    read_body(&mut value, body, Place { ty, name: "", depth: 0 })?;
    normalize(&mut value, ty)?;
    Ok(value)
}

/// What is known about the value being read.
#[derive(Clone, Copy)]
struct Place<'a> {
    ty: &'a Type,
    /// The nearest field, for errors.
    name: &'a str,
    depth: usize,
}

impl<'a> Place<'a> {
    fn inner(self, ty: &'a Type) -> Self {
        Place { ty, depth: self.depth + 1, ..self }
    }
}

fn read_body(target: &mut Value, body: &[u8], place: Place<'_>) -> Result<(), DecodeError> {
    if place.depth > MAX_DEPTH {
        return Err(too_deep());
    }
    match place.ty {
        Type::Struct(definition) => read_fields(members(target), body, definition, &[], place.depth + 1),
        Type::List(_) => {
            items(target);
            read_numbered(target, body, 1, place)
        }
        ty if ty.is_union() => read_union(target, body, place),
        _ => read_leaf(body, place).map(|leaf| *target = leaf),
    }
}

/// Reads the fields of a struct, or of the struct that is inlined in it under the numbers `within`.
fn read_fields(
    target: &mut Map<String, Value>,
    body: &[u8],
    definition: &Struct,
    within: &[u32],
    depth: usize,
) -> Result<(), DecodeError> {
    let level = within.len();
    for record in Reader::new(body) {
        let (number, payload) = record?;
        let Some(field) = definition.numbered(within, number) else { continue };
        let place = Place { ty: &field.ty, name: &field.name, depth };
        if field.numbers.len() > level + 1 {
            read_fields(target, payload.bytes(place.name)?, definition, &field.numbers[..=level], depth)?;
            continue;
        }
        let slot = target.entry(&field.name).or_insert(Value::Null);
        if field.wrapped { read_wrapped(slot, payload, place) } else { read_record(slot, payload, place) }?;
    }
    Ok(())
}

/// Reads the records of one number from a message, and passes over the others.
fn read_numbered(target: &mut Value, body: &[u8], wanted: u32, place: Place<'_>) -> Result<(), DecodeError> {
    for record in Reader::new(body) {
        let (number, payload) = record?;
        if number == wanted {
            read_record(target, payload, place)?;
        }
    }
    Ok(())
}

fn read_wrapped(target: &mut Value, payload: Payload<'_>, place: Place<'_>) -> Result<(), DecodeError> {
    read_body(target, payload.bytes(place.name)?, place)
}

fn read_record(target: &mut Value, payload: Payload<'_>, place: Place<'_>) -> Result<(), DecodeError> {
    match place.ty {
        Type::List(list) => read_items(items(target), payload, place.inner(&list.element)),
        Type::Map(map) => read_entry(members(target), payload, place.inner(&map.element)),
        Type::String | Type::Bool | Type::Int32 | Type::Int64 | Type::Double | Type::Bytes => {
            read_scalar(payload, place).map(|scalar| *target = scalar)
        }
        _ => read_wrapped(target, payload, place),
    }
}

fn read_items(target: &mut Vec<Value>, payload: Payload<'_>, place: Place<'_>) -> Result<(), DecodeError> {
    if matches!(place.ty, Type::Bool | Type::Int32 | Type::Int64) {
        return payload.unpack()?.into_iter().try_for_each(|one| read_scalar(one, place).map(|item| target.push(item)));
    }
    let mut item = Value::Null;
    read_record(&mut item, payload, place)?;
    target.push(item);
    Ok(())
}

fn read_entry(target: &mut Map<String, Value>, entry: Payload<'_>, place: Place<'_>) -> Result<(), DecodeError> {
    let (mut key, mut value) = (String::new(), Value::Null);
    for record in Reader::new(entry.bytes(place.name)?) {
        match record? {
            (1, payload) => key = payload.text(place.name)?,
            (2, payload) if matches!(place.ty, Type::List(_)) => read_wrapped(&mut value, payload, place)?,
            (2, payload) => read_record(&mut value, payload, place)?,
            _ => {}
        }
    }
    target.insert(key, value);
    Ok(())
}

/// Of a union's two members, the second counts if it is there.
fn read_union(target: &mut Value, body: &[u8], place: Place<'_>) -> Result<(), DecodeError> {
    let (first, second): (&Type, &Type) = match place.ty {
        Type::SchemaOrBool => (&Type::Bool, &union::SCHEMA),
        Type::SchemaOrArray => (&union::SCHEMA, &union::SCHEMAS),
        _ => (&union::SCHEMA, &union::STRINGS),
    };
    *target = Value::Null;
    read_numbered(target, body, 2, Place { ty: second, ..place })?;
    if target.is_null() {
        if matches!(first, Type::Bool) {
            *target = false.into();
        }
        read_numbered(target, body, 1, Place { ty: first, ..place })?;
    }
    Ok(())
}

fn read_scalar(payload: Payload<'_>, Place { ty, name, .. }: Place<'_>) -> Result<Value, DecodeError> {
    Ok(match ty {
        Type::Bool => (payload.integer(name)? != 0).into(),
        Type::Int32 => (payload.integer(name)? as i32).into(),
        Type::Int64 => payload.integer(name)?.into(),
        Type::Double => serde_json::Number::from_f64(payload.double(name)?)
            .ok_or_else(|| DecodeError::new(format!("proto: field {name} is not a finite number")))?
            .into(),
        Type::Bytes => BASE64_STANDARD.encode(payload.bytes(name)?).into(),
        _ => payload.text(name)?.into(),
    })
}

/// Reads a type that is a small message here and a single value in JSON.
fn read_leaf(body: &[u8], Place { ty, name, .. }: Place<'_>) -> Result<Value, DecodeError> {
    let mut parts = [None; 3];
    for record in Reader::new(body) {
        let (number, payload) = record?;
        if let Some(part) = parts.get_mut(number as usize - 1) {
            *part = Some(payload);
        }
    }
    let integer = |part: Option<Payload<'_>>| part.map_or(Ok(0), |payload| payload.integer(name));
    let time = |precision: Precision| precision.text_of_unix(integer(parts[0])?, integer(parts[1])? as i32);
    Ok(match (ty, parts[0]) {
        (Type::Time | Type::MicroTime, _) if body.is_empty() => Value::Null,
        (Type::Time, _) => time(Precision::Seconds)?.into(),
        (Type::MicroTime, _) => time(Precision::Micros)?.into(),
        (Type::Duration, nanos) => duration::format(SignedDuration::from_nanos(integer(nanos)?)).into(),
        (Type::Quantity, text) => text.map_or(Ok("0".to_owned()), |text| text.text(name))?.into(),
        (Type::IntOrString, which) => match integer(which)? {
            0 => (integer(parts[1])? as i32).into(),
            1 => parts[2].map(|text| text.text(name)).transpose()?.unwrap_or_default().into(),
            other => return Err(DecodeError::new(format!("proto: field {name} has the unknown type {other}"))),
        },
        (_, Some(document)) if !document.bytes(name)?.is_empty() => {
            json::decode(document.bytes(name)?, &Type::Json)
                .map_err(|cause| DecodeError::new(format!("proto: field {name} does not hold JSON: {cause}")))?
                .value
        }
        _ => Value::Null,
    })
}

fn members(target: &mut Value) -> &mut Map<String, Value> {
    match target {
        Value::Object(members) => members,
        other => {
            *other = Value::Object(Map::new());
            members(other)
        }
    }
}

fn items(target: &mut Value) -> &mut Vec<Value> {
    match target {
        Value::Array(items) => items,
        other => {
            *other = Value::Array(Vec::new());
            items(other)
        }
    }
}
