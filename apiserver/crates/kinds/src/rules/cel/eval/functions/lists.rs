//! Functions on lists, and on lists as sets.

use std::cmp::Ordering;

use super::super::collections::List;
use super::super::meter::Meter;
use super::super::value::{Outcome, Value};
use super::super::{Error, compare, failed};
use super::{operators, strings};

pub(super) fn call<'a>(name: &str, operands: &[Value<'a>], meter: &mut Meter) -> Outcome<'a> {
    let (list, arguments) = match (name, operands) {
        (_, [Value::List(list), arguments @ ..]) => (list, arguments),
        // A single value counts as a list of one.
        ("includes", [single, wanted]) => return compare::equal(single, wanted, meter).map(Value::Bool),
        _ => return Err(Error::NoOverload),
    };
    Ok(match (name, arguments) {
        ("join", []) => strings::join(list, "", meter)?,
        ("join", [Value::Str(separator)]) => strings::join(list, separator, meter)?,
        ("first", []) => Value::optional(list.get(0).transpose()?),
        ("last", []) => Value::optional(list.get(list.len().saturating_sub(1)).transpose()?),
        ("isSorted", []) => {
            for (item, next) in list.iter().zip(list.iter().skip(1)) {
                if is_ordered(&item?, Ordering::Greater, &next?, meter)? {
                    return Ok(Value::Bool(false));
                }
            }
            Value::Bool(true)
        }
        ("min" | "max", []) => {
            let better = if name == "min" { Ordering::Less } else { Ordering::Greater };
            let first = list.get(0).ok_or_else(|| failed(format_args!("{name} called on empty list")))??;
            list.iter().try_fold(first, |best, item| {
                item.and_then(|item| Ok(if is_ordered(&item, better, &best, meter)? { item } else { best }))
            })?
        }
        ("sum", []) => match list.get(0).unwrap_or(Ok(Value::Int(0)))? {
            first @ (Value::Int(_) | Value::Uint(_) | Value::Double(_) | Value::Duration(_)) => {
                list.iter().skip(1).try_fold(first, |sum, item| operators::add(&sum, &item?, meter))?
            }
            _ => return Err(Error::NoOverload),
        },
        ("indexOf", [wanted]) => Value::Int(compare::position(list, wanted, meter)?.map_or(-1, |index| index as i64)),
        ("includes", [wanted]) => Value::Bool(compare::position(list, wanted, meter)?.is_some()),
        ("lastIndexOf", [wanted]) => {
            let mut last = -1;
            for (index, item) in (0..).zip(list.iter()) {
                if compare::equal(wanted, &item?, meter)? {
                    last = index;
                }
            }
            Value::Int(last)
        }
        ("sets.contains", [Value::List(other)]) => Value::Bool(!any(other, false, list, meter)?),
        ("sets.intersects", [Value::List(other)]) => Value::Bool(any(other, true, list, meter)?),
        ("sets.equivalent", [Value::List(other)]) => {
            Value::Bool(!any(other, false, list, meter)? && !any(list, false, other, meter)?)
        }
        _ => return Err(Error::NoOverload),
    })
}

fn is_ordered(left: &Value<'_>, order: Ordering, right: &Value<'_>, meter: &mut Meter) -> Result<bool, Error> {
    meter.scan(left.size())?;
    Ok(compare::order(left, right)? == Some(order))
}

/// Whether any of `items` is in `list`, or with `present` false, missing from it.
fn any(items: &List<'_>, present: bool, list: &List<'_>, meter: &mut Meter) -> Result<bool, Error> {
    for item in items.iter() {
        meter.bytes(8)?;
        if compare::position(list, &item?, meter)?.is_some() == present {
            return Ok(true);
        }
    }
    Ok(false)
}
