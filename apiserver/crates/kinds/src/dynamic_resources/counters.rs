//! The counters that the devices of one slice draw on together, such as the memory of a card that is partitioned.

use std::collections::{HashMap, HashSet};

use coracle_schema::Cursor;

use super::identifiers::abridged;
use crate::FieldErrors;
use crate::rules::names;

const MAX_SHARED: usize = 32;
const MAX_PER_DEVICE: usize = 32;
const MAX_IN_DEVICES: usize = 1024;

/// Checks a slice's spec.
pub(super) fn validate(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let (shared, devices) = (spec.get("sharedCounters"), spec.get("devices"));
    let count = validate_sets(&shared, "name", errors);
    validate_total(&shared, "shared counters", count, MAX_SHARED, errors);
    for name in shared.items().filter_map(|set| set.get("name").present()).filter(|name| !name.is_empty()) {
        errors.check(&name, names::dns_label);
    }

    let offered: HashMap<&str, _> = shared.items().map(|set| (set.get("name").str(), set.get("counters"))).collect();
    let mut total = 0;
    for device in devices.items() {
        let uses = device.get("consumesCounters");
        let count = validate_sets(&uses, "counterSet", errors);
        validate_total(&device, "counters", count, MAX_PER_DEVICE, errors);
        total += count;
        for (set, counters) in uses.items().map(|one| (one.get("counterSet"), one.get("counters"))) {
            let Some(known) = offered.get(set.str()) else {
                errors.invalid(&set, "must reference a counterSet defined in the ResourceSlice sharedCounters");
                continue;
            };
            for name in counters.keys().filter(|name| !known.key(name).exists()) {
                errors.invalid_value(
                    &counters,
                    name,
                    "must reference a counter defined in the ResourceSlice sharedCounters",
                );
            }
        }
    }
    validate_total(&devices, "counters in devices", total, MAX_IN_DEVICES, errors);
}

/// Returns how many counters the sets have in all.
fn validate_sets(sets: &Cursor<'_>, name_field: &str, errors: &mut FieldErrors) -> usize {
    let mut seen = HashSet::new();
    for (name, counters) in sets.items().map(|set| (set.get(name_field), set.get("counters"))) {
        errors.require(&name);
        if !seen.insert(name.str()) {
            errors.duplicate(&name);
        }
        errors.require(&counters);
        for counter in counters.keys() {
            errors.check_text(counters.path().key(&abridged(counter, 63)), counter, names::dns_label);
        }
    }
    sets.items().map(|set| set.get("counters").len()).sum()
}

fn validate_total(holder: &Cursor<'_>, what: &str, count: usize, max: usize, errors: &mut FieldErrors) {
    if count > max {
        errors.invalid_value(holder, count, format_args!("the total number of {what} must not exceed {max}"));
    }
}
