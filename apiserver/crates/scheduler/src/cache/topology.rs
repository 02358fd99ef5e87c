//! Domains: the groups of nodes that have the same value of a label.

use std::sync::Arc;

use coracle_schema::Text;
use foldhash::HashMap;

use super::{Cache, Host, HostId, PerHost};

/// When there are more, all are dropped, and made again as they are needed.
const MAX_TOPOLOGIES: usize = 32;

/// Numbers the domains of one label.
pub struct Topology {
    /// By host. `None` where the label is missing.
    domains: Vec<Option<u32>>,
    pub size: usize,
}

/// A number for each domain.
pub struct Sums {
    pub topology: Arc<Topology>,
    pub by_domain: Vec<i64>,
}

impl Topology {
    pub fn domain(&self, host: HostId) -> Option<usize> {
        self.domains.get(host).copied().flatten().map(|domain| domain as usize)
    }
}

impl Sums {
    pub fn add(&mut self, host: HostId, amount: i64) {
        self.topology.domain(host).into_iter().for_each(|domain| self.by_domain[domain] += amount);
    }

    pub fn add_all(&mut self, hosts: &PerHost, weight: i64) {
        hosts.iter().for_each(|(host, count)| self.add(*host, count * weight));
    }

    /// That of a host's domain, if it is in one.
    pub fn around(&self, host: &Host) -> Option<i64> {
        self.topology.domain(host.id).map(|domain| self.by_domain[domain])
    }
}

impl Cache {
    pub fn topology(&self, label: &Text) -> Arc<Topology> {
        let mut known = self.topologies.borrow_mut();
        if known.len() >= MAX_TOPOLOGIES && !known.contains_key(label) {
            known.clear();
        }
        let number_domains = || {
            let mut numbers = HashMap::default();
            let values = self.hosts.iter().map(|host| host.as_ref()?.node.labels.get(label));
            let domains = values.map(|value| {
                let next = numbers.len() as u32;
                Some(*numbers.entry(value?).or_insert(next))
            });
            Arc::new(Topology { domains: domains.collect(), size: numbers.len() })
        };
        known.entry(label.clone()).or_insert_with(number_domains).clone()
    }

    /// All zero.
    pub fn sums(&self, label: &Text) -> Sums {
        let topology = self.topology(label);
        Sums { by_domain: vec![0; topology.size], topology }
    }
}
