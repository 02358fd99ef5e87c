//! How fast an autoscaler may scale, in each direction.

use coracle_schema::{Cursor, Editor, json};

use crate::gate::Gate;
use crate::rules::resources;
use crate::{Feature, FieldErrors};

pub(super) const DIRECTIONS: [&str; 2] = ["scaleUp", "scaleDown"];
pub(super) const TOLERANCE: Gate =
    Gate(Feature::HPAConfigurableTolerance, &["spec.behavior.scaleUp.tolerance", "spec.behavior.scaleDown.tolerance"]);

/// The window for scaling down has no default here, since the controller has a flag for it.
pub(super) fn set_defaults(behavior: &mut Editor<'_>) {
    let policy = |unit: &str, value: i32| json!({"type": unit, "value": value, "periodSeconds": 15});
    behavior.default("scaleUp.stabilizationWindowSeconds", 0);
    let policies = [json!([policy("Pods", 4), policy("Percent", 100)]), json!([policy("Percent", 100)])];
    for (direction, policies) in DIRECTIONS.into_iter().zip(policies) {
        let mut rules = behavior.edit(direction);
        rules.default("selectPolicy", "Max");
        if !rules.view().is_given("policies") {
            rules.set("policies", policies);
        }
    }
}

pub(super) fn validate(behavior: &Cursor<'_>, errors: &mut FieldErrors) {
    for rules in DIRECTIONS.into_iter().filter_map(|direction| behavior.get(direction).present()) {
        let window = rules.get("stabilizationWindowSeconds");
        if window.int() < 0 {
            errors.invalid(&window, "must be greater than or equal to zero");
        }
        validate_at_most(&window, 3600, errors);
        if let Some(selection) = rules.get("selectPolicy").present() {
            errors.one_of(&selection, &["Disabled", "Max", "Min"]);
        }
        resources::validate_non_negative(&rules.get("tolerance"), errors);
        errors.require_with(&rules.get("policies"), "must specify at least one Policy");
        for policy in rules.get("policies").items() {
            errors.one_of(&policy.get("type"), &["Percent", "Pods"]);
            for amount in [policy.get("value"), policy.get("periodSeconds")].iter().filter(|amount| amount.int() <= 0) {
                errors.invalid(amount, "must be greater than zero");
            }
            validate_at_most(&policy.get("periodSeconds"), 1800, errors);
        }
    }
}

fn validate_at_most(seconds: &Cursor<'_>, max: i64, errors: &mut FieldErrors) {
    if seconds.int() > max {
        errors.invalid(seconds, format_args!("must be less than or equal to {max}"));
    }
}
