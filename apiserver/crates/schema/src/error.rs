//! Why input could not be read, in the words that clients know from Go servers.

use std::fmt::Write;

use crate::types::{Field, Struct, Type};

/// Input that is malformed, or that does not fit its type.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct DecodeError(String);

impl DecodeError {
    pub fn new(message: impl Into<String>) -> Self {
        DecodeError(message.into())
    }
}

/// A value that its type refuses, before the place of the value is known.
#[derive(Debug)]
pub(crate) enum Fault {
    Mismatch(Box<Mismatch>),
    Content(DecodeError),
}

#[derive(Debug)]
pub(crate) struct Mismatch {
    found: String,
    wanted: String,
    owner: String,
    /// Field names from the root on. Go leaves out indexes and map keys.
    fields: String,
}

impl Fault {
    pub(crate) fn mismatch(found: impl Into<String>, wanted: impl Into<String>) -> Fault {
        let (found, wanted) = (found.into(), wanted.into());
        Fault::Mismatch(Box::new(Mismatch { found, wanted, owner: String::new(), fields: String::new() }))
    }

    /// Adds one enclosing field. Called from the innermost outwards.
    pub(crate) fn within(mut self, owner: &Struct, field: &str) -> Fault {
        if let Fault::Mismatch(mismatch) = &mut self {
            if mismatch.fields.is_empty() {
                (mismatch.owner, mismatch.fields) = (owner.short_name().to_owned(), field.to_owned());
                if let Some(name) = owner.field(field).and_then(|field| declared_name(field, &mismatch.wanted)) {
                    mismatch.wanted = name.to_owned();
                }
            } else {
                mismatch.fields = format!("{field}.{}", mismatch.fields);
            }
        }
        self
    }
}

impl From<DecodeError> for Fault {
    fn from(error: DecodeError) -> Fault {
        Fault::Content(error)
    }
}

impl From<Fault> for DecodeError {
    fn from(fault: Fault) -> DecodeError {
        let Mismatch { found, wanted, owner, fields } = match fault {
            Fault::Mismatch(mismatch) => *mismatch,
            Fault::Content(error) => return error,
        };
        let place = if fields.is_empty() { "value".to_owned() } else { format!("struct field {owner}.{fields}") };
        DecodeError(format!("json: cannot unmarshal {found} into Go {place} of type {wanted}"))
    }
}

/// The name that Go's source gives to the field's type, or to that of its elements, whichever is `wanted`.
fn declared_name<'a>(field: &'a Field, wanted: &str) -> Option<&'a str> {
    let name = field.go_name.as_deref()?;
    if wanted == go_name(&field.ty) {
        return Some(name);
    }
    let (_, element) = name.split_once(']')?;
    (wanted == go_name(field.ty.element()?)).then_some(element)
}

/// How Go spells the type that a value is read into.
pub(crate) fn go_name(ty: &Type) -> String {
    match ty {
        Type::String | Type::Time | Type::MicroTime | Type::Duration => "string".to_owned(),
        Type::Bool => "bool".to_owned(),
        Type::Int32 | Type::IntOrString => "int32".to_owned(),
        Type::Int64 => "int64".to_owned(),
        Type::Double => "float64".to_owned(),
        Type::Bytes => "[]uint8".to_owned(),
        Type::Quantity => "resource.Quantity".to_owned(),
        Type::Raw => "runtime.RawExtension".to_owned(),
        Type::Json => "v1.JSON".to_owned(),
        Type::List(list) => format!("[]{}", go_name(&list.element)),
        Type::Map(map) => format!("map[string]{}", go_name(&map.element)),
        Type::Struct(definition) => {
            let package = definition.name.rsplit('.').nth(1).unwrap_or_default();
            format!("{package}.{}", definition.short_name())
        }
        _ => "interface {}".to_owned(),
    }
}

/// Quotes text as Go's `%q` does, so that control characters never reach a header or a terminal.
pub(crate) fn quote(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    for letter in text.chars() {
        let code = u32::from(letter);
        let invisible = letter.is_control()
            || (letter.is_whitespace() && letter != ' ')
            || matches!(code, 0xad | 0x200b..=0x200f | 0x202a..=0x202e | 0x2060..=0x206f | 0xe000..=0xf8ff | 0xfeff);
        // Writing to a String cannot fail.
        let _ = match letter {
            '"' | '\\' => write!(out, "\\{letter}"),
            '\x07'..='\r' => write!(out, "\\{}", char::from(b"abtnvfr"[code as usize - 7])),
            _ if invisible && code < 0x80 => write!(out, "\\x{code:02x}"),
            _ if invisible => write!(out, "\\u{code:04x}"),
            _ => out.write_char(letter),
        };
    }
    out.push('"');
    out
}

/// Quotes text as Go's errors about times and durations do: by bytes, all in ASCII.
pub(crate) fn quote_bytes(text: &str) -> String {
    let escaped = text.bytes().map(|byte| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
