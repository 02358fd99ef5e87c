//! Tolerations, which let a pod onto a tainted node.

use coracle_schema::{Cursor, DecodeError, Type, Value, json};

use super::names;
use crate::FieldErrors;
use crate::ratchet::Ratchet;

pub(crate) const TAINT_EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

/// Checks a list of tolerations.
pub fn validate(tolerations: &Cursor<'_>, errors: &mut FieldErrors) {
    for toleration in tolerations.items() {
        let [key, operator, value, effect] = ["key", "operator", "value", "effect"].map(|name| toleration.get(name));
        if !key.is_empty() {
            errors.check(&key, names::qualified_name);
        } else if operator.str() != "Exists" {
            let rule = r#"operator must be Exists when `key` is empty, which means "match all values and all keys""#;
            errors.invalid(&operator, rule);
        }
        if toleration.get("tolerationSeconds").exists() && effect.str() != "NoExecute" {
            errors.invalid(&effect, "effect must be 'NoExecute' when `tolerationSeconds` is set");
        }
        // A bad value is blamed on the operator.
        let value = value.at(&operator);
        match operator.str() {
            "" | "Equal" => {
                let problems = names::label_value(value.str());
                if !problems.is_empty() {
                    errors.invalid(&value, problems.join(";"));
                }
            }
            "Exists" if value.is_empty() => {}
            "Exists" => errors.invalid(&value, "value must be empty when `operator` is 'Exists'"),
            // They are behind a gate that is off. The reference names them all the same.
            "Lt" | "Gt" => errors.ratchet(Ratchet::ComparisonOperator, |errors| {
                errors.not_supported(&operator, &["Equal", "Exists", "Lt", "Gt"]);
            }),
            _ => errors.not_supported(&operator, &["Equal", "Exists"]),
        }
        if !effect.is_empty() {
            errors.one_of(&effect, TAINT_EFFECTS);
        }
    }
}

/// Reads a list of tolerations from the JSON in an annotation.
pub fn from_annotation(text: &str, list_type: &Type) -> Result<Value, DecodeError> {
    let list = with_exact_names(json::read(text.as_bytes())?, list_type);
    Ok(json::decode(list.to_string().as_bytes(), list_type)?.value)
}

/// Unlike a request's body, an annotation is read without regard to the case of its field names.
fn with_exact_names(mut list: Value, list_type: &Type) -> Value {
    let fields = list_type.element().and_then(Type::as_struct).map_or(&[][..], |toleration| &toleration.fields);
    for members in list.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        let rename = |(name, value): (coracle_schema::Text, Value)| {
            Some((fields.iter().find(|field| field.name.eq_ignore_ascii_case(&name))?.name.clone(), value))
        };
        *members = std::mem::take(members).into_iter().filter_map(rename).collect();
    }
    list
}
