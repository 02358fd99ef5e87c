//! Reads a bare message into a value. Unknown fields are skipped, and a repeated message merges into the first.

use jiff::SignedDuration;

use super::wire::{Payload, Reader};
use crate::error::DecodeError;
use crate::normalize::{MAX_DEPTH, normalize, too_deep};
use crate::scalar::encode_base64;
use crate::time::Precision;
use crate::types::{Struct, Type};
use crate::value::{OpenObject, OpenObjects};
use crate::{Items, Members, Text, Value, duration, json, union};

/// Reads and normalizes a bare message. The result has no `apiVersion` and `kind`: the envelope holds those.
pub fn decode(body: &[u8], ty: &Type) -> Result<Value, DecodeError> {
    let mut value = Value::Null;
    read_body(&mut OpenObjects::default(), &mut value, body, &Place { ty, name: "", depth: 0 })?;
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

fn read_body(open: &mut OpenObjects, target: &mut Value, body: &[u8], place: &Place<'_>) -> Result<(), DecodeError> {
    match place.ty {
        _ if place.depth > MAX_DEPTH => Err(too_deep()),
        Type::Struct(definition) => read_struct(open, target, body, definition, place.depth + 1),
        Type::List(_) => {
            target.make_array();
            read_numbered(open, target, body, 1, place)
        }
        ty if ty.is_union() => read_union(open, target, body, place),
        _ => read_leaf(body, *place).map(|leaf| *target = leaf),
    }
}

fn read_struct(
    open: &mut OpenObjects,
    target: &mut Value,
    body: &[u8],
    definition: &Struct,
    depth: usize,
) -> Result<(), DecodeError> {
    let mut object = open.open(target.take());
    read_fields(open, &mut object, body, definition, &[], depth).map(|()| *target = open.close(object).into())
}

/// Reads the fields of a struct, or of the struct that is inlined in it under the numbers `within`.
fn read_fields(
    open: &mut OpenObjects,
    object: &mut OpenObject,
    body: &[u8],
    definition: &Struct,
    within: &[u32],
    depth: usize,
) -> Result<(), DecodeError> {
    let level = within.len();
    for record in Reader::new(body) {
        let (number, payload) = record?;
        let Some(field) = definition.numbered(within, number) else { continue };
        let place = &Place { ty: &field.ty, name: &field.name, depth };
        if field.numbers.len() > level + 1 {
            read_fields(open, object, payload.bytes(place.name)?, definition, &field.numbers[..=level], depth)?;
            continue;
        }
        let (at, _) = open.place(object, field.name.clone());
        let mut value = open.value(at).take();
        let read = if field.wrapped { read_wrapped } else { read_record };
        read(open, &mut value, payload, place)?;
        *open.value(at) = value;
    }
    Ok(())
}

/// Reads the records of one number from a message, and passes over the others.
fn read_numbered(
    open: &mut OpenObjects,
    target: &mut Value,
    body: &[u8],
    wanted: u32,
    place: &Place<'_>,
) -> Result<(), DecodeError> {
    for record in Reader::new(body) {
        let (number, payload) = record?;
        if number == wanted {
            read_record(open, target, payload, place)?;
        }
    }
    Ok(())
}

fn read_wrapped(
    open: &mut OpenObjects,
    target: &mut Value,
    payload: Payload<'_>,
    place: &Place<'_>,
) -> Result<(), DecodeError> {
    read_body(open, target, payload.bytes(place.name)?, place)
}

fn read_record(
    open: &mut OpenObjects,
    target: &mut Value,
    payload: Payload<'_>,
    place: &Place<'_>,
) -> Result<(), DecodeError> {
    match place.ty {
        Type::List(list) => read_items(open, target.make_array(), payload, &place.inner(&list.element)),
        Type::Map(map) => read_entry(open, target.make_object(), payload, &place.inner(&map.element)),
        Type::String | Type::Bool | Type::Int32 | Type::Int64 | Type::Double | Type::Bytes => {
            read_scalar(payload, *place).map(|scalar| *target = scalar)
        }
        // Not through `read_wrapped`: the deepest object must fit on a worker's stack in a debug build too.
        _ => read_body(open, target, payload.bytes(place.name)?, place),
    }
}

fn read_items(
    open: &mut OpenObjects,
    target: &mut Items,
    payload: Payload<'_>,
    place: &Place<'_>,
) -> Result<(), DecodeError> {
    if matches!(place.ty, Type::Bool | Type::Int32 | Type::Int64) {
        return payload
            .unpack()?
            .into_iter()
            .try_for_each(|one| read_scalar(one, *place).map(|item| target.push(item)));
    }
    let mut item = Value::Null;
    read_record(open, &mut item, payload, place)?;
    target.push(item);
    Ok(())
}

fn read_entry(
    open: &mut OpenObjects,
    target: &mut Members,
    entry: Payload<'_>,
    place: &Place<'_>,
) -> Result<(), DecodeError> {
    let (mut key, mut value) = (Text::new(), Value::Null);
    for record in Reader::new(entry.bytes(place.name)?) {
        match record? {
            (1, payload) => key = payload.text(place.name)?.into(),
            (2, payload) if matches!(place.ty, Type::List(_)) => read_wrapped(open, &mut value, payload, place)?,
            (2, payload) => read_record(open, &mut value, payload, place)?,
            _ => {}
        }
    }
    target.insert(key, value);
    Ok(())
}

/// Of a union's two members, the second counts if it is there.
fn read_union(open: &mut OpenObjects, target: &mut Value, body: &[u8], place: &Place<'_>) -> Result<(), DecodeError> {
    let (first, second): (&Type, &Type) = match place.ty {
        Type::SchemaOrBool => (&Type::Bool, &union::SCHEMA),
        Type::SchemaOrArray => (&union::SCHEMA, &union::SCHEMAS),
        _ => (&union::SCHEMA, &union::STRINGS),
    };
    *target = Value::Null;
    read_numbered(open, target, body, 2, &Place { ty: second, ..*place })?;
    if target.is_null() {
        if matches!(first, Type::Bool) {
            *target = false.into();
        }
        read_numbered(open, target, body, 1, &Place { ty: first, ..*place })?;
    }
    Ok(())
}

fn read_scalar(payload: Payload<'_>, Place { ty, name, .. }: Place<'_>) -> Result<Value, DecodeError> {
    Ok(match ty {
        Type::Bool => (payload.integer(name)? != 0).into(),
        Type::Int32 => (payload.integer(name)? as i32).into(),
        Type::Int64 => payload.integer(name)?.into(),
        Type::Double => crate::Number::from_f64(payload.double(name)?)
            .ok_or_else(|| DecodeError::new(format!("proto: field {name} is not a finite number")))?
            .into(),
        Type::Bytes => encode_base64(payload.bytes(name)?),
        _ => payload.text(name)?.into(),
    })
}

/// Reads a type that is a small message here and a single value in JSON.
fn read_leaf(body: &[u8], Place { ty, name, depth }: Place<'_>) -> Result<Value, DecodeError> {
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
        (Type::Quantity, text) => text.map_or(Ok("0".into()), |text| text.text(name))?.into(),
        (Type::IntOrString, which) => match integer(which)? {
            0 => (integer(parts[1])? as i32).into(),
            1 => parts[2].map(|text| text.text(name)).transpose()?.unwrap_or_default().into(),
            other => return Err(DecodeError::new(format!("proto: field {name} has the unknown type {other}"))),
        },
        (_, Some(document)) if !document.bytes(name)?.is_empty() => {
            json::read_embedded(document.bytes(name)?, ty, depth)
                .map_err(|cause| DecodeError::new(format!("proto: field {name} does not hold JSON: {cause}")))?
        }
        _ => Value::Null,
    })
}
