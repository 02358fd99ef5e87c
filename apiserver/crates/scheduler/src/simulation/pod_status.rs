//! What becomes of a pod on a simulated node.

use coracle_cluster::{Document, Plan, Write, kinds};
use coracle_runtime::clock::{Now, seconds_after};
use coracle_runtime::conditions;
use coracle_schema::{Value, json};

use super::nodes::remove_at_once;
use crate::digest::string;

/// The code with which its containers exit. Any value but a number keeps them running.
const EXIT_CODE: &str = "coracle.dev/simulated-exit-code";
/// `false` keeps it from becoming ready.
const READY: &str = "coracle.dev/simulated-ready";
/// Restarts come without a pause, and stop at this many, which is beyond a Job's default `backoffLimit`.
const MAX_RESTARTS: i64 = 10;
/// That of a process which SIGTERM ended.
const TERMINATED: i32 = 143;

/// Of a pod's containers.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Running { is_ready: bool },
    Restarting(i32),
    Exited(i32),
}

pub fn has_ended(pod: &Document) -> bool {
    matches!(pod.get("status.phase").str(), "Succeeded" | "Failed")
}

pub fn plan(pod: &Document, host: &str, address: &str, now: Now) -> Plan {
    let mut plan = Plan::default();
    // Nobody would see the last status of a pod that is gone a moment later.
    let is_vanishing = pod.is_deleted() && pod.get("metadata.finalizers").is_empty();
    if !has_ended(pod) && !is_vanishing {
        let started = pod.get("status.startTime").time().unwrap_or(now.wall);
        let deadline = pod.get("spec.activeDeadlineSeconds").opt_int().map(|seconds| seconds_after(started, seconds));
        let is_late = deadline.is_some_and(|deadline| plan.is_past(deadline, now));
        let fate = if is_late || pod.is_deleted() { Fate::Exited(TERMINATED) } else { fate(pod) };
        let mut new = pod.value.clone();
        let status = &mut new["status"];
        status["startTime"] = coracle_schema::time::format(started).into();
        for (one, all, ip) in [("hostIP", "hostIPs", host), ("podIP", "podIPs", address)] {
            if status[one] != ip && !ip.is_empty() {
                (status[one], status[all]) = (ip.into(), json!([{"ip": ip}]));
            }
        }
        if is_late {
            status["reason"] = "DeadlineExceeded".into();
            status["message"] = "Pod was active on the node longer than the specified deadline".into();
        }
        describe(&mut new, pod, fate, now);
        plan.write_all(Write::status(pod, new));
    }
    if pod.is_deleted() && pod.get("metadata.deletionGracePeriodSeconds").int() > 0 {
        plan.write(remove_at_once(pod));
    }
    plan
}

fn fate(pod: &Document) -> Fate {
    let code = match pod.annotation(EXIT_CODE) {
        Some(code) => code.parse().ok(),
        None => pod.controller_key(&kinds::JOBS).map(|_| 0),
    };
    match (code, pod.get("spec.restartPolicy").str()) {
        (None, _) => Fate::Running { is_ready: pod.annotation(READY) != Some("false") },
        (Some(code), "Never") | (Some(code @ 0), "OnFailure") => Fate::Exited(code),
        (Some(code), _) => Fate::Restarting(code),
    }
}

fn describe(new: &mut Value, pod: &Document, fate: Fate, now: Now) {
    let status = &mut new["status"];
    let (phase, why_unready) = match fate {
        Fate::Exited(0) => ("Succeeded", "PodCompleted"),
        Fate::Exited(_) => ("Failed", "PodFailed"),
        Fate::Running { is_ready: true } => ("Running", ""),
        Fate::Running { .. } | Fate::Restarting(_) => ("Running", "ContainersNotReady"),
    };
    (status["phase"], status["observedGeneration"]) = (phase.into(), pod.generation.into());
    let has_exited = matches!(fate, Fate::Exited(_));
    let lists = [
        ("initContainers", "initContainerStatuses"),
        ("containers", "containerStatuses"),
        ("ephemeralContainers", "ephemeralContainerStatuses"),
    ];
    for (containers, statuses) in lists {
        let all = pod.value["spec"][containers].items().iter().map(|container| {
            let is_brief = containers == "initContainers" && container["restartPolicy"] != "Always";
            let own_fate = match containers {
                "containers" => fate,
                _ if is_brief || has_exited => Fate::Exited(0),
                _ => Fate::Running { is_ready: containers == "initContainers" },
            };
            let old = pod.value["status"][statuses].items().iter().find(|old| old["name"] == container["name"]);
            let mut status = container_status(pod, container, old.unwrap_or_default(), own_fate, now);
            status["ready"] = (is_brief || own_fate == Fate::Running { is_ready: true }).into();
            status
        });
        status[statuses] = all.collect();
    }
    let are_gates_open = pod.get("spec.readinessGates").items().all(|gate| pod.holds(gate.get("conditionType").str()));
    let why_gated = if why_unready.is_empty() && !are_gates_open { "ReadinessGatesNotReady" } else { why_unready };
    let all = [
        ("PodReadyToStartContainers", !has_exited, ""),
        ("Initialized", true, ""),
        ("Ready", why_gated.is_empty(), why_gated),
        ("ContainersReady", why_unready.is_empty(), why_unready),
        ("PodScheduled", true, ""),
    ];
    for (kind, holds, reason) in all {
        let mut condition = conditions::new(kind, holds, reason, "");
        condition["observedGeneration"] = pod.generation.into();
        conditions::put_at(new, condition, now.wall);
    }
}

fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    members.into_iter().collect()
}

/// Times are taken from `old` where it has them, so that a second look changes nothing.
fn container_status(pod: &Document, container: &Value, old: &Value, fate: Fate, now: Now) -> Value {
    let id = Value::from(format!("simulated://{}-{}", pod.uid, string(&container["name"])));
    let started = old["state"]["running"].get("startedAt").cloned().unwrap_or_else(|| now.text().into());
    let ended = |code: i32, known: &Value| match known["terminated"]["exitCode"] == code {
        true => known.clone(),
        false => {
            let reason = if code == 0 { "Completed" } else { "Error" };
            let end = json!({"exitCode": code, "reason": reason, "startedAt": started, "finishedAt": now.text()});
            object([("terminated", end)])
        }
    };
    let (mut restarts, mut last) = (old["restartCount"].as_i64().unwrap_or_default(), old["lastState"].clone());
    let state = match fate {
        Fate::Running { .. } => object([("running", object([("startedAt", started.clone())]))]),
        Fate::Exited(code) => ended(code, &old["state"]),
        Fate::Restarting(code) => {
            (restarts, last) = (restarts + i64::from(restarts < MAX_RESTARTS), ended(code, &last));
            json!({"waiting": {"reason": "CrashLoopBackOff"}})
        }
    };
    object([
        ("name", container["name"].clone()),
        ("image", container["image"].clone()),
        ("imageID", container["image"].clone()),
        ("containerID", id),
        ("started", matches!(fate, Fate::Running { .. }).into()),
        ("restartCount", restarts.into()),
        ("state", state),
        ("lastState", last),
        ("resources", container["resources"].clone()),
        ("allocatedResources", container["resources"]["requests"].clone()),
    ])
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use coracle_cluster::Action;
    use coracle_runtime::clock::{Clock, SystemClock};

    use super::*;

    /// The phase, and how many writes it takes until a look writes nothing.
    fn settle(annotation: (&str, &str), restart_policy: &str) -> (String, i64) {
        let mut value = json!({
            "metadata": {"name": "pod", "uid": "uid", "annotations": {annotation.0: annotation.1}},
            "spec": {"restartPolicy": restart_policy, "containers": [{"name": "main", "image": "none"}]},
        });
        let mut now = SystemClock.now();
        for writes in 0..100 {
            now = now.after(Duration::from_secs(1));
            let plan = plan(&Document::new(&kinds::PODS, value.clone()), "240.0.1.1", "240.0.1.2", now);
            let Some(Action::Edit(_, change)) = plan.writes().next().map(|write| &write.action) else {
                return (string(&value["status"]["phase"]).to_owned(), writes);
            };
            change(&mut value);
        }
        panic!("the status never settles");
    }

    #[test]
    fn every_fate_comes_to_rest() {
        let cases = [
            ((READY, "false"), "Always", "Running", 1),
            ((EXIT_CODE, "never"), "Never", "Running", 1),
            ((EXIT_CODE, "0"), "OnFailure", "Succeeded", 1),
            ((EXIT_CODE, "3"), "Never", "Failed", 1),
            ((EXIT_CODE, "3"), "OnFailure", "Running", MAX_RESTARTS),
            ((EXIT_CODE, "0"), "Always", "Running", MAX_RESTARTS),
        ];
        for (annotation, restart_policy, phase, writes) in cases {
            assert_eq!(settle(annotation, restart_policy), (phase.to_owned(), writes), "{annotation:?}");
        }
    }
}
