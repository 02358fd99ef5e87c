//! The functions in `library.txt`, by subject, and what a call costs.

mod amounts;
pub(super) mod authorizer;
pub(super) mod convert;
mod interpolate;
mod lists;
mod named_formats;
mod network;
mod operators;
pub(super) mod patterns;
pub(super) mod reshape;
mod strings;
pub(super) mod time;
pub(super) mod url;

use super::Error;
use super::meter::Meter;
use super::node::IN_CONSTANT;
use super::value::{Outcome, Value};

/// Answers [`Error::NoOverload`] to a call that is not its own.
type Library = for<'a> fn(&str, &[Value<'a>], &mut Meter) -> Outcome<'a>;

const LIBRARIES: [Library; 11] = [
    operators::call,
    strings::call,
    lists::call,
    convert::call,
    time::call,
    network::call,
    url::call,
    amounts::call,
    named_formats::call,
    authorizer::call,
    reshape::call,
];

pub(super) fn call<'a>(name: &str, operands: &[Value<'a>], meter: &mut Meter) -> Outcome<'a> {
    let mut outcomes = LIBRARIES.iter().map(|library| library(name, operands, meter));
    outcomes.find(|outcome| !matches!(outcome, Err(Error::NoOverload))).unwrap_or(Err(Error::NoOverload))
}

/// Ten characters cost 1.
fn reading(length: usize) -> u64 {
    length.div_ceil(10) as u64
}

/// A text is priced by its code points. Counting stops at `bound`, so that a cheap call does not read a long text.
fn priced_size(value: &Value<'_>, bound: usize) -> usize {
    match value {
        Value::Str(text) if text.len() <= bound => text.chars().count(),
        Value::Str(text) => text.chars().take(bound).count(),
        Value::Optional(Some(value)) => priced_size(value, bound),
        other => other.size(),
    }
}

/// Kubernetes' price of a call. `join` adds the price of its result.
pub(super) fn price(name: &str, operands: &[Value<'_>]) -> u64 {
    let size = |index: usize| operands.get(index).map_or(0, |operand| priced_size(operand, usize::MAX));
    let on_text = matches!(operands.first(), Some(Value::Str(_) | Value::Bytes(_)));
    match name {
        "_==_" | "_!=_" | "_<_" | "_<=_" | "_>_" | "_>=_" => {
            let bound = operands.iter().map(Value::size).min().unwrap_or_default();
            reading(operands.iter().map(|operand| priced_size(operand, bound)).min().unwrap_or_default())
        }
        "_+_" if on_text => reading(size(0) + size(1)),
        IN_CONSTANT => 0,
        "@in" if matches!(operands.get(1), Some(Value::List(_))) => size(1) as u64,
        "contains" | "matches" | "find" | "findAll" if size(1) == 0 => 0,
        "contains" => reading(size(0)).saturating_mul(reading(size(1))),
        "matches" | "find" | "findAll" => reading(size(0) + 1).saturating_mul(size(1).div_ceil(4) as u64),
        "replace" | "split" | "ip.isCanonical" => reading(2 * size(0)),
        "indexOf" | "lastIndexOf" if on_text => size(0) as u64 / 10,
        "startsWith" | "endsWith" => reading(size(1)),
        "bytes" | "format" | "strings.quote" | "lowerAscii" | "upperAscii" | "substring" | "trim" | "url" | "ip"
        | "isIP" | "cidr" | "isCIDR" | "quantity" | "isQuantity" | "semver" | "isSemver"
            if on_text =>
        {
            reading(size(0))
        }
        "isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf" | "includes" => size(0) as u64,
        "sets.contains" | "sets.intersects" => 1 + size(0).saturating_mul(size(1)) as u64,
        "sets.equivalent" => 1 + size(0).saturating_mul(2 * size(1)) as u64,
        "containsIP" | "containsCIDR" => 1 + reading(size(1)),
        "validate" => reading(size(1) + 1) * 8,
        "fieldSelector" | "labelSelector" => 10 + 21 * size(1).div_ceil(2) as u64,
        "check" => 350_000,
        _ => reshape::price(name, operands).unwrap_or(1),
    }
}
