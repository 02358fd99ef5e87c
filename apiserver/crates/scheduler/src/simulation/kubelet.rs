//! Plays the kubelet for the pods of simulated nodes.

use std::sync::Arc;
use std::time::Duration;

use coracle_cluster::{Cluster, Index, Plan, Worker, kinds};
use coracle_registry::ApiError;
use coracle_runtime::Runtime;
use coracle_schema::Text;

use super::addresses::{self, Addresses};
use super::{IDENTITY, nodes, pod_status};

/// Only pods that name their node themselves can exhaust its addresses.
const WITHOUT_ADDRESS: Duration = Duration::from_secs(5);

pub fn start(cluster: &Cluster, runtime: &Runtime) {
    let worker = Worker::new(cluster, runtime, IDENTITY.with_queue("simulated-pods"));
    let (pods, addresses) = (cluster.pods(), Arc::<Addresses>::default());
    let given = addresses.clone();
    worker.on_change(&pods, move |trigger, old, new| {
        let is_waiting = |uid| new.is_some_and(|new| new.uid == uid && new.addresses.is_empty());
        old.into_iter().filter(|old| !is_waiting(old.uid.clone())).for_each(|old| given.forget(old));
        new.into_iter().filter(|pod| nodes::number(&pod.node).is_some()).for_each(|pod| trigger.now(&pod.key));
    });
    worker.on_change(&cluster.nodes(), move |trigger, old, new| {
        if let Some(node) = new.filter(|node| node.is_simulated() && old.is_none_or(|old| !old.is_simulated())) {
            pods.find(Index::Node, &node.key).iter().for_each(|pod| trigger.now(&pod.key));
        }
    });
    worker.start(move |cluster, key| reconcile(cluster, key, addresses.clone()));
}

async fn reconcile(cluster: Cluster, key: Text, addresses: Arc<Addresses>) -> Result<Plan, ApiError> {
    let mut plan = Plan::default();
    let Some(pod) = cluster.get(&kinds::PODS, &key).await? else { return Ok(plan) };
    let node = pod.get("spec.nodeName").str();
    let is_simulated = cluster.nodes().get(node).is_some_and(|node| node.is_simulated());
    let Some(number) = nodes::number(node).filter(|_| is_simulated) else { return Ok(plan) };
    let host = addresses::of_node(number).to_string();
    let known = pod.get("status.podIP").str();
    let address = match known {
        "" if pod.get("spec.hostNetwork").bool() => host.clone(),
        "" if !pod.is_deleted() && !pod_status::has_ended(&pod) => {
            let Some(address) = addresses.take(cluster.pods().synced().await?, &pod, (node, number)) else {
                plan.wake_after([WITHOUT_ADDRESS]);
                return Ok(plan);
            };
            address.to_string()
        }
        known => known.to_owned(),
    };
    Ok(pod_status::plan(&pod, &host, &address, cluster.now()))
}
