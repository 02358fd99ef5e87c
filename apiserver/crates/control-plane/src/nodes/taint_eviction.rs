//! Evicts the pods that do not tolerate a `NoExecute` taint of their node.

use std::time::Instant;

use coracle_cluster::taints::{NO_EXECUTE, Stay};
use coracle_cluster::{Cluster, Identity, Index, Node, Plan};
use coracle_registry::ApiError;
use coracle_schema::Text;

use super::eviction::{self, Wording};
use crate::Context;
use crate::memory::Memory;

fn evicts(node: &Node) -> bool {
    node.taints.iter().any(|taint| taint.effect == NO_EXECUTE)
}

pub(crate) fn start(context: &Context) {
    let worker =
        context.worker(Identity::controller("noexec_taint_pod", "node-controller", "taint-eviction-controller"));
    let (pods, nodes, memory) = (context.cluster.pods(), context.cluster.nodes(), Memory::<Option<Instant>>::new());
    let (known_nodes, remembered) = (nodes.clone(), memory.clone());
    worker.on_change(&pods, move |trigger, old, new| match new {
        Some(pod) if known_nodes.get(&pod.node).is_some_and(|node| evicts(&node)) => trigger.now(&pod.key),
        Some(_) => {}
        None => drop(old.map(|pod| remembered.forget(&pod.key))),
    });
    worker.on_change(&nodes, move |trigger, old, new| {
        let [before, after] = [old, new].map(|node| node.filter(|node| evicts(node)));
        if let Some(node) = before.or(after).filter(|_| before.map(|it| &it.taints) != after.map(|it| &it.taints)) {
            pods.find(Index::Node, &node.key).iter().for_each(|pod| trigger.now(&pod.key));
        }
    });
    worker.start(move |cluster, key| gather(cluster, key, memory.clone()));
}

async fn gather(cluster: Cluster, key: Text, memory: Memory<Option<Instant>>) -> Result<Plan, ApiError> {
    let Some(pod) = cluster.pods().synced().await?.get(&key).filter(|pod| !pod.is_deleted()) else {
        memory.forget(&key);
        return Ok(Plan::default());
    };
    let node = cluster.nodes().synced().await?.get(&pod.node);
    let stays = node.iter().flat_map(|node| &node.taints).map(|taint| taint.stay(&pod.spec.tolerations));
    let wording = Wording {
        condition_reason: "DeletionByTaintManager",
        condition_message: "Taint manager: deleting due to NoExecute taint",
        event_reason: "TaintManagerEviction",
        evicting: format!("Marking for deletion Pod {key}"),
        cancelling: format!("Cancelling deletion of Pod {key}"),
    };
    let stay = stays.min().unwrap_or(Stay::Forever);
    Ok(memory.with(&pod, |since| eviction::plan(&pod, stay, since, wording, cluster.now())))
}
