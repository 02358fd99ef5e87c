//! Conversions between types.

use super::super::meter::Meter;
use super::super::value::{Outcome, Value};
use super::super::{Error, failed};
use super::time::{self, Time};

const TWO_TO_63: f64 = 9_223_372_036_854_775_808.0;

pub(super) fn call<'a>(name: &str, operands: &[Value<'a>], meter: &mut Meter) -> Outcome<'a> {
    use Value::{Bool, Bytes, Double, Duration, Int, Str, Uint};
    let [value] = operands else { return Err(Error::NoOverload) };
    if ["int", "uint", "double", "duration"].contains(&name) || matches!(value, Bytes(_)) {
        meter.bytes(value.size())?;
    }
    let unreadable = |target: &str| failed(format_args!("type conversion error from 'string' to '{target}'"));
    Ok(match (name, value) {
        ("dyn", _)
        | ("bool", Bool(_))
        | ("bytes", Bytes(_))
        | ("double", Double(_))
        | ("duration", Duration(_))
        | ("int", Int(_))
        | ("string", Str(_))
        | ("timestamp", Value::Time(_))
        | ("uint", Uint(_)) => value.clone(),
        ("type", _) => Value::Type(value.type_name()),
        ("string", _) => Value::text(to_text(value)?),
        ("bool", Str(text)) => match &**text {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Bool(true),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Bool(false),
            _ => return Err(unreadable(name)),
        },
        ("bytes", Str(text)) => Bytes(text.as_bytes().into()),
        ("double", Int(number)) => Double(*number as f64),
        ("double", Uint(number)) => Double(*number as f64),
        ("double", Str(text)) => {
            let in_range = |number: &f64| number.is_finite() || !text.contains(|c: char| c.is_ascii_digit());
            Double(text.parse().ok().filter(in_range).ok_or_else(|| unreadable(name))?)
        }
        ("int", Uint(number)) => Int(i64::try_from(*number).map_err(|_| failed("integer overflow"))?),
        ("int", Double(number)) if number.abs() < TWO_TO_63 => Int(*number as i64),
        ("int", Double(_)) => return Err(failed("integer overflow")),
        ("int", Str(text)) => Int(text.parse().map_err(|_| unreadable(name))?),
        ("int", Duration(nanoseconds)) => Int(*nanoseconds),
        ("int", Value::Time(time)) => Int(time.unix_seconds()),
        ("uint", Int(number @ 0..)) => Uint(number.unsigned_abs()),
        ("uint", Double(number)) if (0.0..2.0 * TWO_TO_63).contains(number) => Uint(*number as u64),
        ("uint", Int(_) | Double(_)) => return Err(failed("unsigned integer overflow")),
        ("uint", Str(text)) => {
            Uint(text.parse().ok().filter(|_| !text.starts_with('+')).ok_or_else(|| unreadable(name))?)
        }
        ("duration", Str(text)) => {
            Duration(time::go_duration(text).ok_or_else(|| unreadable("google.protobuf.Duration"))?)
        }
        ("timestamp", Str(text)) => {
            Value::Time(Time::parse(text).ok_or_else(|| unreadable("google.protobuf.Timestamp"))?)
        }
        ("timestamp", Int(seconds)) => Value::Time(Time::from_unix(*seconds)?),
        _ => return Err(Error::NoOverload),
    })
}

/// What `string(value)` gives.
pub(in super::super) fn to_text(value: &Value<'_>) -> Result<String, Error> {
    Ok(match value {
        Value::Str(text) => str::to_owned(text),
        Value::Null => "null".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Uint(number) => number.to_string(),
        Value::Double(number) => shortest(*number),
        Value::Bytes(bytes) => {
            str::from_utf8(bytes).map_err(|_| failed("invalid UTF-8 in bytes, cannot convert to string"))?.to_owned()
        }
        Value::Duration(nanoseconds) => format!("{}s", jiff::SignedDuration::from_nanos(*nanoseconds).as_secs_f64()),
        Value::Time(time) => time.to_string(),
        Value::Type(name) => (*name).to_owned(),
        Value::Ip(address) => address.to_string(),
        Value::Cidr(range) => range.to_string(),
        _ => return Err(Error::NoOverload),
    })
}

/// As Go's `%g`: `0.5`, `100000`, `1e+06`.
fn shortest(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => number.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None if number.is_nan() => scientific,
        None => format!("{}Inf", if number < 0.0 { '-' } else { '+' }),
    }
}
