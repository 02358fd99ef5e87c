//! Nodes that run nothing, for tests that need pods to become ready. Nothing is written while nothing changes.

mod addresses;
mod kubelet;
mod nodes;
mod pod_status;
mod provisioner;

use coracle_cluster::{Cluster, Identity};
use coracle_runtime::Runtime;

const IDENTITY: Identity = Identity {
    queue: "simulated-nodes",
    account: "system:coracle:simulation",
    component: "coracle-simulation",
    field_manager: "coracle-simulation",
};

/// Keeps exactly `count` simulated nodes until `runtime` stops, and plays their kubelets and a volume provisioner.
pub fn start(cluster: &Cluster, runtime: &Runtime, count: u16) {
    nodes::start(cluster, runtime, count);
    provisioner::start(cluster, runtime, count);
    if count > 0 {
        kubelet::start(cluster, runtime);
    }
}
