//! Turns stored JSON into protobuf without building the value in between.

use std::ops::Range;

use smallvec::SmallVec;

use super::encoder::{write_field, write_records};
use super::wire::Writer;
use crate::error::DecodeError;
use crate::json::scanner::{Scanner, Token};
use crate::json::{self, STORED_DEPTH};
use crate::layout::{Content, Record};
use crate::positions::Positions;
use crate::types::{Field, Struct, Type};
use crate::{Value, scalar};

/// The same as [`super::encode`] of [`json::read`], for text that [`json::encode`] wrote.
pub fn from_json(text: &[u8], ty: &Type) -> Result<Vec<u8>, DecodeError> {
    let (mut scanner, mut out) =
        (Scanner::new(text, STORED_DEPTH), Writer(Vec::with_capacity(text.len() + text.len() / 2)));
    match (ty, scanner.token()?) {
        (Type::Struct(definition), Token::Object) => message(&mut out, &mut scanner, definition)?,
        _ => return Ok(super::encode(&json::read(text)?, ty)),
    }
    scanner.finish().map(|()| out.0)
}

/// Writes the fields in the order of the text, and then arranges them.
fn message(out: &mut Writer, scanner: &mut Scanner<'_>, definition: &Struct) -> Result<(), DecodeError> {
    let mut draft = Draft { written: Positions::NONE, ranges: SmallVec::new(), in_place: out.0.len(), end: 0 };
    while let Some(key) = scanner.next_key()? {
        let position = definition.position(&key).filter(|position| !draft.written.has(*position));
        let Some((position, number)) = position.and_then(|at| Some((at, *definition.fields[at].numbers.last()?)))
        else {
            scanner.raw()?;
            continue;
        };
        let (field, from) = (&definition.fields[position], out.0.len());
        if field.wrapped || scanner.peek()? == b'n' {
            write_field(out, number, &json::read(scanner.raw()?)?, field);
        } else {
            records(out, scanner, number, &field.ty)?;
        }
        if draft.written.ends_before(position) {
            draft.ranges.push(from..out.0.len());
        } else {
            draft.ranges.insert(draft.written.count_below(position), from..out.0.len());
        }
        draft.written.add(position);
    }
    draft.end = out.0.len();
    draft.arrange(out, &definition.layout.wire, &definition.fields);
    if draft.in_place < draft.end {
        out.0.drain(draft.in_place..draft.end);
    }
    Ok(())
}

/// The fields of one message, as the text had them.
struct Draft {
    written: Positions,
    /// In the order of their positions.
    ranges: SmallVec<[Range<usize>; 16]>,
    /// Up to here they are where they belong. The rest, up to `end`, is to be dropped once it has been copied.
    in_place: usize,
    end: usize,
}

impl Draft {
    /// Adds the fields that are not in place, by their numbers and with the absent ones.
    fn arrange(&mut self, out: &mut Writer, records: &[Record], fields: &[Field]) {
        for Record { number, content } in records {
            match *content {
                Content::Field { position, .. } if self.written.has(position) => {
                    let range = self.ranges[self.written.count_below(position)].clone();
                    if range.start == self.in_place && out.0.len() == self.end {
                        self.in_place = range.end;
                    } else {
                        out.0.extend_from_within(range);
                    }
                }
                Content::Field { position, is_sent_when_unset: true } => {
                    write_records(out, *number, &Value::Null, &fields[position].ty);
                }
                Content::Field { .. } => {}
                Content::Inlined(ref inner) => out.message(*number, |out| self.arrange(out, inner, fields)),
            }
        }
    }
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
            let text = scanner.stored_object()?;
            out.message(number, |out| out.bytes(1, text));
        }
        (Type::Bytes, b'"') => {
            // What is stored is canonical, and so has a known length.
            let (text, codec) = (scanner.string()?, base64_simd::STANDARD);
            let damaged = |_| DecodeError::new("illegal base64 data");
            let length = codec.decoded_length(text.as_bytes()).map_err(damaged)?;
            [u64::from(number) << 3 | 2, length as u64].into_iter().for_each(|value| out.varint(value));
            out.0.reserve(length + scanner.rest().len());
            codec.decode_append(text.as_bytes(), &mut out.0).map_err(damaged)?;
        }
        (_, b'{' | b'[') => write_records(out, number, &json::read(scanner.raw()?)?, ty),
        _ => write_records(out, number, &scalar::of_token(scanner.token()?)?, ty),
    }
    Ok(())
}
