//! A container's own restart policy, and the rules that override it for some exit codes.

use coracle_schema::Cursor;

use super::is_sidecar;
use crate::ratchet::Ratchet;
use crate::{Feature, FieldErrors};

pub(crate) const RESTART_ALL: &str = "RestartAllContainers";
const NEEDS_POLICY: &str = "must specify restartPolicy when restart rules are used";
const MAX_RULES: usize = 20;
const MAX_EXIT_CODES: usize = 255;

pub(super) fn validate(container: &Cursor<'_>, errors: &mut FieldErrors) {
    let (policy, rules) = (container.get("restartPolicy"), container.get("restartPolicyRules"));
    if policy.exists() {
        errors.one_of(&policy, &["Always", "Never", "OnFailure"]);
    } else if rules.exists() {
        errors.required(&policy, NEEDS_POLICY);
    }
    errors.max_items(&rules, MAX_RULES);
    for rule in rules.items() {
        let action = rule.get("action");
        match action.str() {
            _ if may_restart_all(errors) => errors.one_of(&action, &["Restart", RESTART_ALL]),
            RESTART_ALL => errors.ratchet(Ratchet::RestartAll, |errors| errors.one_of(&action, &["Restart"])),
            _ => errors.one_of(&action, &["Restart"]),
        }
        let codes = rule.get("exitCodes");
        if codes.exists() {
            errors.one_of(&codes.get("operator"), &["In", "NotIn"]);
            errors.max_items(&codes.get("values"), MAX_EXIT_CODES);
        } else {
            errors.required(&codes, "must be specified");
        }
    }
}

fn may_restart_all(errors: &FieldErrors) -> bool {
    errors.release().has(Feature::RestartAllContainersOnContainerExits) || errors.waives(Ratchet::RestartAll)
}

pub(super) fn validate_init(container: &Cursor<'_>, errors: &mut FieldErrors) {
    let Some(rules) = container.get("restartPolicyRules").present() else { return validate(container, errors) };
    if !container.get("restartPolicy").exists() {
        // The reference then does not look at the rules.
        errors.required(container.get("restartPolicy"), NEEDS_POLICY);
    } else if is_sidecar(container) && !may_restart_all(errors) {
        let rule = "restartPolicyRules are not allowed for init containers with restart policy Always";
        errors.ratchet(Ratchet::RestartAll, |errors| errors.forbidden(rules, rule));
    } else {
        validate(container, errors);
    }
}
