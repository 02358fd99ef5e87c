//! The `status.conditions` that the server itself writes.

use coracle_schema::{Value, json};

pub fn is_true(object: &Value, kind: &str) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == kind && condition["status"] == "True")
}

pub fn set(object: &mut Value, kind: &str, status: bool, reason: &str, message: &str) {
    put(object, new(kind, status, reason, message));
}

pub fn put(object: &mut Value, condition: Value) {
    put_at(object, condition, jiff::Timestamp::now());
}

/// The condition of this type, or null.
pub fn find<'a>(object: &'a Value, kind: &str) -> &'a Value {
    object["status"]["conditions"].items().iter().find(|condition| condition["type"] == kind).unwrap_or_default()
}

pub fn remove(object: &mut Value, kind: &str) {
    if !find(object, kind).is_null() {
        object["status"]["conditions"].make_array().retain(|condition| condition["type"] != kind);
    }
}

pub fn new(kind: &str, status: bool, reason: &str, message: &str) -> Value {
    let status = if status { "True" } else { "False" };
    [("type", kind), ("status", status), ("reason", reason), ("message", message)].into_iter().collect()
}

/// Puts `condition` in the place of the one of its type. The transition time moves only with the status, so putting a
/// condition again changes nothing.
pub fn put_at(object: &mut Value, mut condition: Value, now: jiff::Timestamp) {
    condition["lastTransitionTime"] = coracle_schema::time::format(now).into();
    let conditions = &mut object["status"]["conditions"];
    let Value::Array(conditions) = conditions else { return *conditions = json!([condition]) };
    match conditions.iter_mut().find(|old| old["type"] == condition["type"]) {
        None => conditions.push(condition),
        Some(old) => {
            if old["status"] == condition["status"] {
                condition["lastTransitionTime"] = old["lastTransitionTime"].take();
            }
            *old = condition;
        }
    }
}
