//! What a machine is to become, with every default filled in and checked.

use std::net::{IpAddr, Ipv4Addr};

use coracle_kinds::Minor;
use coracle_kinds::rules::names::dns_subdomain;
use ipnet::{IpNet, Ipv4Net};

use crate::flags::{Choices, Cni};

const PODS: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 244, 0, 0), 16);
const SERVICES: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 96, 0, 0), 16);
const DNS_POSITION: usize = 10;
/// kube-controller-manager refuses a range with more than 2^16 nodes' worth of addresses.
const MOST_NODE_BITS: u8 = 16;

pub struct Plan {
    /// Whether the control plane is on another machine.
    pub joins: bool,
    pub node_name: String,
    pub address: Option<IpAddr>,
    pub pods: IpNet,
    pub services: IpNet,
    pub dns: IpAddr,
    /// The addresses on the pods' bridge, if there is one: the first node's share.
    pub bridge: Option<IpNet>,
    /// That of the stock programs, if they could be asked.
    pub minor: Option<Minor>,
}

pub fn host_name() -> Result<String, String> {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname");
    name.map(|name| name.trim().to_ascii_lowercase())
        .map_err(|error| format!("give --node-name: no host name ({error})"))
}

impl Plan {
    pub fn new(choices: &Choices, joins: bool) -> Result<Self, String> {
        let node_name = choices.node_name.clone().unwrap_or_default();
        if !dns_subdomain(&node_name).is_empty() {
            return Err(format!("{node_name:?} cannot name a node; give --node-name a lower-case DNS name"));
        }
        let address = choices.advertise_address;
        if address.is_some_and(|address| address.is_loopback() || address.is_unspecified() || address.is_multicast()) {
            return Err("--advertise-address must be an address at which pods can reach this machine".to_owned());
        }
        let pods = choices.cluster_cidr.unwrap_or(PODS.into()).trunc();
        let services = choices.service_cluster_ip_range.unwrap_or(SERVICES.into()).trunc();
        if pods.contains(&services) || services.contains(&pods) {
            return Err(format!("the pods' range {pods} and the Services' range {services} overlap"));
        }
        let is_ipv4 = services.addr().is_ipv4();
        if [pods.addr()].into_iter().chain(address).any(|other| other.is_ipv4() != is_ipv4) {
            return Err("the address and both ranges must be of one IP family".to_owned());
        }
        let node_prefix: u8 = if is_ipv4 { 24 } else { 64 };
        let widest = node_prefix - MOST_NODE_BITS;
        let share = IpNet::new(pods.network(), node_prefix).ok();
        let share = share.filter(|_| (widest..=node_prefix).contains(&pods.prefix_len()));
        let share = share.ok_or_else(|| format!("--cluster-cidr must be between a /{widest} and a /{node_prefix}"))?;
        let dns = services.hosts().filter(|address| *address != services.network()).nth(DNS_POSITION - 1);
        let dns = dns.ok_or("--service-cluster-ip-range has too few addresses")?;
        if joins && choices.cni == Some(Cni::Bridge) {
            return Err(
                "--cni=bridge serves a single box; a cluster of several needs a plugin such as flannel".to_owned()
            );
        }
        let bridge = (!joins && choices.cni != Some(Cni::None)).then_some(share);
        Ok(Plan { joins, node_name, address, pods, services, dns, bridge, minor: None })
    }
}
