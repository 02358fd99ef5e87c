//! Pod: containers that run together on one node. The rules that it shares with templates are in `pod_spec`.

mod creation;
mod defaults;
mod devices;
mod ephemeral;
mod pod_level;
pub(crate) mod qos;
mod resize;
mod revival;
mod status;
mod table;
mod update;

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::pod_spec::{self, Holder, annotations, profiles};
use crate::rules::{generation, names};
use crate::{Context, Feature, FieldErrors, Release, Resource, Strategy, Subresource, Verb};

pub(super) fn resource() -> Resource {
    Resource { returns_deleted: true, ..Resource::namespaced("v1", "Pod", "pods", Pod) }
        .short_names(&["po"])
        .categories(&["all"])
        .with(Subresource::connect("attach", "PodAttachOptions"))
        .with(Subresource::action("binding", "v1", "Binding"))
        .with(Subresource::part("ephemeralcontainers", ephemeral::EphemeralContainers))
        .with(Subresource::action("eviction", "policy/v1", "Eviction"))
        .with(Subresource::connect("exec", "PodExecOptions"))
        .with(Subresource::connect("log", "Pod").verbs(&[Verb::Get]))
        .with(Subresource::connect("portforward", "PodPortForwardOptions"))
        .with(Subresource::proxy("PodProxyOptions"))
        .with(Subresource::part("resize", resize::Resize))
        .status(status::Status)
}

struct Pod;

impl Strategy for Pod {
    fn set_defaults(&self, pod: &mut Editor<'_>, release: Release) {
        defaults::set(pod, release);
    }

    fn arrival_warnings(&self, pod: &Cursor<'_>) -> Vec<String> {
        if !profiles::are_annotated(pod) {
            return Vec::new();
        }
        let spec = pod.get("spec");
        let annotated = pod_spec::all_containers(&spec).filter(|one| profiles::relies_on_annotation(pod, one));
        annotated.filter_map(|container| profiles::app_armor_warning(pod, &container)).collect()
    }

    fn prepare_create(&self, pod: &mut Editor<'_>, context: &Context<'_>) {
        creation::prepare(pod, context);
    }

    fn prepare_update(&self, pod: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        pod.copy("status", old);
        keep_pod_level(pod, old, context.release);
        settle_spec(pod, old, context.release);
    }

    fn validate(&self, pod: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_contents(pod, errors);
        let spec = pod.get("spec");
        if spec.get("ephemeralContainers").exists() {
            errors.forbidden(spec.get("ephemeralContainers"), "cannot be set on create");
        }
        if spec.get("nodeName").exists() && spec.get("schedulingGates").exists() {
            errors.forbidden(spec.get("nodeName"), "cannot be set until all schedulingGates have been cleared");
        }
        profiles::validate_agreement(pod, errors);
    }

    fn validate_update(&self, pod: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_contents(pod, errors);
        annotations::validate_unchanged(&pod.get("metadata.annotations"), &old.get("metadata.annotations"), errors);
        update::validate(&pod.get("spec"), &old.get("spec"), errors);
    }

    /// An update gets none: it could fix almost nothing that they point out.
    fn warnings(&self, pod: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        if old.is_some() {
            return Vec::new();
        }
        let problems = names::dns_label(pod.get("metadata.name").str());
        let of_name = names::unless(problems.is_empty(), || {
            let risk = "this is used in the Pod's hostname, which can result in surprising behavior";
            format!("metadata.name: {risk}; a DNS label is recommended: [{}]", problems.join(" "))
        });
        [of_name, pod_spec::warnings(pod, Holder::Pod)].concat()
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn grace_period(&self, pod: &Cursor<'_>, requested: Option<i64>) -> Option<i64> {
        // No kubelet has anything to stop, so none would finish the deletion.
        if pod.get("spec.nodeName").is_empty() || has_ended(pod) {
            return Some(0);
        }
        let seconds = requested.unwrap_or(pod.get("spec.terminationGracePeriodSeconds").int());
        Some(if seconds < 0 { 1 } else { seconds })
    }

    fn selectable_fields(&self) -> &[&str] {
        &[
            "spec.nodeName",
            "spec.host",
            "spec.hostNetwork",
            "spec.restartPolicy",
            "spec.schedulerName",
            "spec.serviceAccountName",
            "status.nominatedNodeName",
            "status.phase",
            "status.podIP",
            "status.podIPs",
        ]
    }

    fn field_value(&self, pod: &Cursor<'_>, field: &str) -> String {
        match field {
            "spec.host" => pod.get("spec.nodeName").str().to_owned(),
            // The reference accepts this name and never gives it a value.
            "status.podIPs" => String::new(),
            _ => columns::text(&pod.get(field)),
        }
    }

    fn columns(&self) -> &[Column] {
        table::COLUMNS
    }

    fn cells(&self, pod: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        table::cells(pod, now)
    }

    fn row_conditions(&self, pod: &Cursor<'_>) -> Vec<Value> {
        table::row_conditions(pod)
    }
}

fn has_ended(pod: &Cursor<'_>) -> bool {
    matches!(pod.get("status.phase").str(), "Succeeded" | "Failed")
}

/// A client that does not know `spec.resources` leaves it out.
fn keep_pod_level(pod: &mut Editor<'_>, old: &Cursor<'_>, release: Release) {
    if release.has(Feature::PodLevelResourcesFixDefaulting) && !pod.get("spec.resources").exists() {
        pod.copy("spec.resources", old);
    }
}

/// The last steps of every update that may change the spec.
fn settle_spec(pod: &mut Editor<'_>, old: &Cursor<'_>, release: Release) {
    pod_spec::apply_gates(pod, Some(old), release);
    generation::raise_on_change(pod, old, &["spec"]);
}

/// What a subresource that writes a part of the spec restores besides the spec.
fn restore_surroundings(pod: &mut Editor<'_>, old: &Cursor<'_>) {
    pod.copy("status", old);
    for field in ["deletionTimestamp", "labels", "annotations", "finalizers", "ownerReferences"] {
        pod.copy(&format!("metadata.{field}"), old);
    }
}

/// The subresources that write a part of the spec check as much as a whole update does.
fn validate_part(pod: &Cursor<'_>, errors: &mut FieldErrors) {
    if let Some(prefix) = pod.get("metadata.generateName").present() {
        errors.check(&prefix, |prefix| names::subdomain_name(prefix, true));
    }
    validate_contents(pod, errors);
}

/// The rules that hold whenever the spec may change.
fn validate_contents(pod: &Cursor<'_>, errors: &mut FieldErrors) {
    let spec = pod.get("spec");
    annotations::validate(&pod.get("metadata.annotations"), &spec, errors);
    pod_spec::validate_spec(pod, Holder::Pod, errors);
    if spec.get("serviceAccountName").is_empty() {
        let sources = spec.get("volumes").items().flat_map(|volume| volume.get("projected.sources").items());
        for token in sources.filter_map(|source| source.get("serviceAccountToken").present()) {
            errors.forbidden(token, "must not be specified when serviceAccountName is not set");
        }
    }
    for container in spec.get("containers").items().chain(spec.get("initContainers").items()) {
        pod_spec::validate_image_padding(&container, errors);
    }
}
