//! Addresses from 240.0.0.0/8, which is reserved and leads nowhere. Each node has a /24, and its first address.

use std::net::{IpAddr, Ipv4Addr};

use coracle_cluster::{Index, Meta, Pod, Shared};
use coracle_schema::Text;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use crate::digest::fingerprint;

/// The addresses that have been given out but are not in the informer yet, by the uids of their pods.
#[derive(Default)]
pub struct Addresses(Mutex<HashMap<Text, IpAddr>>);

fn address(node: u16, host: u8) -> IpAddr {
    let [high, low] = node.to_be_bytes();
    Ipv4Addr::new(240, high, low, host).into()
}

pub fn of_node(node: u16) -> IpAddr {
    address(node, 1)
}

impl Addresses {
    /// `None` while the node has none left.
    pub fn take(&self, pods: &Shared<Pod>, pod: &Meta, (node, number): (&str, u16)) -> Option<IpAddr> {
        let mut given = self.0.lock();
        // A pod that is not listed would never be forgotten.
        pods.get(&pod.key).filter(|listed| listed.uid == pod.uid)?;
        let neighbours = pods.find(Index::Node, node);
        let others = neighbours.iter().filter(|other| !other.has_ended() && other.uid != pod.uid);
        let taken: HashSet<_> = others.flat_map(|other| other.addresses.iter().chain(given.get(&other.uid))).collect();
        // Starting anywhere makes it unlikely that a pod gets the address of the one that it replaces.
        let first = fingerprint(pod.uid.as_str()) % 253;
        let free =
            (0..253).map(|step| address(number, 2 + ((first + step) % 253) as u8)).find(|it| !taken.contains(it))?;
        given.insert(pod.uid.clone(), free);
        Some(free)
    }

    pub fn forget(&self, pod: &Meta) {
        self.0.lock().remove(&pod.uid);
    }
}
