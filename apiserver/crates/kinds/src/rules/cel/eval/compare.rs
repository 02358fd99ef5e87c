//! Equality and order, and the lists whose items have an identity.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::collections::{Key, List};
use super::functions::convert;
use super::meter::Meter;
use super::value::{Outcome, Value};
use super::{Error, failed};
use crate::rules::cel::shape::Order;

/// `None` if one of them is not a number.
pub(super) fn order(left: &Value<'_>, right: &Value<'_>) -> Result<Option<Ordering>, Error> {
    use Value::{Bool, Bytes, Double, Duration, Int, Str, Time, Uint};
    Ok(Some(match (left, right) {
        (Bool(a), Bool(b)) => a.cmp(b),
        (Int(a), Int(b)) | (Duration(a), Duration(b)) => a.cmp(b),
        (Uint(a), Uint(b)) => a.cmp(b),
        (Int(a), Uint(b)) => i128::from(*a).cmp(&i128::from(*b)),
        (Double(a), Double(b)) => return Ok(a.partial_cmp(b)),
        (Double(a), Int(b)) => return Ok(a.partial_cmp(&(*b as f64))),
        (Double(a), Uint(b)) => return Ok(a.partial_cmp(&(*b as f64))),
        (Uint(_), Int(_)) | (Int(_) | Uint(_), Double(_)) => return Ok(order(right, left)?.map(Ordering::reverse)),
        (Str(a), Str(b)) => str::cmp(a, b),
        (Bytes(a), Bytes(b)) => a.cmp(b),
        (Time(a), Time(b)) => a.utc.cmp(&b.utc),
        _ => return Err(Error::NoOverload),
    }))
}

pub(super) fn equal(left: &Value<'_>, right: &Value<'_>, meter: &mut Meter) -> Result<bool, Error> {
    meter.bytes(8)?;
    meter.scan(left.size().min(right.size()))?;
    Ok(match (left, right) {
        (Value::List(a), Value::List(b)) => a.len() == b.len() && equal_items(a, b, meter)?,
        (Value::Map(a), Value::Map(b)) if a.len() == b.len() => {
            for (key, mine) in a.iter() {
                meter.scan(key.size())?;
                let Some(theirs) = b.entry(&key) else { return Ok(false) };
                if !equal(&mine?, &theirs?, meter)? {
                    return Ok(false);
                }
            }
            true
        }
        (Value::Object(a), Value::Object(b)) => a.0 == b.0 && equal(&a.1, &b.1, meter)?,
        (Value::Optional(Some(a)), Value::Optional(Some(b))) => equal(a, b, meter)?,
        (Value::Null, Value::Null) | (Value::Optional(None), Value::Optional(None)) => true,
        (Value::Type(a), Value::Type(b)) | (Value::Format(a), Value::Format(b)) => a == b,
        (Value::Url(a), Value::Url(b)) => a == b,
        (Value::Ip(a), Value::Ip(b)) => a == b,
        (Value::Cidr(a), Value::Cidr(b)) => a == b,
        (Value::Quantity(a, _), Value::Quantity(b, _)) => a == b,
        (Value::Semver(a), Value::Semver(b)) => a.cmp_precedence(b).is_eq(),
        _ => matches!(order(left, right), Ok(Some(Ordering::Equal))),
    })
}

/// The list on the left decides whether order matters.
fn equal_items(left: &List<'_>, right: &List<'_>, meter: &mut Meter) -> Result<bool, Error> {
    let order = left.order();
    let mut places = if *order == Order::Position { None } else { Some(places(left, meter)?) };
    for (index, theirs) in right.iter().enumerate() {
        let theirs = theirs?;
        let index = match &mut places {
            Some(places) => places.remove(&identity(order, &theirs, meter)?),
            None => Some(index),
        };
        let Some(mine) = index.and_then(|index| left.get(index)) else { return Ok(false) };
        if !equal(&mine?, &theirs, meter)? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn position(list: &List<'_>, wanted: &Value<'_>, meter: &mut Meter) -> Result<Option<usize>, Error> {
    for (index, item) in list.iter().enumerate() {
        if equal(wanted, &item?, meter)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// A set on the left takes only new items. A map list on the left has items replaced by those with the same keys.
pub(super) fn concatenate<'a>(left: &List<'a>, right: &List<'a>, meter: &mut Meter) -> Outcome<'a> {
    meter.values(left.len() + right.len())?;
    let order = left.order();
    let mut items = left.iter().collect::<Result<Vec<_>, _>>()?;
    let mut places = if *order == Order::Position { None } else { Some(places(left, meter)?) };
    for item in right.iter() {
        let item = item?;
        let place = match &mut places {
            Some(places) => *places.entry(identity(order, &item, meter)?).or_insert(items.len()),
            None => items.len(),
        };
        match items.get_mut(place) {
            Some(earlier) => *earlier = item,
            None => items.push(item),
        }
    }
    Ok(List::ordered(items, order))
}

fn places(list: &List<'_>, meter: &mut Meter) -> Result<BTreeMap<Vec<Key>, usize>, Error> {
    list.iter().enumerate().map(|(index, item)| Ok((identity(list.order(), &item?, meter)?, index))).collect()
}

fn identity(order: &Order, item: &Value<'_>, meter: &mut Meter) -> Result<Vec<Key>, Error> {
    let mut parts = Vec::new();
    match (order, item) {
        (Order::Keys(names), Value::Map(members)) => {
            for name in names {
                let member = members.entry(&Value::text(name.as_str())).transpose()?;
                flatten(&member.unwrap_or(Value::Null), &mut parts, meter)?;
            }
        }
        (Order::Value, Value::List(_) | Value::Map(_)) => {
            return Err(failed("listSet operations are only supported on lists of scalar values"));
        }
        _ => flatten(item, &mut parts, meter)?,
    }
    Ok(parts)
}

fn flatten(value: &Value<'_>, parts: &mut Vec<Key>, meter: &mut Meter) -> Result<(), Error> {
    meter.values(1)?;
    meter.bytes(value.size())?;
    if let Ok(key) = Key::of(value) {
        parts.push(key);
        return Ok(());
    }
    parts.extend([Key::Str(value.type_name().into()), Key::Whole(value.size() as i128)]);
    match value {
        Value::List(list) => list.iter().try_for_each(|item| flatten(&item?, parts, meter))?,
        Value::Map(map) => {
            for (key, member) in map.iter() {
                flatten(&key, parts, meter)?;
                flatten(&member?, parts, meter)?;
            }
        }
        Value::Time(time) => parts.push(Key::Str(time.utc.to_string().into())),
        Value::Bytes(bytes) => parts.push(Key::Str(bytes.escape_ascii().to_string().into())),
        other => parts.extend(convert::to_text(other).ok().map(|text| Key::Str(text.into()))),
    }
    Ok(())
}
