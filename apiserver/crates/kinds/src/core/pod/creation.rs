//! What the server works out once, when a pod is created.

use coracle_schema::{Editor, Value, json, time};

use super::{pod_level, qos};
use crate::pod_spec::{self, CONTAINER_LISTS, profiles};
use crate::rules::generation;
use crate::{Context, Feature};

pub(super) fn prepare(pod: &mut Editor<'_>, &Context { now, release, .. }: &Context<'_>) {
    generation::start(pod);
    if release.has(Feature::PodLevelResourcesFixDefaulting) {
        pod.with("spec", pod_level::complete_after_admission);
    }
    let class = qos::class(&pod.get("spec"), release);
    pod.set("status", Value::from_iter([("phase", "Pending"), ("qosClass", class)]));
    pod_spec::apply_gates(pod, None, release);
    if !pod.get("spec.schedulingGates").is_empty() {
        let gated = json!({
            "type": "PodScheduled",
            "status": "False",
            "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
            "lastTransitionTime": time::format(now),
        });
        pod.push("status.conditions", gated);
    }
    resolve_label_keys(pod);
    adopt_app_armor_annotations(pod);
}

/// Turns `matchLabelKeys` and `mismatchLabelKeys` into requirements on the values that the pod's labels have now.
fn resolve_label_keys(pod: &mut Editor<'_>) {
    let labels = pod.get("metadata.labels").value().clone();
    let resolve_term = |term: &mut Editor<'_>| {
        require_labels(term, "matchLabelKeys", "In", &labels);
        require_labels(term, "mismatchLabelKeys", "NotIn", &labels);
    };
    for affinity in ["spec.affinity.podAffinity", "spec.affinity.podAntiAffinity"] {
        pod.with(affinity, |affinity| {
            affinity.each("requiredDuringSchedulingIgnoredDuringExecution", resolve_term);
            affinity.each("preferredDuringSchedulingIgnoredDuringExecution", |weighted| {
                weighted.with("podAffinityTerm", resolve_term);
            });
        });
    }
    pod.each("spec.topologySpreadConstraints", |constraint| {
        require_labels(constraint, "matchLabelKeys", "In", &labels)
    });
}

fn require_labels(term: &mut Editor<'_>, keys: &str, operator: &str, labels: &Value) {
    /// A longer value is invalid even when cut to this length, and a request must not multiply it.
    const MAX_VALUE: usize = 256;
    let requirement = |key: &str| {
        let value = labels[key].as_str()?;
        let value = &value[..value.floor_char_boundary(MAX_VALUE)];
        Some(json!({"key": key, "operator": operator, "values": [value]}))
    };
    let requirements: Vec<Value> = term.get(keys).strings().filter_map(requirement).collect();
    term.with("labelSelector", |selector| {
        requirements.into_iter().for_each(|requirement| selector.push("matchExpressions", requirement));
    });
}

/// Kubelets read only the field.
fn adopt_app_armor_annotations(pod: &mut Editor<'_>) {
    if !profiles::are_annotated(&pod.view()) {
        return;
    }
    for list in CONTAINER_LISTS {
        let view = pod.view();
        let adopted = view.get("spec").get(list).items().map(|container| {
            profiles::annotated_app_armor(&view, &container)
                .filter(|_| profiles::relies_on_annotation(&view, &container))
        });
        let mut adopted = adopted.collect::<Vec<_>>().into_iter();
        pod.edit("spec").each(list, |container| {
            if let Some(profile) = adopted.next().flatten() {
                container.set(profiles::APP_ARMOR_FIELD, profile);
            }
        });
    }
}
