//! Gives each node a range for its pods, out of each of the cluster's.
//!
//! The nodes themselves are the only record of what is given out. One key stands for all of them, so one plan runs at a
//! time and sees the writes of the one before.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use coracle_cluster::{Event, Identity, Node, Plan, Write};
use coracle_controllers::ControllerOptions;
use coracle_kinds::rules::network::parse_cidr;
use coracle_schema::Value;
use ipnet::IpNet;

use crate::Context;

struct Pool {
    range: IpNet,
    node_prefix: u8,
}

fn pools(options: &ControllerOptions) -> Vec<Pool> {
    let pool = |range: &IpNet| Pool {
        range: range.trunc(),
        node_prefix: if range.addr().is_ipv4() {
            options.node_cidr_mask_size_ipv4
        } else {
            options.node_cidr_mask_size_ipv6
        },
    };
    options.cluster_cidr.iter().filter(|_| options.allocate_node_cidrs).map(pool).collect()
}

pub(crate) fn check(options: &ControllerOptions) -> Result<(), String> {
    let pools = pools(options);
    match &pools[..] {
        [] if !options.allocate_node_cidrs => {}
        [_] => {}
        [first, second] if first.range.addr().is_ipv4() != second.range.addr().is_ipv4() => {}
        _ => return Err("--allocate-node-cidrs needs one range, or one of each IP family".to_owned()),
    }
    pools.iter().try_for_each(|Pool { range, node_prefix }| {
        let sizes = range.prefix_len().max(1)..=range.max_prefix_len().min(range.prefix_len() + 16);
        let (least, most) = (sizes.start(), sizes.end());
        let problem =
            || format!("the mask size of a node's part of {range} must be from {least} to {most}, not {node_prefix}");
        sizes.contains(node_prefix).then_some(()).ok_or_else(problem)
    })
}

pub(crate) fn start(context: &Context) {
    let shared = Arc::new((pools(&context.options), context.service_ranges.clone()));
    if shared.0.is_empty() {
        return;
    }
    let worker = context.worker(Identity::controller("cidrallocator_node", "node-controller", "cidrAllocator"));
    worker.on_change(&context.cluster.nodes(), |trigger, _, new| {
        if new.is_none_or(|node| node.pod_cidrs.is_empty()) {
            trigger.now("");
        }
    });
    worker.start(move |cluster, _| {
        let shared = shared.clone();
        async move { Ok(reconcile(&shared.0, &shared.1, &cluster.nodes().synced().await?.all())) }
    });
}

fn number(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl Pool {
    /// The search starts behind the last part in use, so that one that has just been freed can rest.
    fn next_free(&self, given: &[IpNet], reserved: &[IpNet]) -> Option<IpNet> {
        let (first, host_bits) = (number(self.range.network()), self.range.max_prefix_len() - self.node_prefix);
        let count = 1u128 << (self.node_prefix - self.range.prefix_len());
        let inside = given.iter().filter(|part| self.range.contains(*part));
        let start = inside.map(|part| ((number(part.broadcast()) - first) >> host_bits) + 1).max().unwrap_or_default();
        let part = |index: u128| {
            let address = first + (index << host_bits);
            let address = match self.range {
                IpNet::V4(_) => IpAddr::from(Ipv4Addr::from_bits(address.try_into().ok()?)),
                IpNet::V6(_) => IpAddr::from(Ipv6Addr::from_bits(address)),
            };
            IpNet::new(address, self.node_prefix).ok()
        };
        let is_free = |part: &IpNet| reserved.iter().chain(given).all(|it| !it.contains(part) && !part.contains(it));
        (start..count).chain(0..start).filter_map(part).find(is_free)
    }
}

fn reconcile(pools: &[Pool], service_ranges: &[IpNet], nodes: &[Arc<Node>]) -> Plan {
    let mut given: Vec<IpNet> =
        nodes.iter().flat_map(|node| &node.pod_cidrs).filter_map(|text| parse_cidr(text)).collect();
    let mut waiting: Vec<_> = nodes.iter().filter(|node| node.pod_cidrs.is_empty() && !node.is_deleted()).collect();
    waiting.sort_by_key(|node| node.created);
    let (mut plan, mut writes) = (Plan::default(), Vec::new());
    for node in waiting {
        let status = |reason| Event::normal(node, reason, format!("Node {} status is now: {reason}", node.key));
        let Some(parts) = pools.iter().map(|pool| pool.next_free(&given, service_ranges)).collect::<Option<Vec<_>>>()
        else {
            plan.event(status("CIDRNotAvailable"));
            continue;
        };
        let texts: Value = parts.iter().map(IpNet::to_string).collect();
        given.extend(parts);
        let assign = move |node: &mut Value| {
            if node["spec"]["podCIDRs"].items().is_empty() {
                (node["spec"]["podCIDR"], node["spec"]["podCIDRs"]) = (texts[0].clone(), texts.clone());
            }
        };
        writes.push(Write::edit(node, assign).on_failure(status("CIDRAssignmentFailed")));
    }
    plan.write_all(writes);
    plan
}

#[cfg(test)]
mod tests {
    use coracle_schema::json;

    use super::*;
    use crate::testing::{edits, node};

    fn given(ranges: &[(&str, u8)], services: &str, held: &[&str], waiting: usize) -> Vec<String> {
        let pools: Vec<_> =
            ranges.iter().map(|(range, size)| Pool { range: range.parse().unwrap(), node_prefix: *size }).collect();
        let old = held.iter().map(|part| node(part, "True", json!({"spec": {"podCIDRs": [part]}})));
        let nodes: Vec<_> =
            old.chain((0..waiting).map(|number| node(&number.to_string(), "True", json!({})))).collect();
        let plan = reconcile(&pools, &[services.parse().unwrap()], &nodes);
        edits(&plan)
            .iter()
            .flat_map(|(_, node)| node["spec"]["podCIDRs"].items())
            .map(|it| it.as_str().unwrap().to_owned())
            .collect()
    }

    #[test]
    fn no_part_overlaps_a_node_or_the_services_and_a_full_range_gives_none() {
        assert_eq!(given(&[("10.0.0.0/22", 24)], "10.0.3.0/28", &["10.0.1.128/25"], 3), ["10.0.2.0/24", "10.0.0.0/24"]);
        assert_eq!(given(&[("10.0.0.0/24", 25)], "10.96.0.0/16", &["10.0.0.0/16"], 1), [""; 0]);
    }

    #[test]
    fn a_node_gets_a_part_of_each_family_or_none() {
        assert_eq!(
            given(&[("fd00::/62", 64), ("10.0.0.0/24", 24)], "10.96.0.0/16", &[], 2),
            ["fd00::/64", "10.0.0.0/24"]
        );
    }
}
