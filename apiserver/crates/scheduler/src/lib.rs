//! Places pods on nodes, as the default profile of kube-scheduler does, and simulates nodes for tests.
//!
//! Informers keep a `digest` of each object, and `feeds` bring those into a `cache`. When the `queue` gives a pod its
//! turn, `placement` runs the `filters` and `scores`, or `preemption` if no node fits. `scheduler` turns each decision
//! into writes. Only `driver` and `feeds` do I/O.

mod cache;
mod changes;
mod devices;
mod digest;
mod driver;
mod feeds;
mod filters;
mod placement;
mod preemption;
mod queue;
mod scheduler;
mod scores;
pub mod simulation;
mod spreading;
#[cfg(test)]
mod tests;
mod volumes;
mod writes;

use coracle_cluster::Cluster;
use coracle_runtime::Runtime;

/// Runs the scheduler until `runtime` stops. The caller makes sure that no other one runs.
pub fn start(cluster: &Cluster, runtime: &Runtime) {
    runtime.spawn(driver::run(cluster.clone(), runtime.clone()));
}
