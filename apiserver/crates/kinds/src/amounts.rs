//! Lists of resources and their amounts, and those of a whole pod.

use std::collections::BTreeMap;

use crate::container_totals;
use coracle_schema::{Cursor, Quantity};

pub type Amounts = BTreeMap<String, Quantity>;

pub const REQUESTS: &str = "resources.requests";
pub const LIMITS: &str = "resources.limits";

pub fn read(list: &Cursor<'_>) -> Amounts {
    list.entries().map(|(name, amount)| (name.to_owned(), amount.quantity().unwrap_or_default())).collect()
}

pub fn add(amounts: &mut Amounts, name: &str, more: Quantity) {
    let sum = amounts.get(name).map_or(more.clone(), |amount| amount.clone() + more);
    amounts.insert(name.to_owned(), sum);
}

/// Keeps the greater amount of each resource.
pub fn raise(amounts: &mut Amounts, others: Amounts) {
    for (name, other) in others {
        if amounts.get(&name).is_none_or(|amount| other > *amount) {
            amounts.insert(name, other);
        }
    }
}

/// The [`REQUESTS`] or [`LIMITS`] that a pod states for itself, and otherwise the most that its containers need at once.
pub fn of_pod(spec: &Cursor<'_>, list: &str) -> Amounts {
    let totals = container_totals(spec, list).into_iter().map(|(name, total)| (name.to_owned(), total));
    totals.chain(read(&spec.get(list))).collect()
}

/// The entries in which `amounts` has more than `base`, and by how much.
pub fn beyond(amounts: &Amounts, base: &Amounts) -> Amounts {
    let excess = amounts.iter().map(|(entry, amount)| match base.get(entry) {
        Some(less) => (entry.clone(), amount.clone() - less.clone()),
        None => (entry.clone(), amount.clone()),
    });
    excess.filter(|(_, amount)| amount.is_positive()).collect()
}
