//! Prefers domains with few of the pod's like. A pod without constraints is spread over nodes and zones.

use coracle_cluster::kinds;

use super::BEST;
use crate::cache::{Host, within};
use crate::digest::{HOSTNAME, PodSelector, Selector, Spread, ZONE};
use crate::placement::Attempt;
use crate::spreading::Census;

/// The labels to spread by, each with its `maxSkew`.
const DEFAULTS: [(&str, i64); 2] = [(HOSTNAME, 3), (ZONE, 5)];

pub fn score<'a>(attempt: &'a Attempt<'a>, hosts: &[&Host]) -> Option<Vec<i64>> {
    let own = &attempt.pod.needs.spreads;
    let defaults = if own.is_empty() { defaults(attempt) } else { Vec::new() };
    let spreads: Vec<_> = own.iter().filter(|spread| !spread.is_required).chain(&defaults).collect();
    let censuses: Vec<_> = Census::take(attempt, &spreads, !own.is_empty()).collect();
    let first = censuses.first()?;
    let mut crowding: Vec<_> = hosts.iter().map(|host| first.has_all_labels(host).then_some(0.0)).collect();
    for census in &censuses {
        add_crowding(census, hosts, &mut crowding);
    }
    let crowding: Vec<_> = crowding.into_iter().map(|sum| sum.map(|sum: f64| sum.round() as i64)).collect();
    let (least, most) = (*crowding.iter().flatten().min()?, *crowding.iter().flatten().max()?);
    let scaled = |own: i64| (BEST * (most + least - own)).checked_div(most).unwrap_or(BEST);
    Some(crowding.into_iter().map(|own| own.map_or(0, scaled)).collect())
}

/// A pod weighs more in a topology of many domains, whose counts are small. A greater `maxSkew` flattens differences.
fn add_crowding(census: &Census<'_>, hosts: &[&Host], crowding: &mut [Option<f64>]) {
    let (topology, is_by_host) = (&census.sums.topology, census.spread.topology == HOSTNAME);
    let ranked = hosts.iter().zip(&*crowding).filter(|(_, sum)| sum.is_some()).map(|(host, _)| host.id);
    // The nodes without the label make one more domain.
    let mut is_seen = vec![false; topology.size + 1];
    let is_new = |id: &usize| !std::mem::replace(&mut is_seen[topology.domain(*id).unwrap_or(topology.size)], true);
    let domains = if is_by_host { ranked.count() } else { ranked.filter(is_new).count() };
    let weight = (domains as f64 + 2.0).ln();
    for (host, sum) in hosts.iter().zip(crowding) {
        let (Some(sum), Some(around)) = (sum, census.sums.around(host)) else { continue };
        let count = if is_by_host { census.per_host.get(&host.id).copied().unwrap_or_default() } else { around };
        *sum += count as f64 * weight + (census.spread.max_skew - 1) as f64;
    }
}

/// A pod's like are those that its controller and all its Services select.
fn defaults(attempt: &Attempt<'_>) -> Vec<Spread> {
    let (catalog, pod) = (&attempt.cache.catalog, attempt.pod);
    let controllers = [
        (&kinds::REPLICA_SETS, &catalog.replica_sets),
        (&kinds::STATEFUL_SETS, &catalog.stateful_sets),
        (&kinds::REPLICATION_CONTROLLERS, &catalog.replication_controllers),
    ];
    let controller = controllers.into_iter().find_map(|(kind, table)| table.get(pod.controller_key(kind)?.as_str()));
    let services = within(&catalog.services, pod.namespace()).filter(|service| service.selects(&pod.labels));
    let selectors = controller.into_iter().chain(services).filter_map(|owner| owner.selector.clone());
    let selectors = selectors.filter(|selector| !selector.is_empty());
    let pods: Vec<_> = selectors.map(|it| PodSelector::within(pod.namespace(), Some(Selector(it)))).collect();
    let spread = |(label, max_skew): (&str, i64)| Spread {
        is_required: false,
        topology: label.into(),
        max_skew,
        min_domains: 1,
        pods: pods.clone(),
        honours_affinity: true,
        honours_taints: false,
    };
    if pods.is_empty() { Vec::new() } else { DEFAULTS.map(spread).into() }
}
