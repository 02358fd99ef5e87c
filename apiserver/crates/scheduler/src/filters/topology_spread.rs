//! No domain may get more than `maxSkew` pods ahead of the emptiest one.

use super::{Filter, Refusal, Site, Verdict, require_room};
use crate::cache::Cache;
use crate::placement::Attempt;
use crate::spreading::Census;

const SKEWED: &str = "node(s) didn't match pod topology spread constraints";
const UNLABELLED: &str = "node(s) didn't match pod topology spread constraints (missing required label)";

struct Bound<'a> {
    census: Census<'a>,
    /// The count and the number of the two emptiest domains. The second matters if the first gains pods.
    emptiest: [Option<(i64, usize)>; 2],
    has_too_few_domains: bool,
    counts_itself: bool,
}

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    let spreads: Vec<_> = attempt.pod.needs.spreads.iter().filter(|spread| spread.is_required).collect();
    if spreads.is_empty() {
        return None;
    }
    let bounds: Vec<_> = Census::take(attempt, &spreads, true).map(|census| Bound::new(attempt, census)).collect();
    Some(Box::new(move |site| bounds.iter().try_for_each(|bound| bound.check(attempt.cache, site))))
}

impl<'a> Bound<'a> {
    fn new(attempt: &Attempt<'_>, census: Census<'a>) -> Self {
        let (mut is_seen, mut domains, mut emptiest) = (vec![false; census.sums.topology.size], 0, [None; 2]);
        for host in attempt.cache.hosts_from(0) {
            let Some(domain) = census.sums.topology.domain(host.id) else { continue };
            if is_seen[domain] || !census.includes(host) {
                continue;
            }
            (is_seen[domain], domains) = (true, domains + 1);
            let entry = Some((census.sums.by_domain[domain], domain));
            match emptiest {
                [first, _] if first.is_none() || entry < first => emptiest = [entry, first],
                [first, second] if second.is_none() || entry < second => emptiest = [first, entry],
                _ => {}
            }
        }
        let counts_itself = census.query.counts(&attempt.cache.catalog, attempt.pod);
        Bound { has_too_few_domains: domains < census.spread.min_domains, census, emptiest, counts_itself }
    }

    fn check(&self, cache: &Cache, site: &Site<'_>) -> Verdict {
        let Census { sums, query, spread, .. } = &self.census;
        let domain = sums.topology.domain(site.host.id).ok_or_else(|| Refusal::lasting(UNLABELLED))?;
        let here = sums.by_domain[domain] + site.more(|pod| !self.census.is_void && query.counts(&cache.catalog, pod));
        let elsewhere = self.emptiest.iter().flatten().find(|(_, other)| *other != domain);
        let least = if self.has_too_few_domains { 0 } else { elsewhere.map_or(here, |(count, _)| here.min(*count)) };
        require_room(here + i64::from(self.counts_itself) - least <= spread.max_skew, SKEWED)
    }
}
