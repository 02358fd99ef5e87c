//! Quantities and semantic versions.

use std::cmp::Ordering;
use std::sync::Arc;

use coracle_schema::Quantity;
use semver::Version;

use super::super::meter::Meter;
use super::super::value::{Outcome, Value};
use super::super::{Error, failed};

pub(super) fn call<'a>(name: &str, operands: &[Value<'a>], _: &mut Meter) -> Outcome<'a> {
    use Value::{Bool, Int, Semver, Str};
    Ok(match (name, operands) {
        ("quantity", [Str(text)]) => Value::Quantity(Arc::new(text.parse().map_err(failed)?), in_whole_units(text)),
        ("isQuantity", [Str(text)]) => Bool(text.parse::<Quantity>().is_ok()),
        ("sign", [Value::Quantity(amount, _)]) => {
            Int(i64::from(amount.is_positive()) - i64::from(amount.is_negative()))
        }
        ("isInteger", [Value::Quantity(amount, plain)]) => Bool(whole(amount, *plain).is_some()),
        ("asInteger", [Value::Quantity(amount, plain)]) => {
            Int(whole(amount, *plain).ok_or_else(|| failed("cannot convert value to integer"))?)
        }
        ("asApproximateFloat", [Value::Quantity(amount, _)]) => Value::Double(amount.approximate()),
        ("add" | "sub", [Value::Quantity(amount, plain), other]) => {
            let (other, also_plain) = match other {
                Value::Quantity(other, plain) => (Quantity::clone(other), *plain),
                Int(other) => (Quantity::from(*other), true),
                _ => return Err(Error::NoOverload),
            };
            let result = if name == "add" { Quantity::clone(amount) + other } else { Quantity::clone(amount) - other };
            Value::Quantity(Arc::new(result), *plain && also_plain)
        }
        ("semver", [Str(text), lenient @ ..]) => Semver(Arc::new(version(text, lenient)?)),
        ("isSemver", [Str(text), lenient @ ..]) => Bool(version(text, lenient).is_ok()),
        ("major", [Semver(version)]) => Int(version.major as i64),
        ("minor", [Semver(version)]) => Int(version.minor as i64),
        ("patch", [Semver(version)]) => Int(version.patch as i64),
        (_, [Value::Quantity(a, _), Value::Quantity(b, _)]) => comparison(name, a.cmp(b))?,
        (_, [Semver(a), Semver(b)]) => comparison(name, a.cmp_precedence(b))?,
        _ => return Err(Error::NoOverload),
    })
}

fn comparison<'a>(name: &str, order: Ordering) -> Outcome<'a> {
    match name {
        "isGreaterThan" => Ok(Value::Bool(order.is_gt())),
        "isLessThan" => Ok(Value::Bool(order.is_lt())),
        "compareTo" => Ok(Value::Int(order as i64)),
        _ => Err(Error::NoOverload),
    }
}

fn whole(amount: &Quantity, in_whole_units: bool) -> Option<i64> {
    Some(amount.value()).filter(|&value| in_whole_units && Quantity::from(value) == *amount)
}

/// Whether the last digit that is written stands for 1 or more. A binary suffix allows no decimals.
fn in_whole_units(text: &str) -> bool {
    let Some((_, decimals)) = text.split_once('.') else {
        return !text.ends_with(['n', 'u', 'm']) && !text.contains("e-") && !text.contains("E-");
    };
    let suffix = decimals.trim_start_matches(|c: char| c.is_ascii_digit());
    let last_place = format!("0.{:0>width$}{suffix}", 1, width = (decimals.len() - suffix.len()).min(64));
    !suffix.ends_with('i') && last_place.parse::<Quantity>().is_ok_and(|unit| unit >= Quantity::from(1))
}

/// A lenient reading drops a `v` and leading zeros, and fills in the numbers that are left out.
fn version(text: &str, lenient: &[Value<'_>]) -> Result<Version, Error> {
    if !matches!(lenient, [Value::Bool(true)]) {
        return Version::parse(text).map_err(failed);
    }
    let tidy = |part: &str| match part.trim_start_matches('0') {
        rest if rest.starts_with(|c: char| c.is_ascii_digit()) || part.len() < 2 => {
            if part.len() < 2 { part } else { rest }.to_owned()
        }
        rest => format!("0{rest}"),
    };
    let mut parts: Vec<String> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(tidy).collect();
    if parts.len() < 3 && text.contains(['+', '-']) {
        return Err(failed("short version cannot contain PreRelease/Build meta data"));
    }
    parts.resize(3, "0".to_owned());
    Version::parse(&parts.join(".")).map_err(failed)
}
