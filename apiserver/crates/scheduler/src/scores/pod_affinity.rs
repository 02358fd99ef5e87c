//! Prefers nodes by preferred affinity and anti-affinity between pods, in both directions.

use coracle_schema::Text;
use foldhash::HashMap;

use super::BEST;
use crate::cache::{Host, PerHost, Query, Sums};
use crate::digest::Stance;
use crate::placement::Attempt;

/// The pull of a placed pod that requires this one near it.
const REQUIRED_WEIGHT: i64 = 1;

pub fn score<'a>(attempt: &'a Attempt<'a>, hosts: &[&Host]) -> Option<Vec<i64>> {
    let Attempt { cache, pod, .. } = attempt;
    let mut pulls = HashMap::<&Text, Sums>::default();
    let mut pull = |topology: &'a Text, towards: &PerHost, weight| {
        pulls.entry(topology).or_insert_with(|| cache.sums(topology)).add_all(towards, weight);
    };
    for term in &pod.needs.terms {
        if let Stance::Prefers(weight) = term.stance {
            let query = Query { selectors: vec![term.pods.clone()], counts_deleted: true };
            pull(&term.topology, &cache.tally(&query), weight);
        }
    }
    for (term, holders) in &cache.terms {
        let weight = match term.stance {
            Stance::Prefers(weight) => weight,
            Stance::Requires => REQUIRED_WEIGHT,
            Stance::Forbids => continue,
        };
        if cache.selects(&term.pods, pod) {
            pull(&term.topology, holders, weight);
        }
    }
    if pulls.is_empty() {
        return None;
    }
    let sums: Vec<i64> = hosts.iter().map(|host| pulls.values().filter_map(|it| it.around(host)).sum()).collect();
    let (least, most) = (*sums.iter().min()?, *sums.iter().max()?);
    let scaled = |sum: i64| (BEST as f64 * ((sum - least) as f64 / (most - least) as f64)) as i64;
    (most > least).then(|| sums.into_iter().map(scaled).collect())
}
