//! Lists of resources and their amounts, and those of a whole pod.

use std::collections::BTreeMap;

use coracle_kinds::container_totals;
use coracle_schema::{Cursor, Quantity};

pub(super) type Amounts = BTreeMap<String, Quantity>;

pub(super) const REQUESTS: &str = "resources.requests";
pub(super) const LIMITS: &str = "resources.limits";

pub(super) fn read(list: &Cursor<'_>) -> Amounts {
    list.entries().map(|(name, amount)| (name.to_owned(), amount.quantity().unwrap_or_default())).collect()
}

pub(super) fn add(amounts: &mut Amounts, name: &str, more: Quantity) {
    let sum = amounts.get(name).map_or(more.clone(), |amount| amount.clone() + more);
    amounts.insert(name.to_owned(), sum);
}

/// Keeps the greater amount of each resource.
pub(super) fn raise(amounts: &mut Amounts, others: Amounts) {
    for (name, other) in others {
        if amounts.get(&name).is_none_or(|amount| other > *amount) {
            amounts.insert(name, other);
        }
    }
}

/// The [`REQUESTS`] or [`LIMITS`] that a pod states for itself, and otherwise the most that its containers need at once.
pub(super) fn of_pod(spec: &Cursor<'_>, list: &str) -> Amounts {
    let totals = container_totals(spec, list).into_iter().map(|(name, total)| (name.to_owned(), total));
    totals.chain(read(&spec.get(list))).collect()
}
