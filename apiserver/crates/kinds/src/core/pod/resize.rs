//! `pods/resize`: changes the CPU and memory of a pod and its containers without replacing it.

use coracle_schema::{Cursor, Editor};

use super::{pod_level, qos};
use crate::pod_spec::resources::has_pod_level;
use crate::pod_spec::{annotations, is_sidecar, is_windows};
use crate::{Context, Feature, FieldErrors, Strategy};

const LISTS: [&str; 2] = ["containers", "initContainers"];
const ONLY_CPU_AND_MEMORY: &str = "only cpu and memory resources are mutable";

pub(super) struct Resize;

impl Strategy for Resize {
    fn prepare_update(&self, pod: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        // Containers that do not line up with the old ones are left as they came, for validation to refuse.
        if LISTS.iter().all(|list| pod.get("spec").get(list).len() == old.get("spec").get(list).len()) {
            let wanted = pod.remove("spec").unwrap_or_default();
            pod.copy("spec", old);
            let wanted = Cursor::new(&wanted, old.get("spec").ty());
            LISTS.iter().for_each(|list| take_resources(&mut pod.edit("spec"), list, &wanted));
            if context.release.has(Feature::InPlacePodLevelResourcesVerticalScaling) {
                pod.edit("spec").copy("resources", &wanted);
                super::keep_pod_level(pod, old, context.release);
                if context.release.has(Feature::PodLevelResourcesFixDefaulting) {
                    pod.with("spec", pod_level::complete_after_admission);
                }
            }
            super::restore_surroundings(pod, old);
        }
        super::settle_spec(pod, old, context.release);
    }

    fn validate_update(&self, pod: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        let (spec, old_spec) = (pod.get("spec"), old.get("spec"));
        let release = errors.release();
        if !release.has(Feature::InPlacePodLevelResourcesVerticalScaling)
            && [&spec, &old_spec].into_iter().any(has_pod_level)
        {
            let rule = "resize of pods with pod-level resources is forbidden when \
                        InPlacePodLevelResourcesVerticalScalingEnabled feature gate is disabled";
            return errors.forbidden("[]", rule);
        }
        let unfit = [(annotations::is_mirror(old), "static pods"), (is_windows(&old_spec), "windows pods")];
        if let Some((_, what)) = unfit.iter().find(|(applies, _)| *applies) {
            return errors.forbidden("[]", format_args!("{what} cannot be resized"));
        }
        super::validate_part(pod, errors);
        if qos::class(&spec, release) != old.get("status.qosClass").str() {
            errors
                .invalid(&pod.get("status.qosClass").at(&spec), "Pod QOS Class may not change as a result of resizing");
        }
        // A kubelet that can resize reports the resources of each running container.
        let running = old.get("status.containerStatuses").items().find(|status| status.get("state.running").exists());
        if running.is_some_and(|status| !status.get("resources").exists()) {
            errors.forbidden(&spec, "Pod running on node without support for resize");
        }
        validate_pod_level(&spec, &old_spec, errors);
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

fn validate_pod_level(spec: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    match (spec.get("resources").exists(), old.get("resources").exists()) {
        (false, true) => errors.forbidden(spec.get("resources"), "pod-level resources cannot be removed"),
        (true, false) if spec.get("resources").is_empty() => {
            if errors.release().has(Feature::PodLevelResourcesFixDefaulting) {
                errors.forbidden(spec, ONLY_CPU_AND_MEMORY);
            }
        }
        _ if validate_amounts(spec, old, "pod-level resource", errors) => {}
        _ => errors.forbidden(spec, format_args!("{ONLY_CPU_AND_MEMORY} at pod-level")),
    }
}

fn validate_changes(spec: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    let resizes_all = errors.release().has(Feature::InPlacePodVerticalScalingInitContainers);
    for list in LISTS {
        for (now, before) in spec.get(list).items().zip(old.get(list).items()) {
            let same_policy = now.get("resizePolicy").same(&before.get("resizePolicy"));
            if same_policy && now.get("resources").same(&before.get("resources")) {
                continue;
            }
            let runs_once = list == "initContainers" && !is_sidecar(&now);
            if runs_once && !resizes_all {
                errors.forbidden(spec, "resources for non-sidecar init containers are immutable");
                continue;
            }
            let mut policies = now.get("resizePolicy").items();
            if runs_once && policies.any(|policy| policy.get("restartPolicy").str() == "RestartContainer") {
                let rule = "non-sidecar init containers with a resize policy of RestartContainer cannot be resized";
                errors.forbidden(&now, rule);
            }
            match list {
                _ if validate_amounts(&now, &before, "resource", errors) && same_policy => {}
                "containers" => errors.forbidden(spec, ONLY_CPU_AND_MEMORY),
                _ => errors.forbidden(&now, "only cpu and memory resources for init or sidecar containers are mutable"),
            }
        }
    }
}

/// Refuses the removal of an amount of a spec or a container. Returns whether only those of CPU and memory have changed.
fn validate_amounts(holder: &Cursor<'_>, old: &Cursor<'_>, noun: &str, errors: &mut FieldErrors) -> bool {
    let mut others_unchanged = holder.get("resources.claims").same(&old.get("resources.claims"));
    for list in ["requests", "limits"] {
        let (now, before) = (holder.get("resources").get(list), old.get("resources").get(list));
        if before.keys().any(|name| !now.key(name).exists()) {
            errors.forbidden(&now, format_args!("{noun} {list} cannot be removed"));
        }
        let mut others = now.keys().chain(before.keys()).filter(|name| !matches!(*name, "cpu" | "memory"));
        others_unchanged &= others.all(|name| now.key(name).quantity() == before.key(name).quantity());
    }
    others_unchanged
}
