//! Removes the pods that no kubelet will: those without a node, and ended ones when there are too many.

use std::sync::Arc;
use std::time::{Duration, Instant};

use coracle_cluster::{Cluster, Identity, Index, Node, Plan, Pod, Write};
use coracle_registry::{ApiError, DeleteOptions};
use coracle_runtime::clock::Now;
use coracle_schema::{Text, Value};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::eviction::mark_disrupted;
use super::is_out_of_service;
use crate::Context;

const IDENTITY: Identity =
    Identity::controller("orphaned_pods_nodes", "pod-garbage-collector", "pod-garbage-collector");
/// A node may be registered after its pods, or again after it was deleted.
const QUARANTINE: Duration = Duration::from_secs(40);
const COUNTING_DELAY: Duration = Duration::from_secs(1);

/// Since when each node that has pods is known to be missing.
type Missing = Arc<Mutex<HashMap<Text, Instant>>>;

fn is_switched_off(node: &Node) -> bool {
    !node.is_ready() && is_out_of_service(node)
}

/// The keys are the names of nodes. The empty one has the pods that are not scheduled.
pub(crate) fn start(context: &Context) {
    let (worker, nodes, missing) = (context.worker(IDENTITY), context.cluster.nodes(), Missing::default());
    worker.on_change(&nodes, |trigger, old, new| {
        if old.is_none() || new.is_none_or(is_switched_off) {
            old.or(new).into_iter().for_each(|node| trigger.now(&node.key));
        }
    });
    worker.on_either(&context.cluster.pods(), move |trigger, pod| {
        let is_stranded = match nodes.get(&pod.node) {
            Some(node) => pod.is_deleted() && is_switched_off(&node),
            None => pod.is_deleted() || !pod.node.is_empty(),
        };
        if is_stranded {
            trigger.soon(&pod.node);
        }
    });
    worker.start(move |cluster, key| gather(cluster, key, missing.clone()));
    start_counting(context, context.options.terminated_pod_gc_threshold);
}

async fn gather(cluster: Cluster, name: Text, missing: Missing) -> Result<Plan, ApiError> {
    let (node, now) = (cluster.nodes().synced().await?.get(&name), cluster.now());
    let mut pods = cluster.pods().synced().await?.find(Index::Node, &name);
    if node.is_some() || name.is_empty() || pods.is_empty() {
        missing.lock().remove(&name);
        pods.retain(|pod| pod.is_deleted() && node.as_deref().is_none_or(is_switched_off));
        return Ok(remove(&pods, false, now));
    }
    let (mut plan, since) = (Plan::default(), *missing.lock().entry(name).or_insert(now.steady));
    Ok(if plan.has_elapsed(QUARANTINE, since, now) { remove(&pods, true, now) } else { plan })
}

/// A pod that has not ended is marked as failed first, so that whoever watches it learns how it went.
fn remove(pods: &[Arc<Pod>], is_orphan: bool, now: Now) -> Plan {
    let fail = move |pod: &mut Value| {
        if pod["status"]["phase"] != "Succeeded" {
            pod["status"]["phase"] = "Failed".into();
            pod["status"]["observedGeneration"] = pod["metadata"]["generation"].clone();
        }
        if is_orphan {
            mark_disrupted(pod, "DeletionByPodGC", "PodGC: node no longer exists", now);
        }
    };
    let at_once = || DeleteOptions { grace_period_seconds: Some(0), ..Default::default() };
    let mut plan =
        Plan::of(pods.iter().filter(|pod| !pod.has_ended()).map(|pod| Write::edit(pod, fail).through("status")));
    plan.write_all(pods.iter().filter(|pod| !pod.has_shut_down).map(|pod| Write::delete_with(pod, at_once())));
    plan
}

fn start_counting(context: &Context, threshold: usize) {
    if threshold == 0 {
        return;
    }
    let worker = context.worker(IDENTITY.with_queue("terminated_pods"));
    worker.on_change(&context.cluster.pods(), |trigger, old, new| {
        if new.is_some_and(Pod::has_ended) && !old.is_some_and(Pod::has_ended) {
            trigger.after("", COUNTING_DELAY);
        }
    });
    worker.start(move |cluster, _| async move {
        let mut ended = cluster.pods().synced().await?.filter("", Pod::has_ended);
        ended.sort_by_key(|pod| (!pod.was_evicted, pod.created));
        Ok(remove(&ended[..ended.len().saturating_sub(threshold)], false, cluster.now()))
    });
}
