//! The CEL expressions that say whether a webhook is to be asked.

use coracle_kinds::rules::cel::{Budget, Inputs, Program};
use coracle_schema::{Value, json};

/// One condition that is false settles it, even if another fails.
pub(super) fn hold(conditions: &[Program], spec: &Value) -> Result<bool, String> {
    if conditions.is_empty() {
        return Ok(true);
    }
    let request = with_every_field(spec);
    let (inputs, mut budget) = (Inputs::default().with("request", &request), Budget::new(Budget::MATCH_CONDITIONS));
    let mut outcome = Ok(true);
    for condition in conditions {
        match condition.evaluate(&inputs, &mut budget) {
            Ok(Value::Bool(true)) => {}
            Ok(Value::Bool(false)) => return Ok(false),
            Ok(_) => outcome = Err("it must evaluate to bool".to_owned()),
            Err(error) => outcome = Err(error.to_string()),
        }
    }
    outcome
}

/// An expression sees empty values where a review leaves fields out.
fn with_every_field(spec: &Value) -> Value {
    let mut request = spec.clone();
    for (field, empty) in [("user", json!("")), ("uid", json!("")), ("groups", json!([])), ("extra", json!({}))] {
        if spec[field].is_null() {
            request[field] = empty;
        }
    }
    let of_resource = ["namespace", "verb", "group", "version", "resource", "subresource", "name"];
    for (section, fields) in [("resourceAttributes", &of_resource[..]), ("nonResourceAttributes", &["path", "verb"])] {
        if let Some(Value::Object(attributes)) = request.get_mut(section) {
            for field in fields {
                attributes.insert_missing(field, "".into());
            }
        }
    }
    request
}
