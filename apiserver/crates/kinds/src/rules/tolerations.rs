//! Tolerations, which let a pod onto a tainted node.

use coracle_schema::Cursor;

use super::names;
use crate::FieldErrors;
use crate::ratchet::Ratchet;

pub(crate) const TAINT_EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

/// Checks a list of tolerations.
pub(crate) fn validate(tolerations: &Cursor<'_>, errors: &mut FieldErrors) {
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
