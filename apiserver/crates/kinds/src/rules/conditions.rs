//! Lists of the standard `meta/v1` Condition.

use std::collections::HashSet;

use coracle_schema::Cursor;

use super::names;
use crate::FieldErrors;

pub(crate) fn validate(conditions: &Cursor<'_>, errors: &mut FieldErrors) {
    let mut types = HashSet::new();
    for condition in conditions.items() {
        let kind = condition.get("type");
        if !types.insert(kind.str()) {
            errors.duplicate(&kind.at(&condition));
        }
        if errors.require_with(&kind, "is required") {
            errors.check(&kind, names::qualified_name);
        }
        if errors.require(&condition.get("status")) {
            errors.one_of(&condition.get("status"), &["False", "True", "Unknown"]);
        }
        if condition.get("observedGeneration").int() < 0 {
            errors.invalid(&condition.get("observedGeneration"), "must be greater than or equal to zero");
        }
        errors.require(&condition.get("lastTransitionTime"));
        let reason = condition.get("reason");
        if errors.require(&reason) {
            errors.check(&reason, reason_problems);
            errors.max_length(&reason, 1024);
        }
        errors.max_length(&condition.get("message"), 32 * 1024);
    }
}

pub(crate) fn is_true(conditions: &Cursor<'_>, kind: &str) -> bool {
    conditions.items().any(|condition| condition.get("type").str() == kind && condition.get("status").str() == "True")
}

fn reason_problems(reason: &str) -> Vec<String> {
    let valid = reason.starts_with(|c: char| c.is_ascii_alphabetic())
        && !reason.ends_with([',', ':'])
        && reason.chars().all(|c| c.is_ascii_alphanumeric() || "_,:".contains(c));
    names::unless(valid, || {
        names::pattern_message(
            "a condition reason must start with alphabetic character, optionally followed by a string of alphanumeric \
             characters or '_,:', and must end with an alphanumeric character or '_'",
            &["my_name", "MY_NAME", "MyName", "ReasonA,ReasonB", "ReasonA:ReasonB"],
            "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?",
        )
    })
}
