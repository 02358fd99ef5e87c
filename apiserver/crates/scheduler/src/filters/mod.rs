//! The rules that keep a pod off a node.

mod cordon;
mod declared_features;
mod device_claims;
mod host_ports;
mod node_affinity;
mod pod_affinity;
mod resources;
mod simulated;
mod taints;
mod topology_spread;
mod volume_binding;
mod volume_conflicts;
mod volume_limits;
mod volume_zone;

use std::borrow::Cow;
use std::sync::Arc;

pub use self::node_affinity::named_nodes;
use crate::cache::Host;
use crate::changes::Changes;
use crate::digest::Pod;
use crate::placement::Attempt;

/// The first to refuse a node gives its reason, so this is the order of kube-scheduler. Beside each are the changes,
/// besides those of nodes, that may alter its answer.
const FILTERS: [(Prepare, Changes); 14] = [
    (simulated::prepare, Changes::NONE),
    (cordon::prepare, Changes::NONE),
    (taints::prepare, Changes::NONE),
    (node_affinity::prepare, Changes::NONE),
    (host_ports::prepare, Changes::DEPARTURES),
    (resources::prepare, Changes::DEPARTURES.and(Changes::DEVICES)),
    (volume_conflicts::prepare, Changes::DEPARTURES.and(Changes::STORAGE)),
    (volume_limits::prepare, Changes::DEPARTURES.and(Changes::STORAGE)),
    (volume_binding::prepare, Changes::STORAGE),
    (volume_zone::prepare, Changes::STORAGE),
    (topology_spread::prepare, Changes::PODS),
    (pod_affinity::prepare, Changes::PODS),
    (device_claims::prepare, Changes::DEVICES),
    (declared_features::prepare, Changes::NONE),
];

/// Does the work that is the same for all nodes. `None` if the filter has nothing to say about this pod.
type Prepare = for<'a> fn(&'a Attempt<'a>) -> Option<Filter<'a>>;
type Filter<'a> = Box<dyn Fn(&Site<'_>) -> Verdict + 'a>;
type Verdict = Result<(), Refusal>;

pub struct Refusal {
    pub reasons: Vec<Cow<'static, str>>,
    /// Whether removing pods from the node might help.
    pub is_curable: bool,
    pub awaits: Changes,
}

/// A node as it would be if some pods left and others came.
struct Site<'a> {
    host: &'a Host,
    without: &'a [&'a Arc<Pod>],
    with: &'a [&'a Arc<Pod>],
}

pub struct Filters<'a> {
    pod: &'a Pod,
    filters: Vec<(Filter<'a>, Changes)>,
}

impl Refusal {
    pub fn lasting(reason: impl Into<Cow<'static, str>>) -> Self {
        Refusal { reasons: vec![reason.into()], is_curable: false, awaits: Changes::NONE }
    }

    fn curable(reason: impl Into<Cow<'static, str>>) -> Self {
        Refusal { is_curable: true, ..Refusal::lasting(reason) }
    }
}

/// For what the node's pods have no part in.
fn require(holds: bool, reason: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(Refusal::lasting(reason)) }
}

/// For what the node's pods stand in the way of.
fn require_room(holds: bool, reason: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(Refusal::curable(reason)) }
}

impl Site<'_> {
    fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        let staying = self.host.pods.iter().filter(|pod| !self.without.iter().any(|gone| Arc::ptr_eq(gone, pod)));
        staying.chain(self.with.iter().copied())
    }

    /// By how much a sum over the node's pods differs from what the cache has.
    fn difference(&self, amount: impl Fn(&Pod) -> i128) -> i128 {
        let sum = |pods: &[&Arc<Pod>]| pods.iter().map(|pod| amount(pod)).sum::<i128>();
        sum(self.with) - sum(self.without)
    }

    /// The same for a number of pods.
    fn more(&self, counts: impl Fn(&Pod) -> bool) -> i64 {
        self.difference(|pod| counts(pod).into()) as i64
    }
}

impl<'a> Filters<'a> {
    pub fn new(attempt: &'a Attempt<'a>) -> Self {
        let filters = FILTERS.iter().filter_map(|(prepare, awaits)| Some((prepare(attempt)?, *awaits)));
        Filters { pod: attempt.pod, filters: filters.collect() }
    }

    /// The pod must fit whether or not the node's nominees of at least its priority arrive.
    pub fn check(&self, host: &Host, without: &[&Arc<Pod>]) -> Verdict {
        let is_rival = |other: &&Arc<Pod>| other.priority() >= self.pod.priority() && other.key != self.pod.key;
        let rivals: Vec<_> = host.nominees.iter().filter(is_rival).collect();
        if !rivals.is_empty() {
            self.run(&Site { host, without, with: &rivals })?;
        }
        self.run(&Site { host, without, with: &[] })
    }

    fn run(&self, site: &Site<'_>) -> Verdict {
        let mut filters = self.filters.iter();
        filters.try_for_each(|(filter, awaits)| filter(site).map_err(|refusal| Refusal { awaits: *awaits, ..refusal }))
    }
}
