//! What a scalar means under the YAML 1.1 rules of Kubernetes: `yes` is true, `0644` is 420, and `yEs` is text.

use super::error;
use crate::Value;
use crate::error::DecodeError;
use crate::scalar::decode_base64;

pub(super) enum Scalar {
    Null,
    Bool(bool),
    /// Within the range of `i64` or `u64`.
    Integer(i128),
    Float(f64),
    String(String),
}

impl Scalar {
    pub(super) fn resolve(text: &str, tag: Option<&str>) -> Result<Scalar, DecodeError> {
        let guess = || implicit(text).unwrap_or_else(|| Scalar::String(text.to_owned()));
        match tag {
            None => Ok(guess()),
            Some("binary") => match decode_base64(text) {
                Ok(bytes) => Ok(Scalar::String(crate::json::lossy(&bytes).into_owned())),
                Err(_) => Err(error("!!binary value contains invalid base64 data")),
            },
            Some(tag @ ("null" | "bool" | "int" | "float")) => match guess() {
                Scalar::Integer(integer) if tag == "float" => Ok(Scalar::Float(integer as f64)),
                found if found.tag() == tag => Ok(found),
                found => Err(error(format!("cannot decode !!{} `{text}` as a !!{tag}", found.tag()))),
            },
            Some(_) => Ok(Scalar::String(text.to_owned())),
        }
    }

    fn tag(&self) -> &'static str {
        match self {
            Scalar::Null => "null",
            Scalar::Bool(_) => "bool",
            Scalar::Integer(_) => "int",
            Scalar::Float(_) => "float",
            Scalar::String(_) => "str",
        }
    }

    pub(super) fn into_json(self) -> Result<Value, DecodeError> {
        Ok(match self {
            Scalar::Null => Value::Null,
            Scalar::Bool(flag) => flag.into(),
            Scalar::Integer(integer) => crate::Number::from_i128(integer).into(),
            Scalar::Float(float) if float.is_finite() => float.into(),
            Scalar::Float(float) => {
                let name = if float.is_nan() { "NaN".to_owned() } else { format!("{float:+}").replace('i', "I") };
                return Err(DecodeError::new(format!("json: unsupported value: {name}")));
            }
            Scalar::String(text) => text.into(),
        })
    }

    pub(super) fn into_key(self) -> Result<String, DecodeError> {
        match self {
            Scalar::Null => Err(DecodeError::new("unsupported map key: null")),
            Scalar::Bool(flag) => Ok(flag.to_string()),
            Scalar::Integer(integer) => Ok(integer.to_string()),
            Scalar::Float(float) => Ok(float_key(float as f32)),
            Scalar::String(text) => Ok(text),
        }
    }
}

/// A float key keeps single precision, in Go's `%g` form.
fn float_key(float: f32) -> String {
    let scientific = format!("{float:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => float.to_string(),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => scientific.to_lowercase().replace("inf", ".inf").replace("nan", ".nan"),
    }
}

/// The meaning of unquoted text, unless that is the text itself.
pub(super) fn implicit(text: &str) -> Option<Scalar> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Scalar::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Scalar::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Scalar::Bool(false),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Scalar::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Scalar::Float(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => Scalar::Float(f64::NAN),
        _ => return number(text),
    })
}

fn number(text: &str) -> Option<Scalar> {
    let is_digit = |letter: char| letter.is_ascii_digit();
    // Underscores are ignored anywhere, except that after a leading point they must sit between digits.
    let well_placed = |(at, _): (usize, &str)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    if !(text.starts_with(|first| is_digit(first) || first == '+' || first == '-')
        || text.starts_with('.') && text.match_indices('_').all(well_placed))
    {
        return None;
    }
    let compact = text.replace('_', "");
    // Rust's floats also take `inf` and `nan`, which are not finite.
    let float = || compact.parse::<f64>().ok().filter(|float| float.is_finite()).map(Scalar::Float);
    integer(&compact).map(Scalar::Integer).or_else(float)
}

fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    let integer = if text.starts_with('-') { -size } else { size };
    (unsigned.len() == text.len() || i64::try_from(integer).is_ok()).then_some(integer)
}
