//! Ranks the nodes that a pod fits on.

mod balance;
mod device_preference;
mod free_resources;
mod free_storage;
mod images;
mod node_affinity;
mod pod_affinity;
mod taints;
mod topology_spread;

use crate::cache::Host;
use crate::placement::Attempt;

/// With the weights of kube-scheduler.
const SCORES: [(Score, i64); 9] = [
    (taints::score, 3),
    (node_affinity::score, 2),
    (free_resources::score, 1),
    (free_storage::score, 1),
    (topology_spread::score, 2),
    (pod_affinity::score, 2),
    (device_preference::score, 2),
    (balance::score, 1),
    (images::score, 1),
];
const BEST: i64 = 100;

/// From 0 to [`BEST`] for each host. `None` if all are alike.
type Score = for<'a> fn(&'a Attempt<'a>, &[&Host]) -> Option<Vec<i64>>;

pub fn totals<'a>(attempt: &'a Attempt<'a>, hosts: &[&Host]) -> Vec<i64> {
    let mut totals = vec![0; hosts.len()];
    for (score, weight) in SCORES.iter().filter(|_| hosts.len() > 1) {
        let scores = score(attempt, hosts).into_iter().flatten();
        totals.iter_mut().zip(scores).for_each(|(total, score)| *total += score * weight);
    }
    totals
}

/// Scales the measures so that the greatest is [`BEST`].
fn relative(hosts: &[&Host], measure: impl Fn(&Host) -> i64) -> Option<Vec<i64>> {
    let measures: Vec<_> = hosts.iter().map(|host| measure(host)).collect();
    let greatest = measures.iter().copied().max().filter(|greatest| *greatest > 0)?;
    Some(measures.into_iter().map(|measure| measure * BEST / greatest).collect())
}
