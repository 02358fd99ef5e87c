//! YAML in and out. Kubernetes reads YAML 1.1 by turning it into JSON, and so does this.
//!
//! The dialect is that of `sigs.k8s.io/yaml`, which a parser of YAML 1.2 reads differently in many small ways.
//!
//! ```text
//! text -> tokens -> document -> expand -> JSON
//! ```

mod as_json;
mod document;
mod expand;
mod lines;
mod plain;
mod reader;
mod scalars;
mod tags;
mod tokens;
mod writer;

use std::borrow::Cow;

use encoding_rs::UTF_8;

pub use self::lines::Lines;
pub use self::writer::encode;
use crate::error::DecodeError;
use crate::json;
use crate::types::Type;

/// The first document of a YAML stream, as JSON.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Converted {
    /// Keys are sorted, as they are after Kubernetes' conversion. Of a repeated key the last counts.
    pub json: Vec<u8>,
    /// One warning for each repeated key: `line 6: key "a" already set in map`. At most 100.
    pub strict_errors: Vec<String>,
}

impl Converted {
    /// The repeated keys as the single error that strict field validation reports.
    pub fn strict_message(&self) -> Option<String> {
        (!self.strict_errors.is_empty())
            .then(|| format!("yaml: unmarshal errors:\n  {}", self.strict_errors.join("\n  ")))
    }
}

/// Converts UTF-8 text, or UTF-16 text that starts with a byte order mark. An empty stream is `null`.
pub fn to_json(text: &[u8]) -> Result<Converted, DecodeError> {
    let text = decode_text(text)?;
    let (value, strict_errors) = expand::expand(&document::parse(&text)?)?;
    Ok(Converted { json: json::encode(&value, &Type::Any), strict_errors })
}

/// The first document as a value, and the keys that it repeats.
pub fn parse(text: &[u8]) -> Result<json::Decoded, DecodeError> {
    if let Some(value) = as_json::parse(text) {
        return Ok(json::Decoded { value, strict_errors: Vec::new() });
    }
    let Converted { json, strict_errors } = to_json(text)?;
    Ok(json::Decoded { strict_errors, ..json::parse(&json)? })
}

fn error(message: impl std::fmt::Display) -> DecodeError {
    DecodeError::new(format!("yaml: {message}"))
}

fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>, DecodeError> {
    let (text, encoding, is_damaged) = UTF_8.decode(bytes);
    if is_damaged {
        return Err(error(if encoding == UTF_8 { "invalid leading UTF-8 octet" } else { "invalid UTF-16 character" }));
    }
    if text.chars().all(is_allowed) { Ok(text) } else { Err(error("control characters are not allowed")) }
}

/// Whether a character may stand in YAML text without an escape.
fn is_allowed(letter: char) -> bool {
    matches!(letter, '\t' | '\n' | '\r' | ' '..='~' | '\u{85}' | '\u{a0}'..='\u{fffd}' | '\u{10000}'..)
}
