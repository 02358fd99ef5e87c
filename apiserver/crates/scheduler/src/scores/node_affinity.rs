//! Prefers nodes by the weights of the pod's preferred node affinity.

use coracle_cluster::node_selector::term_allows;

use super::relative;
use crate::cache::Host;
use crate::placement::Attempt;

pub fn score(attempt: &Attempt<'_>, hosts: &[&Host]) -> Option<Vec<i64>> {
    let terms = attempt.pod.needs.preferred_nodes.as_array()?;
    relative(hosts, |host| {
        let met = terms.iter().filter(|term| term_allows(&term["preference"], &host.node));
        met.filter_map(|term| term["weight"].as_i64()).sum()
    })
}
