//! A container's own restart policy, and the rules that override it for some exit codes.

use coracle_schema::Cursor;

use super::is_sidecar;
use crate::FieldErrors;

const MAX_RULES: usize = 20;
const MAX_EXIT_CODES: usize = 255;

pub(super) fn validate(container: &Cursor<'_>, errors: &mut FieldErrors) {
    let (policy, rules) = (container.get("restartPolicy"), container.get("restartPolicyRules"));
    if policy.exists() {
        errors.one_of(&policy, &["Always", "Never", "OnFailure"]);
    } else if rules.exists() {
        errors.required(&policy, "must specify restartPolicy when restart rules are used");
    }
    errors.max_length(&rules, MAX_RULES);
    for rule in rules.items() {
        errors.one_of(&rule.get("action"), &["Restart"]);
        let codes = rule.get("exitCodes");
        if codes.exists() {
            errors.one_of(&codes.get("operator"), &["In", "NotIn"]);
            errors.max_length(&codes.get("values"), MAX_EXIT_CODES);
        } else {
            errors.required(&codes, "must be specified");
        }
    }
}

/// The reference does not look at the rules of an init container that has no policy.
pub(super) fn validate_init(container: &Cursor<'_>, errors: &mut FieldErrors) {
    if !is_sidecar(container) {
        if container.get("restartPolicy").exists() {
            validate(container, errors);
        }
    } else if let Some(rules) = container.get("restartPolicyRules").present() {
        errors.forbidden(rules, "restartPolicyRules are not allowed for init containers with restart policy Always");
    }
}
