//! Which amounts of a shared device's capacity one claim may take.

use std::collections::BTreeSet;

use coracle_schema::{Cursor, Quantity};

use super::identifiers;
use crate::rules::resources::amount;
use crate::{Feature, FieldErrors};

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
        (_, true, Some(_)) => validate_range(&range, &default, &total, errors),
    }
}

fn validate_values(values: &Cursor<'_>, default: &Quantity, total: &Quantity, errors: &mut FieldErrors) {
    let has_fractions = errors.release().has(Feature::DRAFractionalCapacityRange);
    let (mut previous, mut seen, mut has_default) = (None, BTreeSet::new(), false);
    for field in identifiers::at_most(values, MAX_VALUES, errors) {
        let value = amount(&field);
        has_default |= value == *default;
        if value > *total {
            errors.invalid(&field, format_args!("option is larger than capacity value: {total}"));
        }
        let counted = if has_fractions { value.clone() } else { value.value().into() };
        if !seen.insert(counted.clone()) {
            errors.duplicate_value(&field, counted.to_string());
        }
        if previous.replace(value.clone()) > Some(value) {
            errors.invalid(&field, "values must be sorted in ascending order");
        }
    }
    if !has_default {
        errors.invalid_value(values, default.to_string(), "default value is not valid according to the requestPolicy");
    }
}

fn validate_range(range: &Cursor<'_>, default: &Cursor<'_>, total: &Quantity, errors: &mut FieldErrors) {
    let Some(min) = range.get("min").quantity() else {
        return errors.required(range.get("min"), "required when validRange is defined");
    };
    // Causes name the default as if it were part of the range.
    let (default, max) = (amount(default), range.get("max").quantity());
    let mut refuse = |broken: bool, field: &str, value: &Quantity, problem: String| {
        if broken {
            errors.invalid_value(range.path().child(field), value.to_string(), problem);
        }
    };
    refuse(min > *total, "min", &min, format!("min is larger than capacity value: {total}"));
    refuse(default < min, "default", &default, format!("default is less than min: {min}"));
    if let Some(max) = &max {
        refuse(min > *max, "max", &min, format!("min is larger than max: {max}"));
        refuse(max > total, "max", max, format!("max is larger than capacity value: {total}"));
        refuse(default > *max, "default", &default, format!("default is more than max: {max}"));
    }
    let Some(step) = range.get("step").quantity() else { return };
    if !step.is_positive() {
        return refuse(true, "step", &step, "must be greater than zero".to_owned());
    }
    let second = min.clone() + step.clone();
    refuse(second > *total, "step", &step, format!("one step {second} is larger than capacity value: {total}"));
    validate_steps(range, [&min, &step, &default], max.as_ref(), errors);
}

/// The scheduler counts steps in 64 bits: in whole units, or in thousandths where fractions are allowed and used.
fn validate_steps(
    range: &Cursor<'_>,
    [min, step, default]: [&Quantity; 3],
    max: Option<&Quantity>,
    errors: &mut FieldErrors,
) {
    let amounts = [("min", min), ("step", step), ("default", default)].into_iter().chain(max.map(|max| ("max", max)));
    let is_countable = |amount: &Quantity| *amount <= Quantity::from(i64::MAX);
    let in_thousandths = errors.release().has(Feature::DRAFractionalCapacityRange)
        && amounts.clone().any(|(_, amount)| is_countable(amount) && *amount != Quantity::from(amount.value()));
    let known = errors.len();
    for (field, amount) in amounts {
        let problem = if in_thousandths && (amount.round_up_to_milli() != *amount || amount.milli_value() == i64::MAX) {
            "value cannot be represented as a milli value".to_owned()
        } else if amount.is_negative() {
            "must be greater than or equal to 0".to_owned()
        } else if !is_countable(amount) {
            format!("must not be larger than {}", i64::MAX)
        } else {
            continue;
        };
        errors.invalid_value(range.path().child(field), amount.to_string(), problem);
    }
    if errors.len() > known {
        return;
    }
    let count = if in_thousandths { Quantity::milli_value } else { Quantity::value };
    for value in max.into_iter().chain([default]) {
        if count(value).wrapping_sub(count(min)).checked_rem(count(step)) != Some(0) {
            let problem = format!("value is not a multiple of a given step ({step}) from ({min})");
            errors.invalid_value(range.get("step"), value.to_string(), problem);
        }
    }
}
