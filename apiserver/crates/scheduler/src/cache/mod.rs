//! The nodes, the pods on them, and whatever else a decision reads.
//!
//! A pod counts on its node from the moment that it is placed, before its binding is written. Nothing here outlives the
//! process: after a start it is built anew from the stored objects.

mod catalog;
mod tally;
mod topology;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use coracle_schema::Text;
use foldhash::HashMap;

pub use self::catalog::{Catalog, Table, within};
use self::tally::Tallies;
pub use self::tally::{PerHost, Query};
pub use self::topology::{Sums, Topology};
use crate::digest::{Amounts, Node, Pod, PodSelector, Selector, Term, fingerprint};
use crate::placement::Preparation;

/// A node's position in the cache, for as long as it exists.
pub type HostId = usize;

/// A node with its pods.
pub struct Host {
    pub id: HostId,
    pub node: Arc<Node>,
    pub pods: Vec<Arc<Pod>>,
    pub requested: Amounts,
    pub scored_requests: [i128; 2],
    /// The pods that room is being kept for.
    pub nominees: Vec<Arc<Pod>>,
}

/// A pod, and the name of its node, which need not exist.
type Located = (Arc<Pod>, Text);

#[derive(Default)]
pub struct Cache {
    hosts: Vec<Option<Host>>,
    ids: HashMap<Text, HostId>,
    /// By the fingerprints of their names, so that any stretch of it is a fair sample of zones and sizes.
    order: Vec<HostId>,
    real_nodes: usize,
    placed: BTreeMap<Text, Located>,
    nominations: HashMap<Text, Located>,
    /// Where the pods are that have each rule of affinity.
    pub terms: HashMap<Term, PerHost>,
    /// On how many nodes each image is.
    pub images: HashMap<u64, i64>,
    /// How many placed pods use each volume claim.
    pub claim_users: HashMap<String, i64>,
    /// What is being written for placed pods, by the tickets of the jobs. It counts as done.
    pub promises: HashMap<u64, Arc<Preparation>>,
    pub catalog: Catalog,
    tallies: RefCell<Tallies>,
    topologies: RefCell<HashMap<Text, Arc<Topology>>>,
}

/// Keeps no zeros.
fn count<K: Hash + Eq + Clone>(counts: &mut HashMap<K, i64>, key: &K, change: i64) {
    let count = counts.entry(key.clone()).or_default();
    *count += change;
    if *count == 0 {
        counts.remove(key);
    }
}

impl Cache {
    pub fn node_count(&self) -> usize {
        self.order.len()
    }

    pub fn host(&self, name: &str) -> Option<&Host> {
        self.by_id(*self.ids.get(name)?)
    }

    pub fn by_id(&self, id: HostId) -> Option<&Host> {
        self.hosts.get(id)?.as_ref()
    }

    fn host_mut(&mut self, name: &str) -> Option<&mut Host> {
        self.hosts[*self.ids.get(name)?].as_mut()
    }

    /// Every host once, from any position on.
    pub fn hosts_from(&self, start: usize) -> impl Iterator<Item = &Host> {
        let (before, after) = self.order.split_at(start % self.order.len().max(1));
        after.iter().chain(before).filter_map(|id| self.by_id(*id))
    }

    /// A simulated node is of use only while there is no real one.
    pub fn is_in_use(&self, node: &Node) -> bool {
        !node.offer.is_simulated || self.real_nodes == 0
    }

    pub fn placed(&self, key: &str) -> Option<&Located> {
        self.placed.get(key)
    }

    pub fn nomination(&self, key: &str) -> Option<&Text> {
        self.nominations.get(key).map(|(_, node)| node)
    }

    pub fn selects(&self, selector: &PodSelector, pod: &Pod) -> bool {
        self.catalog.selects(selector, pod)
    }

    /// Returns whether the change may let a pod fit that did not.
    pub fn set_node(&mut self, name: &str, node: Option<Arc<Node>>) -> bool {
        let old = self.host(name).map(|host| host.node.clone());
        for (node, sign) in [(&old, -1), (&node, 1)] {
            let Some(node) = node else { continue };
            node.images.iter().for_each(|(image, _)| count(&mut self.images, image, sign));
            self.real_nodes =
                self.real_nodes.saturating_add_signed(sign as isize * isize::from(!node.offer.is_simulated));
        }
        let is_relabelled = old.as_ref().map(|old| &old.labels) != node.as_ref().map(|node| &node.labels);
        if is_relabelled {
            self.topologies.get_mut().clear();
        }
        let is_news = is_relabelled || old.as_ref().map(|old| &old.offer) != node.as_ref().map(|node| &node.offer);
        match (self.host_mut(name), node) {
            (Some(host), Some(node)) => host.node = node,
            (None, Some(node)) => self.add_host(node),
            (_, None) => self.remove_host(name),
        }
        is_news
    }

