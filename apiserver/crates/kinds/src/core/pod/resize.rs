//! `pods/resize`: changes the CPU and memory of containers without replacing the pod.

use coracle_schema::{Cursor, Editor};

use super::qos;
use crate::pod_spec::resources::has_pod_level;
use crate::pod_spec::{annotations, is_sidecar, is_windows};
use crate::{Context, FieldErrors, Strategy};

const LISTS: [&str; 2] = ["containers", "initContainers"];

pub(super) struct Resize;

impl Strategy for Resize {
    fn prepare_update(&self, pod: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        // Containers that do not line up with the old ones are left as they came, for validation to refuse.
        if LISTS.iter().all(|list| pod.get("spec").get(list).len() == old.get("spec").get(list).len()) {
            let wanted = pod.remove("spec").unwrap_or_default();
            pod.copy("spec", old);
            let wanted = Cursor::new(&wanted, old.get("spec").ty());
            LISTS.iter().for_each(|list| take_resources(&mut pod.edit("spec"), list, &wanted));
            super::restore_surroundings(pod, old);
        }
        super::settle_spec(pod, old, context.release);
    }

    fn validate_update(&self, pod: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        let (spec, old_spec) = (pod.get("spec"), old.get("spec"));
        let unfit = [
            (has_pod_level(&spec) || has_pod_level(&old_spec), "pods with pod-level resources"),
            (annotations::is_mirror(old), "static pods"),
            (is_windows(&old_spec), "windows pods"),
        ];
        if let Some((_, what)) = unfit.iter().find(|(applies, _)| *applies) {
            return errors.forbidden("[]", format_args!("{what} cannot be resized"));
        }
        super::validate_part(pod, errors);
        if qos::class(&spec) != old.get("status.qosClass").str() {
            errors
                .invalid(&pod.get("status.qosClass").at(&spec), "Pod QOS Class may not change as a result of resizing");
        }
        // A kubelet that can resize reports the resources of each running container.
        let running = old.get("status.containerStatuses").items().find(|status| status.get("state.running").exists());
        if running.is_some_and(|status| !status.get("resources").exists()) {
            errors.forbidden(&spec, "Pod running on node without support for resize");
        }
        if LISTS.map(|list| validate_order(&spec, &old_spec, list, errors)) == [true; 2] {
            validate_changes(&spec, &old_spec, errors);
        }
    }
}

fn take_resources(spec: &mut Editor<'_>, list: &str, wanted: &Cursor<'_>) {
    let same_name = |(one, other): (Cursor<'_>, Cursor<'_>)| one.get("name").same(&other.get("name"));
    if !spec.get(list).items().zip(wanted.get(list).items()).all(same_name) {
        return spec.copy(list, wanted);
    }
    let mut wanted = wanted.get(list).items();
    spec.each(list, |container| {
        let Some(wanted) = wanted.next() else { return };
        container.copy("resources", &wanted);
        container.copy("resizePolicy", &wanted);
    });
}

/// Returns whether the containers of `list` line up.
fn validate_order(spec: &Cursor<'_>, old: &Cursor<'_>, list: &str, errors: &mut FieldErrors) -> bool {
    let (now, before) = (spec.get(list), old.get(list));
    if now.len() != before.len() {
        errors.forbidden(now, format_args!("{list} may not be added or removed on resize"));
        return false;
    }
    let names = now.items().zip(before.items()).map(|(now, before)| (now.get("name"), before.get("name")));
    let moved: Vec<_> = names.filter(|(now, before)| !now.same(before)).collect();
    for (name, _) in &moved {
        errors.forbidden(name, format_args!("{list} may not be renamed or reordered on resize"));
    }
    moved.is_empty()
}

fn validate_changes(spec: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    let mut refusals = Vec::new();
    for list in LISTS {
        for (now, before) in spec.get(list).items().zip(old.get(list).items()) {
            let same_policy = now.get("resizePolicy").same(&before.get("resizePolicy"));
            if list == "initContainers" && !is_sidecar(&now) {
                if !now.get("resources").same(&before.get("resources")) || !same_policy {
                    refusals.push("resources for non-sidecar init containers are immutable");
                }
            } else if !(validate_amounts(&now, &before, errors) && same_policy) {
                refusals.push(match list {
                    "containers" => "only cpu and memory resources are mutable",
                    _ => "only cpu and memory resources for sidecar containers are mutable",
                });
            }
        }
    }
    refusals.into_iter().for_each(|refusal| errors.forbidden(spec, refusal));
}

/// Refuses the removal of an amount. Returns whether all but those of CPU and memory are unchanged.
fn validate_amounts(container: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) -> bool {
    // The reference loses the claims before it compares, so a container that has any cannot be resized.
    let mut others_unchanged = old.get("resources.claims").is_empty();
    for list in ["requests", "limits"] {
        let (now, before) = (container.get("resources").get(list), old.get("resources").get(list));
        if before.keys().any(|name| !now.key(name).exists()) {
            errors.forbidden(&now, format_args!("resource {list} cannot be removed"));
        }
        let mut others = now.keys().chain(before.keys()).filter(|name| !matches!(*name, "cpu" | "memory"));
        others_unchanged &= others.all(|name| now.key(name).quantity() == before.key(name).quantity());
    }
    others_unchanged
}
