//! What a machine is to become, with every default filled in and checked.

use std::net::{IpAddr, Ipv4Addr};

use coracle::ClusterName;
use coracle_kinds::Minor;
use coracle_kinds::rules::names::dns_subdomain;
use ipnet::{IpNet, Ipv4Net};

use crate::flags::{Choices, Cni};

const PODS: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 244, 0, 0), 16);
const SERVICES: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 96, 0, 0), 16);
const DNS_POSITION: usize = 10;
/// A range may not have more than 2^16 nodes' worth of addresses.
const MOST_NODE_BITS: u8 = 16;

pub struct Plan {
    /// Whether the control plane is on another machine.
    pub joins: bool,
    pub node_name: String,
    pub cluster_name: Option<ClusterName>,
    pub address: Option<IpAddr>,
    pub has_stock_components: bool,
    pub pods: Vec<IpNet>,
    pub services: Vec<IpNet>,
    pub dns: IpAddr,
    /// The addresses on the pods' bridge, if there is one: the first node's shares.
    pub bridge: Option<Vec<IpNet>>,
    /// That of the stock programs, if they could be asked.
    pub minor: Option<Minor>,
}

pub fn host_name() -> Result<String, String> {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname");
    name.map(|name| name.trim().to_ascii_lowercase())
        .map_err(|error| format!("give --node-name: no host name ({error})"))
}

/// The first node's.
fn share(pods: &IpNet) -> Result<IpNet, String> {
    let node_prefix: u8 = if pods.addr().is_ipv4() { 24 } else { 64 };
    let widest = node_prefix - MOST_NODE_BITS;
    let share = IpNet::new(pods.network(), node_prefix).ok();
    let share = share.filter(|_| (widest..=node_prefix).contains(&pods.prefix_len()));
    share.ok_or_else(|| format!("--cluster-cidr must be between a /{widest} and a /{node_prefix}"))
}

fn ranges(given: &[IpNet], default: Ipv4Net) -> Vec<IpNet> {
    if given.is_empty() { vec![default.into()] } else { given.iter().map(IpNet::trunc).collect() }
}

impl Plan {
    pub fn new(choices: &Choices, joins: bool) -> Result<Self, String> {
        let node_name = choices.node_name.clone().unwrap_or_default();
        if !dns_subdomain(&node_name).is_empty() {
            return Err(format!("{node_name:?} cannot name a node; give --node-name a lower-case DNS name"));
        }
        if joins && choices.cluster_name.is_some() {
            return Err("--cluster-name has no meaning on a node that joins; give it on the server".to_owned());
        }
        let cluster_name = choices.cluster_name.as_deref().map(str::parse::<ClusterName>).transpose();
        let cluster_name = cluster_name.map_err(|error| format!("bad value for --cluster-name: {error}"))?;
        let address = choices.advertise_address;
        if address.is_some_and(|address| address.is_loopback() || address.is_unspecified() || address.is_multicast()) {
            return Err("--advertise-address must be an address at which pods can reach this machine".to_owned());
        }
        let (pods, services) =
            (ranges(&choices.cluster_cidr, PODS), ranges(&choices.service_cluster_ip_range, SERVICES));
        let [families, of_pods] =
            [&services, &pods].map(|all| all.iter().map(|it| it.addr().is_ipv4()).collect::<Vec<_>>());
        let is_one_of_each = matches!(families[..], [_] | [true, false] | [false, true]);
        if !is_one_of_each || families != of_pods || address.is_some_and(|address| address.is_ipv4() != families[0]) {
            return Err(
                "the address and both ranges must be of one IP family, and a second pair of ranges of the other"
                    .to_owned(),
            );
        }
        if let Some((pods, services)) = pods.iter().zip(&services).find(|(a, b)| a.contains(*b) || b.contains(*a)) {
            return Err(format!("the pods' range {pods} and the Services' range {services} overlap"));
        }
        let shares = pods.iter().map(share).collect::<Result<_, _>>()?;
        let dns = services[0].hosts().filter(|address| *address != services[0].network()).nth(DNS_POSITION - 1);
        let dns = dns.ok_or("--service-cluster-ip-range has too few addresses")?;
        if joins && choices.cni == Some(Cni::Bridge) {
            return Err(
                "--cni=bridge serves a single box; a cluster of several needs a plugin such as flannel".to_owned()
            );
        }
        let bridge = (!joins && choices.cni != Some(Cni::None)).then_some(shares);
        let has_stock_components = choices.stock_components == Some(true);
        Ok(Plan {
            joins,
            node_name,
            cluster_name,
            address,
            has_stock_components,
            pods,
            services,
            dns,
            bridge,
            minor: None,
        })
    }
}
