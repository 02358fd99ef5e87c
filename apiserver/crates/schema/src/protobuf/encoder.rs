//! Writes a value as the bytes that Go's generated code gives: fields by number, and zero values too.

use super::wire::Writer;
use crate::layout::{Content, Record};
use crate::scalar::decode_base64;
use crate::time::Precision;
use crate::types::{Field, Type};
use crate::{Value, duration, json};

/// Writes the bare message of a normalized struct. `apiVersion` and `kind` are no part of it.
pub fn encode(value: &Value, ty: &Type) -> Vec<u8> {
    let mut out = Writer(Vec::with_capacity(512));
    write_body(&mut out, value, ty);
    out.0
}

fn write_fields(out: &mut Writer, records: &[Record], value: &Value, fields: &[Field]) {
    for Record { number, content } in records {
        match content {
            Content::Field { position, .. } => {
                write_field(out, *number, &value[&fields[*position].name], &fields[*position]);
            }
            Content::Inlined(inner) => out.message(*number, |out| write_fields(out, inner, value, fields)),
        }
    }
}

pub(super) fn write_field(out: &mut Writer, number: u32, value: &Value, field: &Field) {
    match value {
        Value::Null if field.pointer || field.wrapped => {}
        _ if field.wrapped => out.message(number, |out| write_body(out, value, &field.ty)),
        _ => write_records(out, number, value, &field.ty),
    }
}

pub(super) fn write_records(out: &mut Writer, number: u32, value: &Value, ty: &Type) {
    match ty {
        Type::String => out.bytes(number, value.as_str().unwrap_or_default().as_bytes()),
        Type::Bool => out.integer(number, value.as_bool().unwrap_or_default().into()),
        Type::Int32 | Type::Int64 => out.integer(number, value.as_i64().unwrap_or_default()),
        Type::Double => out.double(number, value.as_f64().unwrap_or_default()),
        Type::Bytes => {
            if let Some(Ok(bytes)) = value.as_str().map(decode_base64) {
                out.bytes(number, &bytes);
            }
        }
        Type::List(list) => {
            for item in value.as_array().into_iter().flatten() {
                write_records(out, number, item, &list.element);
            }
        }
        Type::Map(map) => {
            for (key, member) in value.as_object().into_iter().flatten() {
                out.message(number, |entry| {
                    entry.bytes(1, key.as_bytes());
                    match map.element {
                        Type::List(_) => entry.message(2, |wrapper| write_body(wrapper, member, &map.element)),
                        _ => write_records(entry, 2, member, &map.element),
                    }
                });
            }
        }
        _ => out.message(number, |out| write_body(out, value, ty)),
    }
}

/// Writes what is inside the message that stands for a value.
fn write_body(out: &mut Writer, value: &Value, ty: &Type) {
    let text = value.as_str().unwrap_or_default();
    match ty {
        Type::Struct(definition) => write_fields(out, &definition.layout.wire, value, &definition.fields),
        Type::Time | Type::MicroTime => {
            if let Some((seconds, nanos)) = Precision::Seconds.to_unix(text) {
                out.integer(1, seconds);
                out.integer(2, nanos.into());
            }
        }
        Type::Duration => out.integer(1, duration::parse(text).map_or(0, |duration| duration.as_nanos() as i64)),
        Type::Quantity => out.bytes(1, value.as_str().unwrap_or("0").as_bytes()),
        Type::IntOrString => {
            out.integer(1, value.is_string().into());
            out.integer(2, value.as_i64().unwrap_or_default());
            out.bytes(3, text.as_bytes());
        }
        Type::SchemaOrBool => {
            out.integer(1, (value != false).into());
            if value.is_object() {
                write_records(out, 2, value, ty.selected_by(value));
            }
        }
        _ if value.is_null() => {}
        Type::SchemaOrArray | Type::SchemaOrStrings if value.is_object() || value.is_array() => {
            write_records(out, if value.is_object() { 1 } else { 2 }, value, ty.selected_by(value));
        }
        Type::Raw | Type::Fields | Type::Json => match value.as_object().and_then(crate::Members::text) {
            Some(text) if !matches!(ty, Type::Json) => out.bytes(1, text.as_bytes()),
            _ => out.bytes(1, &json::encode(value, &Type::Any)),
        },
        Type::List(_) => write_records(out, 1, value, ty),
        _ => {}
    }
}
