//! Required affinity and anti-affinity: the pod's own, and the anti-affinity of the pods that are placed.

use coracle_schema::Text;
use foldhash::HashMap;

use super::{Filter, Site, require, require_room};
use crate::cache::{Cache, Query, Sums};
use crate::digest::{Pod, Stance, Term};
use crate::placement::Attempt;

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    let Attempt { cache, pod, .. } = attempt;
    let required: Vec<_> = pod.needs.terms_that(Stance::Requires).collect();
    // One pod must satisfy all the terms of affinity, while each term of anti-affinity stands alone.
    let friends = (!required.is_empty()).then(|| Presence::of(cache, &required));
    let foes: Vec<_> = pod.needs.terms_that(Stance::Forbids).map(|term| Presence::of(cache, &[term])).collect();
    let mut bans = HashMap::<&Text, Sums>::default();
    for (term, hosts) in cache.terms.iter().filter(|(term, _)| is_ban(cache, term, pod)) {
        bans.entry(&term.topology).or_insert_with(|| cache.sums(&term.topology)).add_all(hosts, 1);
    }
    Some(Box::new(move |site| {
        let has_friends = friends.as_ref().is_none_or(|friends| friends.welcomes(cache, pod, site));
        require(has_friends, "node(s) didn't match pod affinity rules")?;
        let has_foes = foes.iter().any(|foes| foes.around(cache, site).any(|count| count > Some(0)));
        require_room(!has_foes, "node(s) didn't match pod anti-affinity rules")?;
        require_room(!is_banned(cache, pod, &bans, site), "node(s) didn't satisfy existing pods anti-affinity rules")
    }))
}

fn is_ban(cache: &Cache, term: &Term, pod: &Pod) -> bool {
    term.stance == Stance::Forbids && cache.selects(&term.pods, pod)
}

fn is_banned(cache: &Cache, pod: &Pod, bans: &HashMap<&Text, Sums>, site: &Site<'_>) -> bool {
    let remains = |(topology, sums): (&&Text, &Sums)| {
        let terms = site.without.iter().flat_map(|gone| &gone.needs.terms);
        let lifted = terms.filter(|term| term.topology == **topology && is_ban(cache, term, pod)).count();
        sums.around(site.host) > Some(lifted as i64)
    };
    let mut arriving = site.with.iter().flat_map(|nominee| &nominee.needs.terms);
    bans.iter().any(remains)
        || arriving.any(|term| is_ban(cache, term, pod) && site.host.node.labels.get(&term.topology).is_some())
}

/// Where the pods are that all of some terms select.
struct Presence {
    query: Query,
    /// One for each term.
    sums: Vec<Sums>,
    total: i64,
}

impl Presence {
    fn of(cache: &Cache, terms: &[&Term]) -> Self {
        let query = Query { selectors: terms.iter().map(|term| term.pods.clone()).collect(), counts_deleted: true };
        let hosts = cache.tally(&query);
        let mut sums: Vec<_> = terms.iter().map(|term| cache.sums(&term.topology)).collect();
        sums.iter_mut().for_each(|sums| sums.add_all(&hosts, 1));
        Presence { query, total: sums.iter().flat_map(|sums| &sums.by_domain).sum(), sums }
    }

    /// How many are in the site's domain, for each term.
    fn around(&self, cache: &Cache, site: &Site<'_>) -> impl Iterator<Item = Option<i64>> {
        let more = site.more(|pod| self.query.counts(&cache.catalog, pod));
        self.sums.iter().map(move |sums| sums.around(site.host).map(|count| count + more))
    }

    /// The first pod of a group that wants to be together may go anywhere.
    fn welcomes(&self, cache: &Cache, pod: &Pod, site: &Site<'_>) -> bool {
        let more = site.more(|pod| self.query.counts(&cache.catalog, pod)) * self.sums.len() as i64;
        let is_first = self.total + more == 0 && self.query.counts(&cache.catalog, pod);
        self.around(cache, site).all(|count| count.is_some_and(|count| count > 0 || is_first))
    }
}
