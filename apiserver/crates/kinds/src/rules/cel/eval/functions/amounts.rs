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
    let wrap = |amount: Quantity| Value::Quantity(Arc::new(amount));
    Ok(match (name, operands) {
        ("quantity", [Str(text)]) => wrap(text.parse().map_err(failed)?),
        ("isQuantity", [Str(text)]) => Bool(text.parse::<Quantity>().is_ok()),
        ("sign", [Value::Quantity(amount)]) => Int(i64::from(amount.is_positive()) - i64::from(amount.is_negative())),
        ("isInteger", [Value::Quantity(amount)]) => Bool(whole(amount).is_some()),
        ("asInteger", [Value::Quantity(amount)]) => {
            Int(whole(amount).ok_or_else(|| failed("cannot convert value to integer"))?)
        }
        ("asApproximateFloat", [Value::Quantity(amount)]) => Value::Double(amount.approximate()),
        ("add" | "sub", [Value::Quantity(amount), other]) => {
            let other = match other {
                Value::Quantity(other) => Quantity::clone(other),
                Int(other) => Quantity::from(*other),
                _ => return Err(Error::NoOverload),
            };
            wrap(if name == "add" { Quantity::clone(amount) + other } else { Quantity::clone(amount) - other })
        }
        ("semver", [Str(text), lenient @ ..]) => Semver(Arc::new(version(text, lenient)?)),
        ("isSemver", [Str(text), lenient @ ..]) => Bool(version(text, lenient).is_ok()),
        ("major", [Semver(version)]) => Int(version.major as i64),
        ("minor", [Semver(version)]) => Int(version.minor as i64),
        ("patch", [Semver(version)]) => Int(version.patch as i64),
        (_, [Value::Quantity(a), Value::Quantity(b)]) => comparison(name, a.cmp(b))?,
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

fn whole(amount: &Quantity) -> Option<i64> {
    Some(amount.value()).filter(|&value| Quantity::from(value) == *amount)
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
