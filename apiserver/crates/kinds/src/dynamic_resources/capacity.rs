//! Which amounts of a shared device's capacity one claim may take.

use std::collections::HashSet;

use coracle_schema::{Cursor, Quantity};

use crate::FieldErrors;
use crate::rules::resources::amount;

const MAX_VALUES: usize = 10;

pub(super) fn validate(capacity: &Cursor<'_>, shared: bool, errors: &mut FieldErrors) {
    let Some(policy) = capacity.get("requestPolicy").present() else { return };
    if !shared {
        return errors.forbidden(policy, "allowMultipleAllocations must be true");
    }
    let [default, values, range] = ["default", "validValues", "validRange"].map(|field| policy.get(field));
    let total = amount(&capacity.get("value"));
    match (values.exists(), range.exists(), default.quantity()) {
        (false, false, _) => {}
        (true, true, _) => errors.forbidden(
            policy,
            r#"exactly one policy can be specified, cannot specify "validValues" and "validRange" at the same time"#,
        ),
        (true, _, None) => errors.required(default, "required when validValues is defined"),
        (_, true, None) => errors.required(default, "required when validRange is defined"),
        (true, _, Some(default)) => validate_values(&values, &default, &total, errors),
        (_, true, Some(default)) => validate_range(&range, &default, &total, errors),
    }
}

fn validate_values(values: &Cursor<'_>, default: &Quantity, total: &Quantity, errors: &mut FieldErrors) {
    errors.max_items(values, MAX_VALUES);
    let (mut previous, mut seen) = (None, HashSet::new());
    for field in values.items() {
        let value = amount(&field);
        if value > *total {
            errors.invalid(&field, format_args!("option is larger than capacity value: {total}"));
        }
        if !seen.insert(value.value()) {
            errors.duplicate(&field);
        }
        if previous.replace(value.clone()) > Some(value) {
            errors.invalid(&field, "values must be sorted in ascending order");
        }
    }
    if !values.items().any(|value| amount(&value) == *default) {
        errors.invalid_value(values, default.to_string(), "default value is not valid according to the requestPolicy");
    }
}

fn validate_range(range: &Cursor<'_>, default: &Quantity, total: &Quantity, errors: &mut FieldErrors) {
    let Some(min) = range.get("min").quantity() else {
        return errors.required(range.get("min"), "required when validRange is defined");
    };
    let mut refuse = |broken: bool, field: &str, value: &Quantity, problem: String| {
        if broken {
            errors.invalid_value(range.get(field), value.to_string(), problem);
        }
    };
    refuse(min > *total, "min", &min, format!("min is larger than capacity value: {total}"));
    refuse(*default < min, "min", default, format!("default is less than min: {min}"));
    let max = range.get("max").quantity();
    if let Some(max) = &max {
        refuse(min > *max, "max", &min, format!("min is larger than max: {max}"));
        refuse(max > total, "max", max, format!("max is larger than capacity value: {total}"));
        refuse(default > max, "max", default, format!("default is more than max: {max}"));
    }
    if let Some(step) = range.get("step").quantity() {
        let second = min.clone() + step.clone();
        refuse(second > *total, "step", &step, format!("one step {second} is larger than capacity value: {total}"));
        // An amount that is too large to count passes.
        for value in max.iter().chain([default]).filter(|value| value.value() < i64::MAX) {
            let off_step = value.value().wrapping_sub(min.value()).checked_rem(step.value()) != Some(0);
            refuse(off_step, "step", value, format!("value is not a multiple of a given step ({step}) from ({min})"));
        }
    }
}
