//! JSON in and out, as Kubernetes' Go codecs read and write it.

mod decoder;
mod encoder;
mod pick;
mod sameness;
pub(crate) mod scanner;
mod special;
mod stored;

use self::decoder::Decoder;
pub(crate) use self::encoder::{append, float_text, write_string};
pub use self::encoder::{compact, encode, encode_stored, indent};
pub use self::pick::Picker;
pub use self::sameness::same;
pub(crate) use self::scanner::lossy;
use self::scanner::{Scanner, Token};
use crate::error::DecodeError;
use crate::normalize::{MAX_DEPTH, normalize, normalized_as};
use crate::types::Type;
use crate::{Members, Value};

/// The margin is for lists and events around an object.
pub(crate) const STORED_DEPTH: usize = MAX_DEPTH + 8;

/// A value, and what a strict reader would hold against its text.
#[derive(Debug, Clone, PartialEq)]
pub struct Decoded {
    pub value: Value,
    /// `unknown field "spec.x"` and `duplicate field "a"`, in the order of the text. At most 100.
    pub strict_errors: Vec<String>,
}

/// Reads a client's object and normalizes it. Names are case-sensitive, and a repeated field merges into the first.
pub fn decode(text: &[u8], ty: &Type) -> Result<Decoded, DecodeError> {
    let mut decoded = Decoder::run(Scanner::new(text, MAX_DEPTH), ty)?;
    normalize(&mut decoded.value, ty)?;
    Ok(decoded)
}

/// Reads a client's JSON of any shape. Of a repeated field the last counts.
pub fn parse(text: &[u8]) -> Result<Decoded, DecodeError> {
    Decoder::run(Scanner::new(text, MAX_DEPTH), &Type::Any)
}

/// Reads JSON of any shape, and judges only its syntax.
pub fn read(text: &[u8]) -> Result<Value, DecodeError> {
    read_with(text, None)
}

/// Reads what [`encode_stored`] wrote of a normalized value. The value counts as normalized until it is changed.
pub fn read_stored(text: &[u8], ty: &Type) -> Result<Value, DecodeError> {
    read_with(text, Some(ty))
}

fn read_with(text: &[u8], ty: Option<&Type>) -> Result<Value, DecodeError> {
    let mut reader = stored::Reader { scanner: Scanner::new(text, STORED_DEPTH), open: Default::default() };
    let value = reader.read(ty, 0)?;
    reader.scanner.finish().map(|()| value)
}

/// The object that is the first member of stored JSON, if that member has this name. The rest is not looked at.
pub fn first_member<'a>(stored: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let rest = stored.strip_prefix(b"{\"")?.strip_prefix(name.as_bytes())?.strip_prefix(b"\":")?;
    rest.get(..special::object_length(Some(rest).filter(|rest| rest.starts_with(b"{"))?)?)
}

/// An embedded object, from text whose syntax and depth have been checked for a place at `depth`.
pub(crate) fn document(text: &[u8], parsed: Option<Members>, depth: usize) -> Value {
    let mut members = Members::verbatim(lossy(text).into(), parsed);
    members.set_normalized(normalized_as(&Type::Raw, depth).unwrap_or_default());
    members.into()
}

/// Reads the JSON that protobuf embeds at `depth`.
pub(crate) fn read_embedded(text: &[u8], ty: &Type, depth: usize) -> Result<Value, DecodeError> {
    let mut value = Decoder::run(Scanner::new(text, MAX_DEPTH.saturating_sub(depth)), ty)?.value;
    if let Some(members) = value.as_object_mut().filter(|members| members.text().is_some()) {
        members.set_normalized(normalized_as(ty, depth).unwrap_or_default());
    }
    Ok(value)
}

/// Finds an object's `apiVersion` and `kind`, in any case of letters. One that is missing is empty.
pub fn type_meta(text: &[u8]) -> Result<(String, String), DecodeError> {
    let (api_version, kind) = scan_type_meta(text)
        .map_err(|error| DecodeError::new(format!("couldn't get version/kind; json parse error: {error}")))?;
    if api_version.matches('/').count() > 1 {
        return Err(DecodeError::new(format!("unexpected GroupVersion string: {api_version}")));
    }
    Ok((api_version, kind))
}

fn scan_type_meta(text: &[u8]) -> Result<(String, String), DecodeError> {
    const GO_TYPE: &str = r#"value of type struct { APIVersion string "json:\"apiVersion,omitempty\""; Kind string "json:\"kind,omitempty\"" }"#;
    let mut scanner = Scanner::new(text, MAX_DEPTH);
    let mut found = [String::new(), String::new()];
    let mut mismatch = None;
    match scanner.token()? {
        Token::Object => {
            while let Some(key) = scanner.next_key()? {
                let token = scanner.token()?;
                scanner.skip(&token)?;
                let mut slots = ["apiVersion", "kind"].into_iter().zip(&mut found);
                match (slots.find(|(name, _)| name.eq_ignore_ascii_case(&key)), token) {
                    (None, _) | (_, Token::Null) => {}
                    (Some((_, slot)), Token::String(text)) => *slot = text.into_owned(),
                    (Some((name, _)), other) => {
                        mismatch.get_or_insert((other.shape_name(), format!("struct field .{name} of type string")));
                    }
                }
            }
        }
        Token::Null => {}
        other => {
            scanner.skip(&other)?;
            mismatch = Some((other.shape_name(), GO_TYPE.to_owned()));
        }
    }
    scanner.finish()?;
    match mismatch {
        Some((shape, place)) => Err(DecodeError::new(format!("json: cannot unmarshal {shape} into Go {place}"))),
        None => Ok(found.into()),
    }
}
