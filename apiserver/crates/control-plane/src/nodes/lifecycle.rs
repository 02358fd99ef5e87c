//! Notices a node that has fallen silent, and keeps its taints and its pods' readiness in step with its conditions.

use std::sync::Arc;
use std::time::Duration;

use coracle_cluster::taints::{NO_EXECUTE, NO_SCHEDULE, Taint};
use coracle_cluster::{Cluster, Document, Event, Identity, Index, Plan, Pod, Readiness, Write, kinds};
use coracle_registry::ApiError;
use coracle_runtime::clock::Now;
use coracle_runtime::conditions;
use coracle_schema::{Cursor, Text, Value, json};

use super::heartbeats::Heartbeats;
use super::zones::{self, NOT_READY, UNREACHABLE};
use crate::Context;

pub(super) const IDENTITY: Identity =
    Identity::controller("node_lifecycle_controller", "node-controller", "node-controller");
const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";
/// A condition, its status, and the `NoSchedule` taint that goes with that.
const TAINTS: [(&str, &str, &str); 6] = [
    ("Ready", "False", NOT_READY),
    ("Ready", "Unknown", UNREACHABLE),
    ("MemoryPressure", "True", "node.kubernetes.io/memory-pressure"),
    ("DiskPressure", "True", "node.kubernetes.io/disk-pressure"),
    ("PIDPressure", "True", "node.kubernetes.io/pid-pressure"),
    ("NetworkUnavailable", "True", "node.kubernetes.io/network-unavailable"),
];

pub(crate) fn start(context: &Context) {
    let (worker, nodes) = (context.worker(IDENTITY), context.cluster.nodes());
    let (heartbeats, known) = (Heartbeats::follow(&worker), nodes.clone());
    worker.on_change(&context.cluster.pods(), move |trigger, old, new| {
        let arrived = new.filter(|pod| pod.is_ready && old.is_none_or(|old| old.node != pod.node));
        arrived
            .and_then(|pod| known.get(&pod.node))
            .filter(|node| !node.is_ready())
            .into_iter()
            .for_each(|node| trigger.now(&node.key));
    });
    let (client, began) = (worker.client.clone(), context.cluster.now().wall);
    worker.on_change(&nodes, move |_, old, new| {
        let (node, reason, news) = match (old, new) {
            (None, Some(node)) if node.created.as_second() >= began.as_second() => {
                (node, "RegisteredNode", "Registered Node {} in")
            }
            (Some(node), None) => (node, "RemovingNode", "Removing Node {} from"),
            _ => return,
        };
        client.record(Event::normal(
            node,
            reason,
            format!("Node {} event: {} Controller", node.key, news.replace("{}", &node.key)),
        ));
    });
    let periods = [context.options.node_startup_grace_period, context.options.node_monitor_grace_period];
    worker.start(move |cluster, key| gather(cluster, key, heartbeats.clone(), periods));
    zones::start(context);
}

async fn gather(cluster: Cluster, key: Text, heartbeats: Heartbeats, periods: [Duration; 2]) -> Result<Plan, ApiError> {
    // A renewal that is stored counts, even if this process has been too busy to see it.
    cluster.outlines(&kinds::LEASES).synced().await?;
    let Some(digest) = cluster.nodes().synced().await?.get(&key) else { return Ok(Plan::default()) };
    // A later change brings the node back here.
    let node = cluster.get(&kinds::NODES, &key).await?.filter(|node| node.revision == digest.revision);
    let Some(node) = node else { return Ok(Plan::default()) };
    let (mut plan, now) = (Plan::default(), cluster.now());
    let grace = periods[usize::from(digest.readiness != Readiness::Unreported)];
    let is_awaited = !digest.is_simulated() && digest.readiness != Readiness::Unknown;
    if is_awaited && plan.has_elapsed(grace, heartbeats.last(&digest).unwrap_or(now.steady), now) {
        let event = Event::normal(&node, "NodeNotReady", format!("Node {key} status is now: NodeNotReady"));
        let write = Write::status(&node, as_unknown(&node, now));
        return Ok(Plan::of(write.map(|write| if digest.is_ready() { write.on_success(event) } else { write })));
    }
    plan.write_all(Write::replace(&node, with_taints_and_labels(&node, now)));
    if matches!(digest.readiness, Readiness::NotReady | Readiness::Unknown) {
        plan.write_all(unready_pods(&node, &cluster.pods().synced().await?.find(Index::Node, &key), now));
    }
    Ok(plan)
}

