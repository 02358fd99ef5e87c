//! What the scheduler writes to pods.

use std::sync::Arc;

use coracle_cluster::{Event, Plan, Write};
use coracle_runtime::clock::Now;
use coracle_runtime::conditions;
use coracle_schema::{Text, Value};

use crate::digest::{Pod, SCHEDULER_NAME};

pub fn bind(pod: &Pod, node: &str) -> Write {
    let metadata: Value =
        [("namespace", pod.namespace()), ("name", pod.name()), ("uid", &pod.uid)].into_iter().collect();
    let target: Value = [("kind", "Node"), ("name", node)].into_iter().collect();
    let binding = [("metadata", metadata), ("target", target)].into_iter().collect();
    let event = Event::normal(pod, "Scheduled", format!("Successfully assigned {} to {node}", pod.key));
    Write::act(pod, "binding", binding).on_success(Event { action: "Binding", ..event })
}

/// Changes the status, unless somebody has bound the pod meanwhile.
fn while_unbound(pod: &Pod, change: impl Fn(&mut Value) + Send + Sync + 'static) -> Write {
    let edit = move |pod: &mut Value| {
        if pod["spec"]["nodeName"].as_str().unwrap_or_default().is_empty() {
            change(pod);
        }
    };
    Write::edit(pod, edit).through("status")
}

/// Says why a pod is not placed, and for which node it waits, unless its status says that already.
pub fn complain(pod: &Pod, reason: &str, message: &str, nominated: &str, now: Now) -> Plan {
    if pod.request.as_ref().is_some_and(|known| known.complaint == message && known.nominated == nominated) {
        return Plan::default();
    }
    let mut condition = conditions::new("PodScheduled", false, reason, message);
    condition["observedGeneration"] = pod.generation.into();
    let nominated = Text::from(nominated);
    let write = while_unbound(pod, move |pod| {
        conditions::put_at(pod, condition.clone(), now.wall);
        pod["status"]["nominatedNodeName"] = nominated.clone().into();
    });
    write.on_success(Event { action: "Scheduling", ..Event::warning(pod, "FailedScheduling", message) }).into()
}

/// Tells others, and the scheduler after a restart, where a pod that waits for its claims is going.
pub fn nominate(pod: &Pod, node: &Text) -> Option<Write> {
    let (is_news, node) = (pod.nominated() != node.as_str(), node.clone());
    is_news.then(|| while_unbound(pod, move |pod| pod["status"]["nominatedNodeName"] = node.clone().into()))
}

pub fn withdraw_nomination(pod: &Pod, node: &str) -> Write {
    let node = Text::from(node);
    while_unbound(pod, move |pod| {
        if pod["status"]["nominatedNodeName"] == node.as_str() {
            pod["status"]["nominatedNodeName"].take();
        }
    })
}

pub fn preempt(pod: &Pod, node: &str, victims: &[Arc<Pod>], now: Now) -> Plan {
    let victims = victims.iter().filter(|victim| !victim.is_deleted());
    let why = format!("{SCHEDULER_NAME}: preempting to accommodate a higher priority pod");
    let mut plan = Plan::of(victims.clone().map(|victim| {
        let mut condition = conditions::new("DisruptionTarget", true, "PreemptionByScheduler", &why);
        condition["observedGeneration"] = victim.generation.into();
        Write::edit(victim, move |victim| conditions::put_at(victim, condition.clone(), now.wall)).through("status")
    }));
    plan.write_all(victims.map(|victim| {
        let event = Event::normal(victim, "Preempted", format!("Preempted by pod {} on node {node}", pod.uid));
        Write::delete(victim).on_success(Event { action: "Preempting", ..event })
    }));
    plan
}
