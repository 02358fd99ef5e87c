//! What an update inherits from the stored spec, and what it sheds.
//!
//! A manifest rarely names the values that the server chose. So an update that leaves them out keeps them, and one
//! that changes the type loses those that no longer apply, unless the client changed them too.

use std::collections::{HashMap, HashSet};

use coracle_schema::{Cursor, Editor};

use super::ServiceShape;

pub(super) fn apply(spec: &mut Editor<'_>, old: &Cursor<'_>) {
    let (was, is) = (ServiceShape::of(old), ServiceShape::of(&spec.view()));
    if was.cluster_ips && is.cluster_ips {
        inherit(spec, old, "clusterIP");
        inherit(spec, old, "clusterIPs");
    }
    align_cluster_ips(spec, old);
    if was.automatic_node_ports && is.automatic_node_ports {
        inherit_node_ports(spec, old);
    }
    if was.health_check && is.health_check {
        inherit(spec, old, "healthCheckNodePort");
    }

    let dependent: [(bool, bool, &[&str]); 7] = [
        (was.cluster_ips, is.cluster_ips, &["clusterIP", "clusterIPs"]),
        (was.cluster_ips, is.cluster_ips, &["ipFamilies"]),
        (was.cluster_ips, is.cluster_ips, &["ipFamilyPolicy"]),
        (was.health_check, is.health_check, &["healthCheckNodePort"]),
        (was.load_balancer, is.load_balancer, &["allocateLoadBalancerNodePorts"]),
        (was.load_balancer, is.load_balancer, &["loadBalancerClass"]),
        (was.exposed, is.exposed, &["externalTrafficPolicy"]),
    ];
    for (applied, applies, fields) in dependent {
        if applied && !applies && fields.iter().all(|field| spec.get(field).same(&old.get(field))) {
            fields.iter().for_each(|field| drop(spec.remove(field)));
        }
    }
    if was.node_ports && !is.node_ports && node_ports(&spec.view()).is_subset(&node_ports(old)) {
        spec.each("ports", |port| drop(port.remove("nodePort")));
    }
}

/// Makes `clusterIPs` hold just what `clusterIP` does.
pub(super) fn list_cluster_ip(spec: &mut Editor<'_>) {
    let address = spec.get("clusterIP").str().to_owned();
    spec.remove("clusterIPs");
    if !address.is_empty() {
        spec.push("clusterIPs", address);
    }
}

fn inherit(spec: &mut Editor<'_>, old: &Cursor<'_>, field: &str) {
    if spec.get(field).is_empty() {
        spec.copy(field, old);
    }
}

/// Clients from before dual stack know only the singular field, and drop the list or leave it alone.
fn align_cluster_ips(spec: &mut Editor<'_>, old: &Cursor<'_>) {
    if spec.get("clusterIP").same(&old.get("clusterIP")) {
        inherit(spec, old, "clusterIPs");
    } else if spec.get("clusterIPs").same(&old.get("clusterIPs")) {
        list_cluster_ip(spec);
    }
}

fn node_ports(spec: &Cursor<'_>) -> HashSet<i64> {
    spec.get("ports").items().filter_map(|port| port.get("nodePort").opt_int()).collect()
}

/// Ports are matched by name. A number that the update gives to another port stays there.
fn inherit_node_ports(spec: &mut Editor<'_>, old: &Cursor<'_>) {
    let taken = node_ports(&spec.view());
    let by_name: HashMap<&str, i64> =
        old.get("ports").items().map(|port| (port.get("name").str(), port.get("nodePort").int())).collect();
    spec.each("ports", |port| {
        if let Some(&number) = by_name.get(port.get("name").str()).filter(|number| !taken.contains(number)) {
            port.default("nodePort", number);
        }
    });
}
