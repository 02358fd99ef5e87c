//! The `status.conditions` that the server's own controllers write.

use coracle_schema::{Value, json};

pub(crate) fn is_true(object: &Value, kind: &str) -> bool {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == kind && condition["status"] == "True")
}

/// The transition time moves only with the status, so setting a condition again changes nothing.
pub(crate) fn set(object: &mut Value, kind: &str, status: bool, reason: &str, message: &str) {
    let mut condition = json!({
        "type": kind,
        "status": if status { "True" } else { "False" },
        "reason": reason,
        "message": message,
        "lastTransitionTime": coracle_schema::time::format(jiff::Timestamp::now()),
    });
    let conditions = &mut object["status"]["conditions"];
    let Value::Array(conditions) = conditions else { return *conditions = json!([condition]) };
    match conditions.iter_mut().find(|old| old["type"] == kind) {
        None => conditions.push(condition),
        Some(old) => {
            if old["status"] == condition["status"] {
                condition["lastTransitionTime"] = old["lastTransitionTime"].take();
            }
            *old = condition;
        }
    }
}
