//! What a pod counts as in a quota.

use std::collections::{BTreeMap, BTreeSet};

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::access::admission::built_in::amounts::{self, Amounts, LIMITS, REQUESTS};

const COMPUTE: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const CONTAINER_LISTS: [(&str, &str); 2] =
    [("spec.containers", "status.containerStatuses"), ("spec.initContainers", "status.initContainerStatuses")];

fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

/// Whether pods count towards this entry of a quota.
pub(super) fn tracks(entry: &str) -> bool {
    let requested = entry.strip_prefix("requests.");
    let name = requested.unwrap_or(entry);
    entry == "pods"
        || COMPUTE.contains(&name)
        || name.starts_with("hugepages-")
        || requested.is_some_and(is_extended)
        || entry.strip_prefix("limits.").is_some_and(|name| COMPUTE.contains(&name))
}

pub(super) fn add(usage: &mut Amounts, pod: &Cursor<'_>, now: Timestamp) {
    // The pod of a lost node is never confirmed gone, and must not block its replacement.
    let grace = pod.get("metadata.deletionGracePeriodSeconds").opt_int();
    let deleted = pod.get("metadata.deletionTimestamp").time().zip(grace);
    let overdue = deleted.is_some_and(|(at, grace)| now.as_second() > at.as_second().saturating_add(grace));
    if overdue || matches!(pod.get("status.phase").str(), "Succeeded" | "Failed") {
        return;
    }
    usage.insert("pods".to_owned(), 1.into());
    let held = with_held_resources(pod);
    let spec = Cursor::new(held.as_ref().unwrap_or(pod.value()), pod.ty()).get("spec");
    let (mut requests, mut limits) = (amounts::of_pod(&spec, REQUESTS), amounts::of_pod(&spec, LIMITS));
    for (name, overhead) in amounts::read(&spec.get("overhead")) {
        if limits.get(&name).is_some_and(|limit| !limit.is_zero()) {
            amounts::add(&mut limits, &name, overhead.clone());
        }
        amounts::add(&mut requests, &name, overhead);
    }
    let requested = requests.into_iter().flat_map(|(name, it)| [(format!("requests.{name}"), it.clone()), (name, it)]);
    let limited = limits.into_iter().map(|(name, limit)| (format!("limits.{name}"), limit));
    usage.extend(requested.chain(limited).filter(|(entry, _)| tracks(entry)));
}

/// During a resize a container counts with the more of what it asks for and what it holds. If the node has refused
/// the resize, only what it holds counts. `None` if no container reports what it holds.
fn with_held_resources(pod: &Cursor<'_>) -> Option<Value> {
    let statuses = CONTAINER_LISTS.iter().flat_map(|(_, statuses)| pod.get(statuses).items());
    let statuses: BTreeMap<&str, Cursor<'_>> =
        statuses.filter(|status| status.get("resources").exists()).map(|it| (it.get("name").str(), it)).collect();
    if statuses.is_empty() {
        return None;
    }
    let mut conditions = pod.get("status.conditions").items();
    let refused =
        conditions.any(|it| it.get("type").str() == "PodResizePending" && it.get("reason").str() == "Infeasible");
    let mut copy = pod.value().clone();
    for (containers, _) in CONTAINER_LISTS {
        Editor::new(&mut copy, pod.ty()).each(containers, |container| {
            let keeps_running = containers == "spec.containers" || container.get("restartPolicy").str() == "Always";
            let Some(status) = statuses.get(container.get("name").str()).filter(|_| keeps_running) else { return };
            for (list, sources) in [(REQUESTS, &[REQUESTS, "allocatedResources"][..]), (LIMITS, &[LIMITS])] {
                let mut most = if refused { Amounts::new() } else { amounts::read(&container.get(list)) };
                sources.iter().for_each(|source| amounts::raise(&mut most, amounts::read(&status.get(source))));
                container.set(list, Value::from_iter(most.into_iter().map(|(name, it)| (name, it.to_string()))));
            }
        });
    }
    Some(copy)
}

/// Under a quota on CPU or memory, every container must say how much it wants, unless the pod as a whole does.
pub(super) fn check_stated(pod: &Cursor<'_>, entries: &[&str]) -> Result<(), String> {
    if [REQUESTS, LIMITS].iter().any(|list| !pod.get("spec").get(list).is_empty()) {
        return Ok(());
    }
    let unstated = |entry: &&str| {
        let (list, name) = match entry.strip_prefix("limits.") {
            Some(name) => (LIMITS, name),
            None => (REQUESTS, entry.trim_start_matches("requests.")),
        };
        let containers = CONTAINER_LISTS.iter().flat_map(|(containers, _)| pod.get(containers).items());
        let silent = containers.filter(|it| matches!(name, "cpu" | "memory") && !it.get(list).key(name).exists());
        let names = Vec::from_iter(silent.map(|container| container.get("name").str()).collect::<BTreeSet<_>>());
        (!names.is_empty()).then(|| format!("{entry} for: {}", names.join(",")))
    };
    let missing: Vec<String> = entries.iter().filter_map(unstated).collect();
    if missing.is_empty() { Ok(()) } else { Err(format!("must specify {}", missing.join("; "))) }
}
