//! Functions that make a list from another: slices, other orders, and lists without nesting or repeats.

use std::cmp::Ordering;

use super::super::collections::List;
use super::super::meter::Meter;
use super::super::value::{Outcome, Value};
use super::super::{Error, compare, failed};

const MAX_RANGE: i64 = 1_000_000;
/// The price of the call and of the new list, without its items.
const BASE_PRICE: u64 = 11;

pub(super) fn call<'a>(name: &str, operands: &[Value<'a>], meter: &mut Meter) -> Outcome<'a> {
    use Value::Int;
    let items = match (name, operands) {
        ("lists.range", [Int(count)]) => range(*count, meter)?,
        ("slice", [Value::List(list), Int(start), Int(end)]) => slice(list, *start, *end, meter)?,
        ("reverse", [Value::List(list)]) => copy(list, meter)?.into_iter().rev().collect(),
        ("flatten", [Value::List(list)]) => flatten(list, 1, meter)?,
        ("flatten", [Value::List(_), Int(..0)]) => return Err(failed("level must be non-negative")),
        ("flatten", [Value::List(list), Int(depth)]) => flatten(list, *depth, meter)?,
        ("distinct", [Value::List(list)]) => distinct(list, meter)?,
        ("sort", [Value::List(list)]) => return sort_by(list, copy(list, meter)?, meter),
        _ => return Err(Error::NoOverload),
    };
    Ok(List::of(items))
}

/// `None` for a call that is not one of these. One that is going to fail makes no items.
pub(super) fn price(name: &str, operands: &[Value<'_>]) -> Option<u64> {
    let items = match (name, operands) {
        ("lists.range", [Value::Int(count @ 0..=MAX_RANGE)]) => count.unsigned_abs(),
        ("slice", [Value::List(list), Value::Int(start), Value::Int(end)]) if fits(list, *start, *end) => {
            end.abs_diff(*start)
        }
        ("reverse" | "flatten", [Value::List(list)]) => list.len() as u64,
        ("flatten", [Value::List(list), Value::Int(depth @ 0..)]) => {
            depth.unsigned_abs().saturating_mul(list.len() as u64)
        }
        ("distinct" | "sort", [Value::List(list)]) => {
            return Some(price_of_pairs(list.len(), list.get(0).and_then(Result::ok).as_ref()));
        }
        _ => return None,
    };
    Some(items.saturating_add(BASE_PRICE))
}

/// For comparing each of `count` values with every other.
pub(in crate::rules::cel::eval) fn price_of_pairs(count: usize, first: Option<&Value<'_>>) -> u64 {
    let each = if matches!(first, Some(Value::Str(_) | Value::Bytes(_))) { 2.1 } else { 2.0 };
    ((count.saturating_mul(count) as f64 * each) as u64).saturating_add(BASE_PRICE)
}

fn copy<'a>(list: &List<'a>, meter: &mut Meter) -> Result<Vec<Value<'a>>, Error> {
    meter.values(list.len())?;
    list.iter().collect()
}

fn range<'a>(count: i64, meter: &mut Meter) -> Result<Vec<Value<'a>>, Error> {
    match count {
        ..0 => Err(failed(format_args!("lists.range: size must be non-negative, got {count}"))),
        0..=MAX_RANGE => meter.values(count as usize).map(|()| (0..count).map(Value::Int).collect()),
        _ => Err(failed(format_args!("lists.range: size {count} exceeds maximum allowed ({MAX_RANGE})"))),
    }
}

fn fits(list: &List<'_>, start: i64, end: i64) -> bool {
    (0..=end).contains(&start) && end <= list.len() as i64
}

fn slice<'a>(list: &List<'a>, start: i64, end: i64, meter: &mut Meter) -> Result<Vec<Value<'a>>, Error> {
    if fits(list, start, end) {
        meter.values((end - start) as usize)?;
        return (start as usize..end as usize).filter_map(|index| list.get(index)).collect();
    }
    let why = match start.min(end) {
        ..0 => "negative indexes not supported".to_owned(),
        least if least < start => "start index must be less than or equal to end index".to_owned(),
        _ => format!("list is length {}", list.len()),
    };
    Err(failed(format_args!("cannot slice({start}, {end}), {why}")))
}

/// One level at a time, so that deep input takes no stack.
fn flatten<'a>(list: &List<'a>, depth: i64, meter: &mut Meter) -> Result<Vec<Value<'a>>, Error> {
    let mut items = copy(list, meter)?;
    for _ in 0..depth {
        if !items.iter().any(|item| matches!(item, Value::List(_))) {
            break;
        }
        meter.values(items.len())?;
        for item in std::mem::take(&mut items) {
            match item {
                Value::List(inner) => items.extend(copy(&inner, meter)?),
                other => items.push(other),
            }
        }
    }
    Ok(items)
}

fn distinct<'a>(list: &List<'a>, meter: &mut Meter) -> Result<Vec<Value<'a>>, Error> {
    let mut firsts = Vec::new();
    for (index, item) in copy(list, meter)?.into_iter().enumerate() {
        if compare::position(list, &item, meter)?.is_none_or(|first| first == index) {
            firsts.push(item);
        }
    }
    Ok(firsts)
}

/// `keys` has one for each item. Items with equal keys keep their order.
pub(in crate::rules::cel::eval) fn sort_by<'a>(
    list: &List<'a>,
    keys: Vec<Value<'a>>,
    meter: &mut Meter,
) -> Outcome<'a> {
    if let Some(first) = keys.first() {
        compare::order(first, first).map_err(|_| failed("list elements must be comparable"))?;
        if keys.iter().any(|key| key.type_name() != first.type_name()) {
            return Err(failed("list elements must have the same type"));
        }
        let rounds = keys.len().ilog2() as usize;
        keys.iter().try_for_each(|key| meter.scan(key.size().saturating_mul(rounds)))?;
    }
    let mut pairs: Vec<_> = keys.into_iter().zip(copy(list, meter)?).collect();
    // Sorting needs a total order, so NaN goes last.
    let is_nan = |key: &Value<'_>| matches!(key, Value::Double(number) if number.is_nan());
    pairs.sort_by(|(left, _), (right, _)| {
        let by_value = || compare::order(left, right).ok().flatten().unwrap_or(Ordering::Equal);
        is_nan(left).cmp(&is_nan(right)).then_with(by_value)
    });
    Ok(List::of(pairs.into_iter().map(|(_, item)| item).collect()))
}
