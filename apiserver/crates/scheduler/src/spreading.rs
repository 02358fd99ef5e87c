//! Counts pods by domain for topology spread constraints, required or not.

use std::sync::Arc;

use crate::cache::{Host, PerHost, Query, Sums, Topology};
use crate::digest::Spread;
use crate::placement::Attempt;

/// The counts of one constraint.
pub struct Census<'a> {
    attempt: &'a Attempt<'a>,
    /// A node counts only if it has a domain in each of these.
    topologies: Vec<Arc<Topology>>,
    pub spread: &'a Spread,
    pub query: Query,
    /// An empty selector counts no pods.
    pub is_void: bool,
    pub per_host: Arc<PerHost>,
    pub sums: Sums,
}

impl<'a> Census<'a> {
    pub fn take(
        attempt: &'a Attempt<'a>,
        spreads: &[&'a Spread],
        needs_all_labels: bool,
    ) -> impl Iterator<Item = Self> {
        let cache = attempt.cache;
        let topologies = spreads.iter().filter(|_| needs_all_labels).map(|spread| cache.topology(&spread.topology));
        let topologies: Vec<_> = topologies.collect();
        spreads.iter().map(move |spread| {
            let query = Query { selectors: spread.pods.clone(), counts_deleted: false };
            let is_void = spread.pods.iter().all(|pods| pods.labels.as_ref().is_none_or(|labels| labels.0.is_empty()));
            let per_host = if is_void { Arc::default() } else { cache.tally(&query) };
            let (topologies, sums) = (topologies.clone(), cache.sums(&spread.topology));
            let mut census = Census { attempt, topologies, spread, query, is_void, per_host: per_host.clone(), sums };
            for (id, count) in per_host.iter() {
                if cache.by_id(*id).is_some_and(|host| census.includes(host)) {
                    census.sums.add(*id, *count);
                }
            }
            census
        })
    }

    pub fn has_all_labels(&self, host: &Host) -> bool {
        self.topologies.iter().all(|topology| topology.domain(host.id).is_some())
    }

    /// Whether a node and its pods count.
    pub fn includes(&self, host: &Host) -> bool {
        let (needs, node) = (&self.attempt.pod.needs, &host.node);
        self.has_all_labels(host)
            && self.attempt.cache.is_in_use(node)
            && (!self.spread.honours_affinity || needs.allows(node))
            && (!self.spread.honours_taints || needs.tolerates(node))
    }
}