fn as_unknown(node: &Document, now: Now) -> Value {
    let mut next = node.value.clone();
    for kind in ["Ready", "MemoryPressure", "DiskPressure", "PIDPressure"] {
        let old = conditions::find(&node.value, kind);
        let (reason, message, heard) = match old.is_null() {
            true => (
                "NodeStatusNeverUpdated",
                "Kubelet never posted node status.",
                &node.value["metadata"]["creationTimestamp"],
            ),
            false => ("NodeStatusUnknown", "Kubelet stopped posting node status.", &old["lastHeartbeatTime"]),
        };
        let condition = json!({"type": kind, "status": "Unknown", "reason": reason, "message": message, "lastHeartbeatTime": heard});
        conditions::put_at(&mut next, condition, now.wall);
    }
    next
}

fn with_taints_and_labels(node: &Document, now: Now) -> Value {
    let status = |kind: &str| conditions::find(&node.value, kind)["status"].as_str().unwrap_or_default();
    let mut wanted: Vec<&str> = TAINTS.iter().filter(|it| status(it.0) == it.1).map(|it| it.2).collect();
    wanted.extend(node.get("spec.unschedulable").bool().then_some(UNSCHEDULABLE));
    // The first `NoExecute` taint is for the zones to give. From then on it follows the node's readiness.
    let evicting = match status("Ready") {
        "False" => Some(NOT_READY),
        "Unknown" => Some(UNREACHABLE),
        _ => None,
    };
    let (mut next, mut was_evicting) = (node.value.clone(), false);
    let taints = next["spec"]["taints"].make_array();
    taints.retain(|taint| {
        let Taint { key, effect, .. } = Taint::read(taint);
        let is_from_condition = key == UNSCHEDULABLE || TAINTS.iter().any(|it| key == it.2);
        if effect == NO_EXECUTE && [NOT_READY, UNREACHABLE].contains(&key.as_str()) && !status("Ready").is_empty() {
            was_evicting = true;
            return evicting == Some(&key);
        }
        effect != NO_SCHEDULE || !is_from_condition || wanted.contains(&key.as_str())
    });
    wanted.into_iter().for_each(|key| zones::add_taint(&mut next, key, NO_SCHEDULE, now));
    evicting.filter(|_| was_evicting).into_iter().for_each(|key| zones::add_taint(&mut next, key, NO_EXECUTE, now));
    for label in ["kubernetes.io/os", "kubernetes.io/arch"] {
        node.labels
            .get(label)
            .into_iter()
            .for_each(|value| next["metadata"]["labels"][&format!("beta.{label}")] = value.into());
    }
    next
}

/// A kubelet that still reports has the last word on a pod that has become ready since.
fn unready_pods(node: &Document, pods: &[Arc<Pod>], now: Now) -> Vec<Write> {
    let ready = Cursor::untyped(conditions::find(&node.value, "Ready"));
    let reported_since = ready.get("lastTransitionTime").time().filter(|_| ready.get("status").str() == "False");
    let is_stale =
        |pod: &&Arc<Pod>| pod.is_ready && reported_since.is_none_or(|since| pod.readiness_changed <= Some(since));
    let mark = move |pod: &mut Value| {
        let mut condition = conditions::find(pod, "Ready").clone();
        (condition["type"], condition["status"]) = ("Ready".into(), "False".into());
        conditions::put_at(pod, condition, now.wall);
    };
    let write = |pod: &Arc<Pod>| {
        Write::edit(pod, mark).through("status").on_success(Event::warning(pod, "NodeNotReady", "Node is not ready"))
    };
    pods.iter().filter(is_stale).map(write).collect()
}
