//! The controllers that watch over nodes, and take pods off them.

pub(crate) mod cache_time;
mod device_taint_rules;
pub(crate) mod device_taints;
mod eviction;
mod heartbeats;
pub(crate) mod lifecycle;
pub(crate) mod pod_collection;
pub(crate) mod taint_eviction;
mod zones;

use coracle_cluster::Node;

/// An operator's word that a node is switched off, and runs nothing.
pub(crate) fn is_out_of_service(node: &Node) -> bool {
    node.has_taint("node.kubernetes.io/out-of-service")
}
