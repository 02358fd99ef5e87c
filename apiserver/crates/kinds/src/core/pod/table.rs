//! The row that `kubectl get pods` shows, which sums up the states of all containers in one word.

use std::collections::{HashMap, HashSet};

use coracle_schema::{Cursor, Value, json};
use jiff::Timestamp;

use crate::columns::{self, Column, or_none};
use crate::pod_spec::is_sidecar;

pub(super) const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Ready", "How many of the containers that keep running are ready."),
    Column::string("Status", "The state of the pod and its containers, in one word."),
    Column::string("Restarts", "How often the containers have restarted, and when one last did."),
    columns::AGE,
    Column::string("IP", "The first address of the pod.").wide(),
    Column::string("Node", "The node that the pod is bound to.").wide(),
    Column::string("Nominated Node", "The node on which other pods are being preempted for this one.").wide(),
    Column::string("Readiness Gates", "How many of the extra conditions for readiness hold.").wide(),
];

pub(super) fn cells(pod: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
    let (spec, status) = (pod.get("spec"), pod.get("status"));
    let sidecars: HashSet<&str> =
        spec.get("initContainers").items().filter(is_sidecar).map(|sidecar| sidecar.get("name").str()).collect();
    let of_sidecar = |container: &Cursor<'_>| sidecars.contains(container.get("name").str());
    let holding = true_conditions(&status);

    // Init containers run in order, so those after the first unfinished one say nothing.
    let init = status.get("initContainerStatuses");
    let is_started_sidecar = |one: &Cursor<'_>| !succeeded(one) && of_sidecar(one) && one.get("started").bool();
    let unfinished = init.items().position(|one| !succeeded(&one) && !is_started_sidecar(&one));
    let mut counted: Vec<Cursor<'_>> = init.items().take(unfinished.map_or(usize::MAX, |index| index + 1)).collect();
    let mut ready = counted.iter().filter(|one| is_started_sidecar(one) && one.get("ready").bool()).count();

    let mut word = match unfinished {
        Some(index) => format!("Init:{}", init_state(&init.index(index), index, spec.get("initContainers").len())),
        None => pod_state(&status).to_owned(),
    };
    if unfinished.is_none() || holding.contains("Initialized") {
        let containers = status.get("containerStatuses");
        let serving = containers.items().filter(is_serving).count();
        word = containers.items().find_map(|one| trouble(&one)).unwrap_or(word);
        // One container's success does not speak for others that still run.
        if word == "Completed" && serving > 0 {
            word = if holding.contains("Ready") { "Running" } else { "NotReady" }.to_owned();
        }
        ready += serving;
        counted.retain(of_sidecar);
        counted.extend(containers.items());
    }
    if pod.get("metadata.deletionTimestamp").exists() {
        if status.get("reason").str() == "NodeLost" {
            word = "Unknown".to_owned();
        } else if !super::has_ended(pod) {
            word = "Terminating".to_owned();
        }
    }

    let gates = spec.get("readinessGates");
    let open = gates.items().filter(|gate| holding.contains(gate.get("conditionType").str())).count();
    vec![
        columns::name(pod),
        format!("{ready}/{}", spec.get("containers").len() + sidecars.len()).into(),
        word.into(),
        restarts(&counted, now).into(),
        columns::age(pod, now),
        or_none(status.get("podIP").str()).into(),
        or_none(spec.get("nodeName").str()).into(),
        or_none(status.get("nominatedNodeName").str()).into(),
        or_none(if gates.is_empty() { String::new() } else { format!("{open}/{}", gates.len()) }).into(),
    ]
}

fn true_conditions<'a>(status: &Cursor<'a>) -> HashSet<&'a str> {
    // Of a type that is listed twice, the first counts.
    let pairs = status.get("conditions").items().rev().map(|one| (one.get("type").str(), one.get("status").str()));
    let by_type: HashMap<&str, &str> = pairs.collect();
    by_type.into_iter().filter(|(_, state)| *state == "True").map(|(kind, _)| kind).collect()
}

fn pod_state<'a>(status: &Cursor<'a>) -> &'a str {
    let is_gate =
        |one: Cursor<'_>| (one.get("type").str(), one.get("reason").str()) == ("PodScheduled", "SchedulingGated");
    if status.get("conditions").items().any(is_gate) {
        return "SchedulingGated";
    }
    status.get("reason").opt_str().unwrap_or(status.get("phase").str())
}

fn succeeded(container: &Cursor<'_>) -> bool {
    container.get("state.terminated.exitCode").opt_int() == Some(0)
}

fn is_serving(container: &Cursor<'_>) -> bool {
    trouble(container).is_none() && container.get("ready").bool() && container.get("state.running").exists()
}

/// Why a container is not running, if it says.
fn trouble(container: &Cursor<'_>) -> Option<String> {
    container.get("state.waiting.reason").opt_str().map(str::to_owned).or_else(|| ending(container))
}

fn ending(container: &Cursor<'_>) -> Option<String> {
    let end = container.get("state.terminated").present()?;
    Some(match (end.get("reason").str(), end.get("signal").int()) {
        ("", 0) => format!("ExitCode:{}", end.get("exitCode").int()),
        ("", signal) => format!("Signal:{signal}"),
        (reason, _) => reason.to_owned(),
    })
}

fn init_state(container: &Cursor<'_>, index: usize, count: usize) -> String {
    let waiting = container.get("state.waiting.reason").opt_str().filter(|reason| *reason != "PodInitializing");
    ending(container).or(waiting.map(str::to_owned)).unwrap_or_else(|| format!("{index}/{count}"))
}

fn restarts(containers: &[Cursor<'_>], now: Timestamp) -> String {
    let count: i64 = containers.iter().map(|container| container.get("restartCount").int()).sum();
    let ends = containers.iter().map(|container| container.get("lastState.terminated.finishedAt"));
    match ends.filter(Cursor::exists).max_by_key(Cursor::time) {
        Some(last) if count != 0 => format!("{count} ({} ago)", columns::since(&last, now)),
        _ => count.to_string(),
    }
}

pub(super) fn row_conditions(pod: &Cursor<'_>) -> Vec<Value> {
    let phase = pod.get("status.phase").str();
    let message = match phase {
        "Succeeded" => "The pod has completed successfully.",
        "Failed" => "The pod failed.",
        _ => return Vec::new(),
    };
    vec![json!({"type": "Completed", "status": "True", "reason": phase, "message": message})]
}
