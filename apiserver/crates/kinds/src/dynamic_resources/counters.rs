//! The counters that the devices of one pool draw on together, such as the memory of a card that is partitioned.
//!
//! Counters and devices are in different slices, so whether a device's counters exist is for the scheduler to see.

use coracle_schema::Cursor;

use super::identifiers;
use crate::FieldErrors;
use crate::rules::declared;

const MAX_SHARED_SETS: usize = 8;
const MAX_SETS_PER_DEVICE: usize = 2;
const MAX_COUNTERS: usize = 32;

/// Checks a slice's spec.
pub(super) fn validate_shared(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    if spec.is_given("sharedCounters") && spec.is_given("devices") {
        errors.invalid_value(spec, "", "only one of `sharedCounters` or `devices` is allowed");
    }
    validate_sets(&spec.get("sharedCounters"), MAX_SHARED_SETS, "name", errors);
}

pub(super) fn validate_consumed(device: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_sets(&device.get("consumesCounters"), MAX_SETS_PER_DEVICE, "counterSet", errors);
}

fn validate_sets(sets: &Cursor<'_>, max: usize, name_field: &str, errors: &mut FieldErrors) {
    let label = declared::dns_label(errors);
    for set in identifiers::distinct(sets, max, name_field, errors) {
        let (name, counters) = (set.get(name_field), set.get("counters"));
        if errors.require(&name) {
            errors.check(&name, label);
        }
        errors.require(&counters);
        errors.max_items(&counters, MAX_COUNTERS);
        counters.keys().for_each(|counter| errors.check_text(&counters, counter, label));
    }
}
