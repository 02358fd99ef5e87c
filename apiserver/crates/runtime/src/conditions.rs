//! The `status.conditions` that the server itself writes.

use coracle_schema::{Value, json};

pub fn is_true(object: &Value, kind: &str) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == kind && condition["status"] == "True")
}

pub fn set(object: &mut Value, kind: &str, status: bool, reason: &str, message: &str) {
    let status = if status { "True" } else { "False" };
    put(object, json!({"type": kind, "status": status, "reason": reason, "message": message}));
}

/// Puts `condition` in the place of the one of its type. The transition time moves only with the status, so putting a
/// condition again changes nothing.
pub fn put(object: &mut Value, mut condition: Value) {
    condition["lastTransitionTime"] = coracle_schema::time::format(jiff::Timestamp::now()).into();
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
