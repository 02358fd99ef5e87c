//! Reads a bare message into a value. Unknown fields are skipped, and a repeated message merges into the first.

use jiff::SignedDuration;

use super::numbered;
use super::wire::{Payload, Reader};
use crate::error::DecodeError;
use crate::layout::{Content, Record};
use crate::normalize::{MAX_DEPTH, normalize, settle_decoded, too_deep};
use crate::scalar::encode_base64;
use crate::time::Precision;
use crate::types::Type;
use crate::value::Fields;
use crate::{Items, Members, Text, Value, duration, json, union};

/// Reads and normalizes a bare message. The result has no `apiVersion` and `kind`: the envelope holds those.
pub fn decode(body: &[u8], ty: &Type) -> Result<Value, DecodeError> {
    let mut value = Value::Null;
    read_body(&mut value, body, &Place { ty, name: "", depth: 0 })?;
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

fn read_body(target: &mut Value, body: &[u8], place: &Place<'_>) -> Result<(), DecodeError> {
    match place.ty {
        _ if place.depth > MAX_DEPTH => Err(too_deep()),
        Type::Struct(_) => read_struct(target, body, place),
        Type::List(_) => {
            target.make_array();
            read_numbered(target, body, 1, place)
        }
        ty if ty.is_union() => read_union(target, body, place),
        _ => read_leaf(body, *place).map(|leaf| *target = leaf),
    }
}

/// A struct that is not built in has no protobuf form, and reads as empty.
fn read_struct(target: &mut Value, body: &[u8], place: &Place<'_>) -> Result<(), DecodeError> {
    let Some(definition) = place.ty.as_built_in() else {
        target.make_object();
        return Reader::new(body).try_for_each(|record| record.map(drop));
    };
    let is_repeated = target.is_object();
    let mut fields = Fields::resume(target, definition, place.depth);
    read_fields(&mut fields, body, &definition.layout.wire)?;
    // Looking at the earlier members again with each repeat would be quadratic.
    if !is_repeated && place.depth < MAX_DEPTH {
        settle_decoded(&mut fields, |ty| !matches!(ty, Type::Quantity | Type::Double));
    }
    *target = fields.into();
    Ok(())
}

/// Reads the message of a struct, or of one that is inlined in it.
fn read_fields(fields: &mut Fields, body: &[u8], records: &[Record]) -> Result<(), DecodeError> {
    let definition = fields.definition;
    for record in Reader::new(body) {
        let (number, payload) = record?;
        let position = match numbered(records, number).map(|record| &record.content) {
            None => continue,
            Some(Content::Field { position, .. }) => *position,
            Some(Content::Inlined(inner)) => {
                read_fields(fields, payload.bytes(&definition.fields[inner[0].first_position()].name)?, inner)?;
                continue;
            }
        };
        let field = &definition.fields[position];
        // Go sends the zero values that JSON leaves out.
        if payload.is_zero_of(&field.ty)
            && !field.pointer
            && !(definition.layout.always | fields.present()).has(position)
        {
            continue;
        }
        let place = &Place { ty: &field.ty, name: &field.name, depth: fields.depth + 1 };
        let read = if field.wrapped { read_wrapped } else { read_record };
        read(fields.slot(position), payload, place)?;
    }
    Ok(())
}

/// Reads the records of one number from a message, and passes over the others.
fn read_numbered(target: &mut Value, body: &[u8], wanted: u32, place: &Place<'_>) -> Result<(), DecodeError> {
    for record in Reader::new(body) {
        let (number, payload) = record?;
        if number == wanted {
            read_record(target, payload, place)?;
        }
    }
    Ok(())
}

fn read_wrapped(target: &mut Value, payload: Payload<'_>, place: &Place<'_>) -> Result<(), DecodeError> {
    read_body(target, payload.bytes(place.name)?, place)
}

fn read_record(target: &mut Value, payload: Payload<'_>, place: &Place<'_>) -> Result<(), DecodeError> {
    match place.ty {
        Type::List(list) => read_items(target.make_array(), payload, &place.inner(&list.element)),
        Type::Map(map) => read_entry(target.make_object(), payload, &place.inner(&map.element)),
        Type::String | Type::Bool | Type::Int32 | Type::Int64 | Type::Double | Type::Bytes => {
            read_scalar(payload, *place).map(|scalar| *target = scalar)
        }
        // Not through `read_wrapped`: the deepest object must fit on a worker's stack in a debug build too.
        _ => read_body(target, payload.bytes(place.name)?, place),
    }
}

fn read_items(target: &mut Items, payload: Payload<'_>, place: &Place<'_>) -> Result<(), DecodeError> {
    if matches!(place.ty, Type::Bool | Type::Int32 | Type::Int64) {
        return payload
            .unpack()?
            .into_iter()
            .try_for_each(|one| read_scalar(one, *place).map(|item| target.push(item)));
    }
    let mut item = Value::Null;
    read_record(&mut item, payload, place)?;
    target.push(item);
    Ok(())
}

fn read_entry(target: &mut Members, entry: Payload<'_>, place: &Place<'_>) -> Result<(), DecodeError> {
    let (mut key, mut value) = (Text::new(), Value::Null);
    for record in Reader::new(entry.bytes(place.name)?) {
        match record? {
            (1, payload) => key = payload.text(place.name)?.into(),
            (2, payload) if matches!(place.ty, Type::List(_)) => read_wrapped(&mut value, payload, place)?,
            (2, payload) => read_record(&mut value, payload, place)?,
            _ => {}
        }
    }
    target.insert(key, value);
    Ok(())
}

/// Of a union's two members, the second counts if it is there.
fn read_union(target: &mut Value, body: &[u8], place: &Place<'_>) -> Result<(), DecodeError> {
    let (first, second): (&Type, &Type) = match place.ty {
        Type::SchemaOrBool => (&Type::Bool, &union::SCHEMA),
        Type::SchemaOrArray => (&union::SCHEMA, &union::SCHEMAS),
        _ => (&union::SCHEMA, &union::STRINGS),
    };
    *target = Value::Null;
    read_numbered(target, body, 2, &Place { ty: second, ..*place })?;
    if target.is_null() {
        if matches!(first, Type::Bool) {
            *target = false.into();
        }
        read_numbered(target, body, 1, &Place { ty: first, ..*place })?;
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
