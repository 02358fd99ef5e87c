//! The defaults that a Pod gets and a template does not, so that templates keep their hashes.

use coracle_schema::{Editor, Value, json};

use crate::pod_spec::resources::{container_totals, is_pod_level};
use crate::pod_spec::set_template_defaults;
use crate::rules::resources::{is_huge_pages, round_up};

pub(super) const STATUS_LISTS: [&str; 3] = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];

const LIMITS: &str = "resources.limits";
const REQUESTS: &str = "resources.requests";

pub(super) fn set(pod: &mut Editor<'_>) {
    let mut spec = pod.edit("spec");
    spec.default("enableServiceLinks", true);
    if spec.get("terminationGracePeriodSeconds").int() < 0 {
        spec.set("terminationGracePeriodSeconds", 1);
    }
    let host_network = spec.get("hostNetwork").bool();
    for list in ["containers", "initContainers"] {
        spec.each(list, |container| {
            request_limits(container, |_| true);
            if host_network {
                container.each("ports", |port| port.default("hostPort", port.get("containerPort").int()));
            }
        });
    }
    set_pod_level(&mut spec);
    set_template_defaults(pod);
    pod.with("status", set_status);
}

/// Adds the amounts that `list` does not name yet.
fn fill(holder: &mut Editor<'_>, list: &str, amounts: Vec<(String, Value)>) {
    for (name, amount) in amounts {
        if !holder.get(list).key(&name).exists() {
            holder.insert(list, &name, amount);
        }
    }
}

fn request_limits(holder: &mut Editor<'_>, applies: fn(&str) -> bool) {
    let requests = holder.get(REQUESTS);
    let limits = holder.get(LIMITS).entries().filter(|(name, _)| applies(name) && !requests.key(name).exists());
    let amounts = limits.map(|(name, limit)| (name.to_owned(), limit.value().clone())).collect();
    fill(holder, REQUESTS, amounts);
}

fn fill_with_totals(spec: &mut Editor<'_>, list: &str, applies: impl Fn(&Editor<'_>, &str) -> bool) {
    let totals = container_totals(&spec.view(), list).into_iter().filter(|(name, _)| applies(spec, name));
    let amounts = totals.map(|(name, total)| (name.to_owned(), total.to_string().into())).collect();
    fill(spec, list, amounts);
}

/// Completes a `spec.resources` that names anything.
fn set_pod_level(spec: &mut Editor<'_>) {
    if spec.get(LIMITS).is_empty() && spec.get(REQUESTS).is_empty() {
        return;
    }
    fill_with_totals(spec, LIMITS, |spec, name| is_huge_pages(name) && !spec.get(REQUESTS).key(name).exists());
    if !spec.get(LIMITS).is_empty() {
        fill_with_totals(spec, REQUESTS, |_, name| matches!(name, "cpu" | "memory"));
        request_limits(spec, is_pod_level);
    }
}

fn set_status(status: &mut Editor<'_>) {
    // `podIP` repeats the first of `podIPs`. If they differ, it was written by a client that knows only the former.
    let (single, first) = (status.get("podIP"), status.get("podIPs").index(0).get("ip"));
    if single.is_empty() && !first.is_empty() {
        status.set("podIP", first.str().to_owned());
    } else if single.str() != first.str() {
        status.set("podIPs", json!([{"ip": single.str()}]));
    }
    for list in STATUS_LISTS {
        status.each(list, |container| {
            ["allocatedResources", LIMITS, REQUESTS].iter().for_each(|amounts| round_up(container, amounts));
        });
    }
}
