//! ReplicaSet: a number of like pods.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::Column;
use crate::workload::counters::Counters;
use crate::workload::{self, TEMPLATE, table};
use crate::{Context, FieldErrors, Release, Resource, Strategy, Subresource, pod_spec};

pub(crate) const STATUS: Counters = Counters {
    kept: &["spec"],
    parts: &["fullyLabeledReplicas", "readyReplicas", "availableReplicas"],
    others: &["replicas", "observedGeneration", "terminatingReplicas"],
    ready_bound: Some("readyReplicas"),
};

pub(super) fn resource() -> Resource {
    let resource = super::workload("ReplicaSet", "replicasets", "rs", ReplicaSet);
    resource.with(Subresource::scale(workload::selector_text)).status(STATUS)
}

struct ReplicaSet;

impl Strategy for ReplicaSet {
    fn set_defaults(&self, object: &mut Editor<'_>, release: Release) {
        object.default("spec.replicas", 1);
        pod_spec::set_template_defaults(&mut object.edit(TEMPLATE), release);
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        workload::prepare_create(object, TEMPLATE, context.release);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        workload::prepare_update(object, old, TEMPLATE, context.release);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let spec = object.get("spec");
        workload::validate_non_negative(&spec, &["replicas", "minReadySeconds"], errors);
        // The reference's message names the wrong kind.
        if workload::validate_selector(&spec, "deployment", "invalid label selector", errors) {
            workload::validate_lasting_template(&spec.get("template"), "ReplicaSet", errors);
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        errors.immutable(&object.get("spec.selector"), &old.get("spec.selector"));
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        workload::warnings(object, old, TEMPLATE)
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn columns(&self) -> &[Column] {
        table::REPLICA_COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        table::replica_cells(object, now, table::selector(&object.get("spec.selector")))
    }
}
