//! Arithmetic, comparison, membership and optional values.

use std::cmp::Ordering;

use super::super::collections::List;
use super::super::meter::Meter;
use super::super::node::IN_CONSTANT;
use super::super::value::{Outcome, Value};
use super::super::{Error, compare, failed};

pub(super) fn call<'a>(name: &str, operands: &[Value<'a>], meter: &mut Meter) -> Outcome<'a> {
    let compared = |a, b, holds: fn(Ordering) -> bool| match compare::order(a, b)? {
        Some(order) => Ok(Value::Bool(holds(order))),
        None => Err(failed("NaN values cannot be ordered")),
    };
    Ok(match (name, operands) {
        ("_==_", [a, b]) => Value::Bool(compare::equal(a, b, meter)?),
        ("_!=_", [a, b]) => Value::Bool(!compare::equal(a, b, meter)?),
        ("!_", [Value::Bool(flag)]) => Value::Bool(!flag),
        ("_<_", [a, b]) => compared(a, b, Ordering::is_lt)?,
        ("_<=_", [a, b]) => compared(a, b, Ordering::is_le)?,
        ("_>_", [a, b]) => compared(a, b, Ordering::is_gt)?,
        ("_>=_", [a, b]) => compared(a, b, Ordering::is_ge)?,
        ("_+_", [a, b]) => add(a, b, meter)?,
        ("_-_" | "_*_" | "_/_" | "_%_", [a, b]) => arithmetic(name, a, b)?,
        ("-_", [Value::Double(number)]) => Value::Double(-number),
        ("-_", [number @ Value::Int(_)]) => arithmetic("_-_", &Value::Int(0), number)?,
        ("@in" | IN_CONSTANT, [item, Value::List(list)]) => {
            Value::Bool(compare::position(list, item, meter)?.is_some())
        }
        ("@in", [key, Value::Map(map)]) => {
            meter.scan(key.size())?;
            Value::Bool(map.get(key).is_some())
        }
        ("size", [Value::Str(text)]) => {
            meter.scan(text.len())?;
            Value::Int(text.chars().count() as i64)
        }
        ("size", [sized @ (Value::Bytes(_) | Value::List(_) | Value::Map(_))]) => Value::Int(sized.size() as i64),
        ("optional.none", []) => Value::Optional(None),
        ("optional.of", [value]) => Value::optional(Some(value.clone())),
        ("optional.ofNonZeroValue", [value]) => Value::optional(Some(value.clone()).filter(|value| !is_zero(value))),
        ("hasValue", [Value::Optional(value)]) => Value::Bool(value.is_some()),
        ("value", [Value::Optional(value)]) => {
            value.as_deref().cloned().ok_or_else(|| failed("optional.none() dereference"))?
        }
        ("optional.unwrap" | "unwrapOpt", [Value::List(list)]) => {
            meter.values(list.len())?;
            let mut present = Vec::new();
            for item in list.iter() {
                let Value::Optional(item) = item? else { return Err(Error::NoOverload) };
                present.extend(item.as_deref().cloned());
            }
            List::of(present)
        }
        _ => return Err(Error::NoOverload),
    })
}

fn is_zero(value: &Value<'_>) -> bool {
    match value {
        Value::Null | Value::Bool(false) | Value::Int(0) | Value::Uint(0) | Value::Duration(0) => true,
        Value::Double(number) => *number == 0.0,
        Value::Str(_) | Value::Bytes(_) | Value::List(_) | Value::Map(_) => value.size() == 0,
        _ => false,
    }
}

pub(super) fn add<'a>(left: &Value<'a>, right: &Value<'a>, meter: &mut Meter) -> Outcome<'a> {
    match (left, right) {
        (Value::Str(a), Value::Str(b)) => Ok(Value::text([&**a, &**b].concat())),
        (Value::Bytes(a), Value::Bytes(b)) => Ok(Value::Bytes([&**a, &**b].concat().into())),
        (Value::List(a), Value::List(b)) => compare::concatenate(a, b, meter),
        (Value::Duration(_), Value::Time(_)) => arithmetic("_+_", right, left),
        _ => arithmetic("_+_", left, right),
    }
}

fn arithmetic<'a>(operator: &str, left: &Value<'a>, right: &Value<'a>) -> Outcome<'a> {
    // Integers are computed wide, and then must fit.
    let wide = |a: i128, b: i128| match operator {
        "_+_" => Ok(a + b),
        "_-_" => Ok(a - b),
        "_*_" => Ok(a.saturating_mul(b)),
        "_/_" => a.checked_div(b).ok_or_else(|| failed("division by zero")),
        _ if a == i128::from(i64::MIN) && b == -1 => Ok(i128::MAX),
        _ => a.checked_rem(b).ok_or_else(|| failed("modulus by zero")),
    };
    let signed = |number: i128| i64::try_from(number).map_err(|_| failed("integer overflow"));
    Ok(match (left, operator, right) {
        (&Value::Int(a), _, &Value::Int(b)) => Value::Int(signed(wide(a.into(), b.into())?)?),
        (&Value::Uint(a), _, &Value::Uint(b)) => {
            Value::Uint(wide(a.into(), b.into())?.try_into().map_err(|_| failed("unsigned integer overflow"))?)
        }
        (Value::Double(a), "_+_", Value::Double(b)) => Value::Double(a + b),
        (Value::Double(a), "_-_", Value::Double(b)) => Value::Double(a - b),
        (Value::Double(a), "_*_", Value::Double(b)) => Value::Double(a * b),
        (Value::Double(a), "_/_", Value::Double(b)) => Value::Double(a / b),
        (&Value::Duration(a), "_+_" | "_-_", &Value::Duration(b)) => {
            Value::Duration(signed(wide(a.into(), b.into())?)?)
        }
        (Value::Time(time), "_+_" | "_-_", &Value::Duration(shift)) => {
            Value::Time(time.shifted(signed(wide(0, shift.into())?)?)?)
        }
        (Value::Time(a), "_-_", Value::Time(b)) => Value::Duration(signed(a.utc.duration_since(b.utc).as_nanos())?),
        _ => return Err(Error::NoOverload),
    })
}
