//! Protobuf without a schema, so that the suite shares no table with the server under test.
//!
//! A message is an object keyed by field number, and a field that repeats is an array. On the wire a string and a
//! message look alike: bytes without control characters are read as a string, and others as a message where they parse.

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

/// What Kubernetes puts before its envelope.
pub const MAGIC: &[u8] = b"k8s\0";
const MAX_DEPTH: usize = 32;

pub fn encode(message: &Value) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for (key, field) in message.as_object().context("a protobuf message is an object")? {
        let number: u32 = key.parse().with_context(|| format!("{key:?} is not a field number"))?;
        let tag = u64::from(number) << 3;
        for value in field.as_array().map_or(std::slice::from_ref(field), Vec::as_slice) {
            let payload = match value {
                Value::String(text) => text.clone().into_bytes(),
                Value::Object(_) => encode(value)?,
                _ => {
                    let Some(integer) = value.as_u64() else { bail!("{value} has no protobuf form") };
                    put_varint(&mut bytes, tag);
                    put_varint(&mut bytes, integer);
                    continue;
                }
            };
            put_varint(&mut bytes, tag | 2);
            put_varint(&mut bytes, payload.len() as u64);
            bytes.extend(payload);
        }
    }
    Ok(bytes)
}

fn put_varint(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

pub fn decode(bytes: &[u8]) -> Option<Value> {
    message(bytes, 0)
}

fn message(mut bytes: &[u8], depth: usize) -> Option<Value> {
    let mut fields = Map::new();
    while !bytes.is_empty() {
        let tag = varint(&mut bytes).filter(|tag| tag >> 3 != 0)?;
        let value = match tag & 7 {
            0 => varint(&mut bytes)?.into(),
            1 => u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?).into(),
            2 => {
                let length = usize::try_from(varint(&mut bytes)?).ok()?;
                payload(bytes.split_off(..length)?, depth)
            }
            5 => u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?).into(),
            _ => return None,
        };
        match fields.entry((tag >> 3).to_string()).or_insert(Value::Null) {
            slot @ Value::Null => *slot = value,
            Value::Array(items) => items.push(value),
            slot => *slot = Value::Array(vec![slot.take(), value]),
        }
    }
    Some(fields.into())
}

fn payload(bytes: &[u8], depth: usize) -> Value {
    let is_binary = depth < MAX_DEPTH && bytes.iter().any(u8::is_ascii_control);
    let nested = is_binary.then(|| message(bytes.strip_prefix(MAGIC).unwrap_or(bytes), depth + 1)).flatten();
    nested.unwrap_or_else(|| String::from_utf8_lossy(bytes).into())
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_have_their_wire_form() {
        let message = serde_json::json!({"1": 300, "2": {"1": ["a", "b"]}});
        let wire = b"\x08\xac\x02\x12\x06\x0a\x01a\x0a\x01b";
        assert_eq!(encode(&message).unwrap(), wire);
        assert_eq!(decode(wire), Some(message));
        assert_eq!(decode(&wire[..10]), None);
    }
}
