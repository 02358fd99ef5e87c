//! The address at which the rest of the cluster reaches this server.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use tokio::sync::watch;

use crate::operations::certificates::CHECK_INTERVAL;

/// Addresses that are reserved for documentation, so that only a default route leads to them.
const ANYWHERE: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), IpAddr::V6(Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1))];
/// How the names of containers' and guests' networks begin. Other machines cannot reach those.
const INNER_INTERFACES: [&str; 10] =
    ["br-", "cali", "cilium", "cni", "docker", "flannel", "kube-", "podman", "veth", "virbr"];

/// A wildcard is no address to connect to.
pub(crate) fn reachable(bound: SocketAddr) -> SocketAddr {
    match bound.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, bound.port()).into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, bound.port()).into(),
        _ => bound,
    }
}

/// The address, and a task that keeps it up to date. The task ends at once if the configuration fixes the address.
pub(crate) fn follow(
    bind_address: IpAddr,
    advertise_address: Option<IpAddr>,
    port: u16,
) -> (watch::Receiver<SocketAddr>, impl Future<Output = ()> + Send + use<>) {
    let given = advertise_address.filter(|address| !address.is_unspecified()).unwrap_or(bind_address);
    let is_wildcard = given.is_unspecified();
    let mut present = if is_wildcard { choose(given, None) } else { given };
    if is_wildcard && present.is_loopback() {
        tracing::warn!("this machine has no network; the `kubernetes` Service leads nowhere until it has one");
    }
    let (sender, receiver) = watch::channel(SocketAddr::new(present, port));
    let task = async move {
        if !is_wildcard {
            return;
        }
        loop {
            tokio::time::sleep(CHECK_INTERVAL).await;
            let found = choose(given, Some(present));
            if found != present {
                tracing::info!(from = %present, to = %found, "the advertised address has changed");
                present = found;
                sender.send_replace(SocketAddr::new(present, port));
            }
        }
    };
    (receiver, task)
}

fn choose(wildcard: IpAddr, previous: Option<IpAddr>) -> IpAddr {
    // A box whose uplink is down keeps its address, and its own pods go on using that.
    let kept = || previous.filter(|&ip| !ip.is_loopback() && source_towards(wildcard, ip) == Some(ip));
    let on_a_local_network = || {
        let routes = std::fs::read_to_string("/proc/self/net/route").ok()?;
        routes.lines().filter_map(neighbour).find_map(|target| source_towards(wildcard, target.into()))
    };
    let by_default_route = ANYWHERE.into_iter().find_map(|target| source_towards(wildcard, target));
    by_default_route.or_else(kept).or_else(on_a_local_network).unwrap_or_else(|| reachable((wildcard, 0).into()).ip())
}

/// Connecting a UDP socket sends nothing. It only makes the kernel choose a source address.
fn source_towards(wildcard: IpAddr, target: IpAddr) -> Option<IpAddr> {
    let socket = UdpSocket::bind((wildcard, 0)).ok()?;
    socket.connect((target, 9)).ok()?;
    Some(socket.local_addr().ok()?.ip().to_canonical()).filter(|source| match source {
        IpAddr::V4(ip) => !ip.is_loopback() && !ip.is_link_local() && !ip.is_unspecified(),
        IpAddr::V6(ip) => !ip.is_loopback() && !ip.is_unicast_link_local() && !ip.is_unspecified(),
    })
}

/// An address in the network of a line of Linux's routing table, such as `eth0 0001A8C0 00000000 ...`.
fn neighbour(route: &str) -> Option<Ipv4Addr> {
    let mut fields = route.split_whitespace();
    let (interface, network) = (fields.next()?, u32::from_str_radix(fields.next()?, 16).ok()?);
    let is_inner = INNER_INTERFACES.iter().any(|prefix| interface.starts_with(prefix));
    (!is_inner && network != 0).then(|| Ipv4Addr::from(network.to_ne_bytes()) | Ipv4Addr::new(0, 0, 0, 1))
}
