//! The taints of devices, and the tolerations that let a claim have such a device.

use coracle_schema::{Cursor, Editor};
use jiff::Timestamp;

use crate::FieldErrors;
use crate::rules::names;

const EFFECTS: &[&str] = &["NoExecute", "NoSchedule", "None"];

/// Evictions count from this time. It is a default, so the client that leaves it out owns it.
pub(super) fn set_defaults(taint: &mut Editor<'_>) {
    if !taint.get("timeAdded").exists() {
        taint.set("timeAdded", coracle_schema::time::format(Timestamp::now()));
    }
}

pub(super) fn validate(taint: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.check(&taint.get("key"), names::qualified_name);
    errors.check(&taint.get("value"), names::label_value);
    if errors.require(&taint.get("effect")) {
        errors.one_of(&taint.get("effect"), EFFECTS);
    }
}

pub(super) fn set_toleration_defaults(holder: &mut Editor<'_>) {
    holder.each("tolerations", |toleration| toleration.default("operator", "Equal"));
}

/// All but the value, which the reference does not look at in an allocation's copy.
pub(super) fn validate_copied_toleration(toleration: &Cursor<'_>, errors: &mut FieldErrors) {
    let (key, effect) = (toleration.get("key"), toleration.get("effect"));
    if !key.is_empty() {
        errors.check(&key, names::qualified_name);
    }
    errors.one_of(&toleration.get("operator"), &["Equal", "Exists"]);
    if !effect.is_empty() {
        errors.one_of(&effect, EFFECTS);
    }
}

pub(super) fn validate_toleration(toleration: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_copied_toleration(toleration, errors);
    let value = toleration.get("value");
    match toleration.get("operator").str() {
        "Equal" => errors.check(&value, names::label_value),
        "Exists" if !value.is_empty() => errors.invalid(&value, "must be empty for operator `Exists`"),
        _ => {}
    }
}
