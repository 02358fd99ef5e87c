//! What a pod counts as in a quota.

use std::collections::{BTreeMap, BTreeSet};

use coracle_schema::{Cursor, Editor};
use jiff::Timestamp;

use crate::amounts::{self, Amounts, LIMITS, REQUESTS};

/// Every class of devices can be asked for under this prefix and its own name.
pub const CLASS_PREFIX: &str = "deviceclass.resource.kubernetes.io/";
const COMPUTE: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const ALLOCATED: &str = "allocatedResources";
const CONTAINER_LISTS: [(&str, &str); 2] =
    [("spec.containers", "status.containerStatuses"), ("spec.initContainers", "status.initContainerStatuses")];

/// Whether this entry of a quota is for an extended resource.
pub fn is_extended(entry: &str) -> bool {
    let name = entry.strip_prefix("requests.").unwrap_or_default();
    name.starts_with(CLASS_PREFIX) || (name.contains('/') && !name.contains("kubernetes.io/"))
}

/// Whether pods count towards this entry of a quota.
pub fn tracks(entry: &str) -> bool {
    let name = entry.strip_prefix("requests.").unwrap_or(entry);
    entry == "pods"
        || COMPUTE.contains(&name)
        || name.starts_with("hugepages-")
        || is_extended(entry)
        || entry.strip_prefix("limits.").is_some_and(|name| COMPUTE.contains(&name))
}

/// When a deleted pod stops counting. That of a lost node is never confirmed gone, and must not block its replacement.
pub fn overdue_at(pod: &Cursor<'_>) -> Option<Timestamp> {
    let (deleted, grace) =
        (pod.get("metadata.deletionTimestamp").time()?, pod.get("metadata.deletionGracePeriodSeconds"));
    Timestamp::from_second(deleted.as_second().saturating_add(grace.opt_int()?).saturating_add(1)).ok()
}

pub(super) fn add(usage: &mut Amounts, pod: &Cursor<'_>, now: Timestamp) {
    let overdue = overdue_at(pod).is_some_and(|at| now >= at);
    if overdue || matches!(pod.get("status.phase").str(), "Succeeded" | "Failed") {
        return;
    }
    usage.insert("pods".to_owned(), 1.into());
    let spec = pod.get("spec");
    let mut requests = most_held(pod, REQUESTS, &[&[REQUESTS, ALLOCATED], &[ALLOCATED]]);
    let mut limits = most_held(pod, LIMITS, &[&[LIMITS]]);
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

/// During a resize a pod counts with the most of what its containers ask for together, and what they hold together by
/// each of the `reports`. If the node has refused the resize, only what they hold counts.
fn most_held(pod: &Cursor<'_>, list: &str, reports: &[&[&str]]) -> Amounts {
    let statuses = CONTAINER_LISTS.iter().flat_map(|(_, statuses)| pod.get(statuses).items());
    let statuses: BTreeMap<&str, Cursor<'_>> = statuses.map(|status| (status.get("name").str(), status)).collect();
    let mut conditions = pod.get("status.conditions").items();
    let refused =
        conditions.any(|it| it.get("type").str() == "PodResizePending" && it.get("reason").str() == "Infeasible");
    let mut most = if refused { Amounts::new() } else { amounts::of_pod(&pod.get("spec"), list) };
    for fields in reports.iter().filter(|_| refused || !statuses.is_empty()) {
        let mut held = pod.value().clone();
        for (containers, _) in CONTAINER_LISTS {
            Editor::new(&mut held, pod.ty()).each(containers, |container| {
                let status = statuses.get(container.get("name").str());
                match status.and_then(|status| fields.iter().find_map(|field| status.get(field).present())) {
                    Some(amounts) => container.set(list, amounts.value().clone()),
                    None if refused => drop(container.remove(list)),
                    None => {}
                }
            });
        }
        amounts::raise(&mut most, amounts::of_pod(&Cursor::new(&held, pod.ty()).get("spec"), list));
    }
    most
}

/// Under a quota on CPU or memory, every container must say how much it wants, unless the pod as a whole does.
pub fn check_stated(pod: &Cursor<'_>, entries: &[&str]) -> Result<(), String> {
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