    fn add_host(&mut self, node: Arc<Node>) {
        let vacant = (self.order.len() < self.hosts.len()).then(|| self.hosts.iter().position(Option::is_none));
        let id = vacant.flatten().unwrap_or_else(|| {
            self.hosts.push(None);
            self.hosts.len() - 1
        });
        let name = node.key.clone();
        let rank = |id: &HostId| self.by_id(*id).map(|host| fingerprint(host.node.key.as_str()));
        let position = self.order.partition_point(|other| rank(other) < Some(fingerprint(name.as_str())));
        self.order.insert(position, id);
        self.ids.insert(name.clone(), id);
        let here = |(pod, node): &Located| (*node == name).then(|| pod.clone());
        let (pods, nominees): (Vec<_>, _) =
            (self.placed.values().filter_map(here).collect(), self.nominations.values().filter_map(here).collect());
        self.hosts[id] =
            Some(Host { id, node, pods: Vec::new(), requested: Amounts::default(), scored_requests: [0; 2], nominees });
        pods.iter().for_each(|pod| self.account(pod, &name, 1));
    }

    fn remove_host(&mut self, name: &str) {
        let pods = self.host(name).map(|host| host.pods.clone()).unwrap_or_default();
        pods.iter().for_each(|pod| self.account(pod, name, -1));
        if let Some(id) = self.ids.remove(name) {
            self.hosts[id] = None;
            self.order.retain(|other| *other != id);
        }
    }

    /// Puts a pod on a node, in the place of any earlier state of it.
    pub fn place(&mut self, pod: &Arc<Pod>, node: &Text) {
        match self.placed.insert(pod.key.clone(), (pod.clone(), node.clone())) {
            Some((old, old_node)) if old_node == *node && old.is_like(pod) => {
                let mut pods = self.host_mut(node).into_iter().flat_map(|host| &mut host.pods);
                if let Some(kept) = pods.find(|kept| Arc::ptr_eq(kept, &old)) {
                    *kept = pod.clone();
                }
            }
            old => {
                old.into_iter().for_each(|(old, old_node)| self.account(&old, &old_node, -1));
                self.account(pod, node, 1);
            }
        }
    }

    /// Returns whether the pod was placed.
    pub fn unplace(&mut self, key: &str) -> bool {
        self.placed.remove(key).map(|(pod, node)| self.account(&pod, &node, -1)).is_some()
    }

    /// `sign` is 1 for a pod that comes, and -1 for one that goes.
    fn account(&mut self, pod: &Arc<Pod>, node: &str, sign: i64) {
        let Some(host) = self.host_mut(node) else { return };
        if sign > 0 {
            host.pods.push(pod.clone());
            host.requested.add(&pod.needs.requests);
        } else {
            host.pods.retain(|other| !Arc::ptr_eq(other, pod));
            host.requested.subtract(&pod.needs.requests);
        }
        let scored = host.scored_requests.iter_mut().zip(pod.needs.scored_requests);
        scored.for_each(|(sum, own)| *sum += own * i128::from(sign));
        let id = host.id;
        for term in &pod.needs.terms {
            let hosts = self.terms.entry(term.clone()).or_default();
            count(hosts, &id, sign);
            if hosts.is_empty() {
                self.terms.remove(term);
            }
        }
        pod.volume_claim_keys().for_each(|claim| count(&mut self.claim_users, &claim, sign));
        self.tallies.get_mut().account(&self.catalog, pod, id, sign);
    }

    /// Keeps room for a pod on a node, or on none if the name is empty. Returns whether that frees room elsewhere.
    pub fn nominate(&mut self, pod: &Arc<Pod>, node: &str) -> bool {
        let old = self.nominations.remove(&pod.key).map(|(_, node)| node);
        if let Some(host) = old.as_ref().and_then(|old| self.host_mut(old)) {
            host.nominees.retain(|other| other.key != pod.key);
        }
        if !node.is_empty() {
            self.nominations.insert(pod.key.clone(), (pod.clone(), node.into()));
            self.host_mut(node).into_iter().for_each(|host| host.nominees.push(pod.clone()));
        }
        old.is_some_and(|old| old != node)
    }
}

impl Catalog {
    fn selects(&self, selector: &PodSelector, pod: &Pod) -> bool {
        if !Selector::selects(&selector.labels, &pod.labels) {
            return false;
        }
        let namespace = pod.namespace();
        selector.namespaces.iter().any(|name| name == namespace)
            || selector
                .namespace_labels
                .as_ref()
                .is_some_and(|Selector(labels)| labels.matches(|name| self.namespaces.get(namespace)?.labels.get(name)))
    }
}
