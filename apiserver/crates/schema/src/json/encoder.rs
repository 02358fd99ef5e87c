//! Writes JSON byte for byte as Go does.

use std::io::Write;

use serde_json::{Map, Value};
use smallvec::SmallVec;

use super::special::find_special;
use crate::types::{Struct, Type};

/// Writes a normalized value: fields in the order of their type, map keys sorted, and no line break at the end.
pub fn encode(value: &Value, ty: &Type) -> Vec<u8> {
    let mut out = Vec::with_capacity(512);
    write_value(&mut out, value, ty);
    out
}

fn write_value(out: &mut Vec<u8>, value: &Value, ty: &Type) {
    let ty = ty.selected_by(value);
    let element = ty.element().unwrap_or(&Type::Any);
    match value {
        Value::Null => out.extend_from_slice(b"null"),
        Value::Bool(true) => out.extend_from_slice(b"true"),
        Value::Bool(false) => out.extend_from_slice(b"false"),
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) => out.extend_from_slice(float_text(float).as_bytes()),
            // Writing to a Vec cannot fail.
            None => drop(write!(out, "{number}")),
        },
        Value::String(text) => write_string(out, text),
        Value::Array(items) => {
            out.push(b'[');
            for item in items {
                write_value(out, item, element);
                out.push(b',');
            }
            close(out, b']');
        }
        Value::Object(members) => {
            out.push(b'{');
            match ty.as_struct() {
                Some(definition) => write_fields(out, members, definition),
                None => members.iter().for_each(|(key, member)| write_member(out, key, member, element)),
            }
            close(out, b'}');
        }
    }
}

fn write_fields(out: &mut Vec<u8>, members: &Map<String, Value>, definition: &Struct) {
    let mut present: SmallVec<[(usize, &Value); 16]> =
        members.iter().filter_map(|(name, member)| Some((definition.position(name)?, member))).collect();
    present.sort_unstable_by_key(|(position, _)| *position);
    for &(position, member) in &present {
        let field = &definition.fields[position];
        write_member(out, &field.name, member, &field.ty);
    }
    if let Some(rest) = &definition.rest {
        let others = members.iter().filter(|(name, _)| definition.field(name).is_none());
        others.for_each(|(name, member)| write_member(out, name, member, rest));
    }
}

fn write_member(out: &mut Vec<u8>, key: &str, value: &Value, ty: &Type) {
    write_string(out, key);
    out.push(b':');
    write_value(out, value, ty);
    out.push(b',');
}

fn close(out: &mut Vec<u8>, closer: u8) {
    out.pop_if(|last| *last == b',');
    out.push(closer);
}

/// Go escapes what is special in HTML and in JavaScript too.
pub(crate) fn write_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    let mut rest = text.as_bytes();
    while let Some(at) = find_special(rest, *b"\"\\<>&\xe2") {
        out.extend_from_slice(&rest[..at]);
        let (escape, length): (&[u8], usize) = match rest[at..] {
            [b'"', ..] => (b"\\\"", 1),
            [b'\\', ..] => (b"\\\\", 1),
            [0x08, ..] => (b"\\b", 1),
            [0x0c, ..] => (b"\\f", 1),
            [b'\n', ..] => (b"\\n", 1),
            [b'\r', ..] => (b"\\r", 1),
            [b'\t', ..] => (b"\\t", 1),
            [0xe2, 0x80, 0xa8, ..] => (b"\\u2028", 3),
            [0xe2, 0x80, 0xa9, ..] => (b"\\u2029", 3),
            [0xe2, ..] => (&[0xe2], 1),
            _ => (&[b'\\', b'u', b'0', b'0', hex(rest[at] >> 4), hex(rest[at])], 1),
        };
        out.extend_from_slice(escape);
        rest = &rest[at + length..];
    }
    out.extend_from_slice(rest);
    out.push(b'"');
}

fn hex(nibble: u8) -> u8 {
    b"0123456789abcdef"[usize::from(nibble & 0xf)]
}

/// The shortest digits that read back the same, with an exponent only for the very small and the very large.
pub(crate) fn float_text(float: f64) -> String {
    match float.abs() {
        0.0 | 1e-6..1e21 => float.to_string(),
        ..1.0 => format!("{float:e}"),
        _ => format!("{float:e}").replace('e', "e+"),
    }
}

/// Lays compact JSON out with one member a line and two spaces a level.
pub fn indent(compact: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(compact.len() * 2);
    let (mut depth, mut in_string, mut escaped, mut just_opened) = (0_usize, false, false, false);
    let new_line = |out: &mut Vec<u8>, depth: usize| {
        out.push(b'\n');
        out.resize(out.len() + 2 * depth, b' ');
    };
    for &byte in compact {
        if in_string {
            in_string = escaped || byte != b'"';
            escaped = !escaped && byte == b'\\';
            out.push(byte);
            continue;
        }
        if depth > 0 && byte.is_ascii_whitespace() {
            continue;
        }
        let closes = matches!(byte, b'}' | b']');
        depth = depth.saturating_sub(closes.into());
        // An empty container stays on its line.
        if closes != just_opened {
            new_line(&mut out, depth);
        }
        out.push(byte);
        just_opened = matches!(byte, b'{' | b'[');
        match byte {
            b'{' | b'[' => depth += 1,
            b',' => new_line(&mut out, depth),
            b':' => out.push(b' '),
            b'"' => in_string = true,
            _ => {}
        }
    }
    out
}
