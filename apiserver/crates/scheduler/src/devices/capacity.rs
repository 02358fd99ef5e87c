//! How much of a device's capacities a request takes.

use coracle_schema::{Cursor, Quantity, Text, Value};

use crate::digest::entries;

pub fn thousandths(quantity: &Value) -> i128 {
    let Some(quantity) = Cursor::untyped(quantity).quantity() else { return 0 };
    match i128::from(quantity.value()) * 1000 {
        huge if huge.abs() >= i64::MAX.into() => huge,
        _ => quantity.milli_value().into(),
    }
}

/// An amount of each capacity of the device. `None` if even an unused one cannot serve the request.
pub fn consumption<'a>(device: &'a Value, request: &Value) -> Option<Vec<(&'a Text, Value)>> {
    let (offered, wanted) = (&device["capacity"], &request["capacity"]["requests"]);
    if entries(wanted).any(|(name, _)| offered[name].is_null()) {
        return None;
    }
    let amounts = entries(offered).map(|(name, capacity)| {
        let amount = granted(&wanted[name], capacity)?;
        (0..=thousandths(&capacity["value"])).contains(&thousandths(&amount)).then_some((name, amount))
    });
    amounts.collect()
}

/// The least that the capacity's policy allows, and that is enough. No request means the default, or all.
fn granted(wanted: &Value, capacity: &Value) -> Option<Value> {
    let policy = &capacity["requestPolicy"];
    if wanted.is_null() {
        return Some(policy.get("default").unwrap_or(&capacity["value"]).clone());
    }
    if let Some(values) = policy["validValues"].as_array().filter(|values| !values.is_empty()) {
        return values.iter().find(|value| thousandths(value) >= thousandths(wanted)).cloned();
    }
    let range = &policy["validRange"];
    let Some(least) = Cursor::untyped(&range["min"]).quantity() else { return Some(wanted.clone()) };
    let (above, step) = ((thousandths(wanted) - thousandths(&range["min"])).max(0), thousandths(&range["step"]).max(1));
    let above: Quantity = format!("{}m", (above + step - 1) / step * step).parse().ok()?;
    let amount = Value::from((least + above).to_string());
    range.get("max").is_none_or(|most| thousandths(&amount) <= thousandths(most)).then_some(amount)
}
