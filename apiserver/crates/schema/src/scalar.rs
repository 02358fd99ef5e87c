//! Checks the values that have no fields, and gives each its one stored form.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use crate::error::{DecodeError, Fault, go_name};
use crate::json::scanner::Token;
use crate::quantity::Quantity;
use crate::time::Precision;
use crate::types::Type;
use crate::{Value, duration};

/// Go accepts stray bits in the last letter.
const LENIENT_BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

/// Normalizes a value other than null. A value whose shape is wrong for the type is a fault, whatever the type.
pub(crate) fn normalize(value: &mut Value, ty: &Type) -> Result<(), Fault> {
    *value = match (ty, &*value) {
        (Type::String | Type::IntOrString, Value::String(_)) | (Type::Bool, Value::Bool(_)) => return Ok(()),
        (Type::Int32 | Type::IntOrString | Type::Int64, Value::Number(number)) => match number.as_i64() {
            Some(integer) if fits(integer, ty) => return Ok(()),
            _ => return Err(Fault::mismatch(format!("number {number}"), go_name(ty))),
        },
        (Type::Double, Value::Number(number)) => double(number.as_f64().unwrap_or_default()),
        (Type::Bytes, Value::String(text)) if is_canonical_base64(text) => return Ok(()),
        (Type::Bytes, Value::String(text)) => encode_base64(&decode_base64(text)?),
        (Type::Bytes, Value::Array(items)) => {
            encode_base64(&items.iter().map(byte).collect::<Result<Vec<u8>, Fault>>()?)
        }
        (Type::Time, Value::String(text)) if Precision::Seconds.is_canonical(text) => return Ok(()),
        (Type::MicroTime, Value::String(text)) if Precision::Micros.is_canonical(text) => return Ok(()),
        (Type::Time, Value::String(text)) => Precision::Seconds.canonical(text)?.into(),
        (Type::MicroTime, Value::String(text)) => Precision::Micros.canonical(text)?.into(),
        (Type::Duration, Value::String(text)) => duration::format(duration::parse(text)?).into(),
        (Type::Quantity, Value::String(text)) => {
            quantity(text.trim_matches(|c: char| c.is_whitespace() && !c.is_control()))?
        }
        (Type::Quantity, Value::Number(number)) if number.is_f64() => {
            quantity(&crate::json::float_text(number.as_f64().unwrap_or_default()))?
        }
        (Type::Quantity, other) => quantity(&other.to_string())?,
        (_, other) => return Err(Fault::mismatch(shape_name(other), go_name(ty))),
    };
    Ok(())
}

/// Reads a JSON number from its text, which says more than its value: `1e3` is a quantity but no integer.
pub(crate) fn number(literal: &str, ty: &Type) -> Result<Value, Fault> {
    let refused = |wanted: &Type| Fault::mismatch(format!("number {literal}"), go_name(wanted));
    let float = || literal.parse::<f64>().ok().filter(|float| float.is_finite()).ok_or_else(|| refused(&Type::Double));
    match ty {
        Type::Int32 | Type::IntOrString | Type::Int64 => {
            literal.parse().ok().filter(|integer| fits(*integer, ty)).map(Value::from).ok_or_else(|| refused(ty))
        }
        Type::Double => float().map(double),
        Type::Quantity => quantity(literal),
        _ if ty.is_open() => literal.parse::<i64>().map(Value::from).or_else(|_| match literal.parse::<u64>() {
            Ok(large) if !matches!(ty, Type::Any) => Ok(large.into()),
            _ => float().map(Value::from),
        }),
        _ => Err(Fault::mismatch("number", go_name(ty))),
    }
}

/// The value of a token that opens no container, with no type to judge it by.
#[inline]
pub(crate) fn of_token(token: Token<'_>) -> Result<Value, DecodeError> {
    Ok(match token {
        Token::Bool(flag) => flag.into(),
        Token::String(text) => text.into(),
        Token::Number(literal) => number(literal, &Type::Json)?,
        Token::Null | Token::Array | Token::Object => Value::Null,
    })
}

fn fits(integer: i64, ty: &Type) -> bool {
    matches!(ty, Type::Int64) || i32::try_from(integer).is_ok()
}

/// A whole float is written without a point, so it is held as the integer that it reads back as.
fn double(float: f64) -> Value {
    if float.fract() == 0.0 && float.abs() < 2_f64.powi(53) { (float as i64).into() } else { float.into() }
}

fn quantity(text: &str) -> Result<Value, Fault> {
    Ok(text.parse::<Quantity>()?.to_text().into())
}

fn byte(item: &Value) -> Result<u8, Fault> {
    match item {
        Value::Null => Ok(0),
        Value::Number(number) => (number.as_u64().and_then(|number| u8::try_from(number).ok()))
            .ok_or_else(|| Fault::mismatch(format!("number {number}"), "uint8")),
        other => Err(Fault::mismatch(shape_name(other), "uint8")),
    }
}

pub(crate) fn shape_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn is_base64_letter(letter: u8) -> bool {
    letter.is_ascii_alphanumeric() | (letter == b'+') | (letter == b'/')
}

/// Spares large secrets a decoding and an encoding on every write.
fn is_canonical_base64(text: &str) -> bool {
    base64_simd::STANDARD.check(text.as_bytes()).is_ok()
}

pub(crate) fn encode_base64(bytes: &[u8]) -> Value {
    // A text cannot take over a string's buffer, and a second buffer for all of a large value costs more than encoding it.
    let (mut text, mut piece) = (crate::Text::with_capacity(bytes.len().div_ceil(3) * 4), String::new());
    for part in bytes.chunks(3 << 10) {
        piece.clear();
        base64_simd::STANDARD.encode_append(part, &mut piece);
        text.push_str(&piece);
    }
    Value::String(text)
}

/// Decodes padded base64 that may be broken into lines.
pub(crate) fn decode_base64(text: &str) -> Result<Vec<u8>, DecodeError> {
    if let Ok(bytes) = base64_simd::STANDARD.decode_to_vec(text) {
        return Ok(bytes);
    }
    let letters = || text.bytes().enumerate().filter(|(_, letter)| !matches!(letter, b'\r' | b'\n'));
    LENIENT_BASE64.decode(letters().map(|(_, letter)| letter).collect::<Vec<u8>>()).map_err(|_| {
        let valid = letters().take_while(|(_, letter)| is_base64_letter(*letter)).count();
        let mut rest = letters().skip(valid);
        let offset = match (valid % 4, rest.next(), rest.next(), rest.next()) {
            (begun, None, ..) => text.len() - begun,
            (2, Some((_, b'=')), None, _) => text.len(),
            (2, Some((_, b'=')), Some((_, b'=')), Some((at, _))) | (3, Some((_, b'=')), Some((at, _)), _) => at,
            (2, Some((_, b'=')), Some((at, _)), _) => at - 1,
            (_, Some((at, _)), ..) => at,
        };
        DecodeError::new(format!("illegal base64 data at input byte {offset}"))
    })
}
