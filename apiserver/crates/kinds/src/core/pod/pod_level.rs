//! Completes a `spec.resources` that names anything, from itself and from the containers.

use coracle_schema::{Editor, Value};

use crate::pod_spec::resources::{container_totals, is_pod_level};
use crate::rules::resources::is_huge_pages;

pub(super) const LIMITS: &str = "resources.limits";
pub(super) const REQUESTS: &str = "resources.requests";

/// Adds the amounts that `list` does not name yet.
fn fill(holder: &mut Editor<'_>, list: &str, amounts: Vec<(String, Value)>) {
    for (name, amount) in amounts {
        if !holder.get(list).key(&name).exists() {
            holder.insert(list, &name, amount);
        }
    }
}

/// `holder` is a spec or a container.
pub(super) fn request_limits(holder: &mut Editor<'_>, applies: fn(&str) -> bool) {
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

fn is_unused(spec: &Editor<'_>) -> bool {
    spec.get(LIMITS).is_empty() && spec.get(REQUESTS).is_empty()
}

fn limit_huge_pages(spec: &mut Editor<'_>) {
    fill_with_totals(spec, LIMITS, |spec, name| is_huge_pages(name) && !spec.get(REQUESTS).key(name).exists());
}

fn derive_requests(spec: &mut Editor<'_>) {
    fill_with_totals(spec, REQUESTS, |_, name| matches!(name, "cpu" | "memory"));
    request_limits(spec, is_pod_level);
}

/// Without the gate `PodLevelResourcesFixDefaulting`, this is a default like any other.
pub(super) fn complete_on_arrival(spec: &mut Editor<'_>) {
    if !is_unused(spec) {
        limit_huge_pages(spec);
        if !spec.get(LIMITS).is_empty() {
            derive_requests(spec);
        }
    }
}

/// With that gate it follows admission, which may add containers. A request gets a limit if every container has one.
pub(super) fn complete_after_admission(spec: &mut Editor<'_>) {
    if is_unused(spec) {
        return;
    }
    limit_huge_pages(spec);
    derive_requests(spec);
    let view = spec.view();
    let containers = || view.get("containers").items().chain(view.get("initContainers").items());
    let totals = container_totals(&view, LIMITS).into_iter();
    let everywhere = totals.filter(|(name, _)| containers().all(|one| one.get(LIMITS).key(name).exists()));
    let limits = everywhere.filter(|(name, _)| is_pod_level(name)).filter_map(|(name, total)| {
        let request = view.get(REQUESTS).key(name).quantity()?;
        Some((name.to_owned(), if request > total { request } else { total }.to_string().into()))
    });
    let limits = limits.collect();
    fill(spec, LIMITS, limits);
}
