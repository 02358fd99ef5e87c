//! Turns stored JSON into protobuf without building the value in between.

use std::ops::Range;

use smallvec::SmallVec;

use super::encoder::{write_field, write_fields, write_records};
use super::wire::Writer;
use crate::error::DecodeError;
use crate::json::scanner::{Scanner, Token};
use crate::json::{self, STORED_DEPTH};
use crate::scalar::decode_base64;
use crate::types::{Struct, Type};

/// The same as [`super::encode`] of [`json::read`], for text that [`json::encode`] wrote.
pub fn from_json(text: &[u8], ty: &Type) -> Result<Vec<u8>, DecodeError> {
    let (mut scanner, mut out) = (Scanner::new(text, STORED_DEPTH), Writer(Vec::with_capacity(text.len() * 2)));
    match (ty, scanner.token()?) {
        (Type::Struct(definition), Token::Object) => message(&mut out, &mut scanner, definition)?,
        _ => return Ok(super::encode(&json::read(text)?, ty)),
    }
    scanner.finish().map(|()| out.0)
}

/// Writes the fields in the order of the text, then again by number with the absent ones, and drops the first copy.
fn message(out: &mut Writer, scanner: &mut Scanner<'_>, definition: &Struct) -> Result<(), DecodeError> {
    let (start, mut written) = (out.0.len(), SmallVec::<[(usize, Range<usize>); 16]>::new());
    while let Some(key) = scanner.next_key()? {
        let sent = definition.position(&key).and_then(|at| Some((at, *definition.fields[at].numbers.last()?)));
        let Some((position, number)) = sent else {
            scanner.raw()?;
            continue;
        };
        let (field, from) = (&definition.fields[position], out.0.len());
        if field.wrapped || scanner.peek()? == b'n' {
            write_field(out, number, &json::read(scanner.raw()?)?, field);
        } else {
            records(out, scanner, number, &field.ty)?;
        }
        written.push((position, from..out.0.len()));
    }
    let end = out.0.len();
    write_fields(out, definition, &definition.wire_order, 0, &|out, number, position| match written
        .iter()
        .find(|(at, _)| *at == position)
    {
        Some((_, range)) => out.0.extend_from_within(range.clone()),
        None => write_field(out, number, &crate::Value::Null, &definition.fields[position]),
    });
    out.0.drain(start..end);
    Ok(())
}

fn records(out: &mut Writer, scanner: &mut Scanner<'_>, number: u32, ty: &Type) -> Result<(), DecodeError> {
    match (ty, scanner.peek()?) {
        (Type::String, b'"') => out.bytes(number, scanner.string()?.as_bytes()),
        (Type::Struct(definition), b'{') => {
            scanner.token()?;
            out.message(number, |out| message(out, scanner, definition))?;
        }
        (Type::List(list), b'[') => {
            scanner.token()?;
            while scanner.next_item()? {
                records(out, scanner, number, &list.element)?;
            }
        }
        // A stored map has its keys in order, as protobuf wants them.
        (Type::Map(map), b'{') if !matches!(map.element, Type::List(_)) => {
            scanner.token()?;
            while let Some(key) = scanner.next_key()? {
                out.message(number, |entry| {
                    entry.bytes(1, key.as_bytes());
                    records(entry, scanner, 2, &map.element)
                })?;
            }
        }
        (Type::Fields | Type::Raw, b'{') => {
            let text = scanner.raw()?;
            out.message(number, |out| out.bytes(1, text));
        }
        (Type::Bytes, b'"') => out.bytes(number, &decode_base64(&scanner.string()?)?),
        _ => write_records(out, number, &json::read(scanner.raw()?)?, ty),
    }
    Ok(())
}
