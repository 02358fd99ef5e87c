//! The conditions that a pod waits for before it is bound to a node with a device.

use std::collections::HashSet;

use coracle_schema::Cursor;

use super::identifiers;
use crate::FieldErrors;
use crate::rules::names;

const LISTS: [&str; 2] = ["bindingConditions", "bindingFailureConditions"];
const MAX_CONDITIONS: usize = 4;

/// `device` is one that is offered, or one that is allocated.
pub(super) fn validate(device: &Cursor<'_>, errors: &mut FieldErrors) {
    let [good, bad] = LISTS;
    for (own, other) in [(good, bad), (bad, good)] {
        let (conditions, mut seen) = (device.get(own), HashSet::new());
        for condition in identifiers::at_most(&conditions, MAX_CONDITIONS, errors) {
            errors.check(&condition, names::qualified_name);
        }
        conditions.items().filter(|it| !seen.insert(it.str())).for_each(|condition| errors.duplicate(&condition));
        if conditions.is_empty() && !device.get(other).is_empty() {
            errors.invalid(&conditions, format_args!("{own} are required to use {other}"));
        }
    }
    let awaited: HashSet<&str> = device.get(good).strings().collect();
    for condition in device.get(bad).items().filter(|condition| awaited.contains(condition.str())) {
        errors.invalid(&condition, format_args!("{bad} must not overlap with {good}"));
    }
}
