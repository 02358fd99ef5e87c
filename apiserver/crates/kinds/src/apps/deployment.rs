//! Deployment: a number of like pods, replaced step by step when their template changes.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::{generation, pod_count};
use crate::workload::counters::Counters;
use crate::workload::{self, TEMPLATE, table};
use crate::{Context, FieldErrors, Release, Resource, Strategy, Subresource, pod_spec};

const COLUMNS: &[Column] = &[
    columns::NAME,
    table::READY,
    Column::string("Up-to-date", "How many pods have the present template."),
    Column::string("Available", "How many pods have been ready for long enough."),
    columns::AGE,
    table::CONTAINERS,
    table::IMAGES,
    table::SELECTOR,
];

const STATUS: Counters = Counters {
    kept: &["spec", "metadata.labels"],
    parts: &["updatedReplicas", "readyReplicas", "availableReplicas"],
    others: &["observedGeneration", "replicas", "unavailableReplicas", "terminatingReplicas", "collisionCount"],
    ready_bound: Some("readyReplicas"),
};

pub(super) fn resource() -> Resource {
    let resource = super::workload("Deployment", "deployments", "deploy", Deployment);
    resource.with(Subresource::scale(workload::selector_text)).status(STATUS)
}

struct Deployment;

impl Strategy for Deployment {
    fn set_defaults(&self, object: &mut Editor<'_>, release: Release) {
        let mut spec = object.edit("spec");
        spec.default("replicas", 1);
        spec.default("revisionHistoryLimit", 10);
        spec.default("progressDeadlineSeconds", 600);
        spec.default("strategy.type", "RollingUpdate");
        if spec.get("strategy.type").str() == "RollingUpdate" {
            spec.default("strategy.rollingUpdate.maxUnavailable", "25%");
            spec.default("strategy.rollingUpdate.maxSurge", "25%");
        }
        pod_spec::set_template_defaults(&mut spec.edit("template"), release);
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        workload::prepare_create(object, TEMPLATE, context.release);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        workload::prepare_update(object, old, TEMPLATE, context.release);
        // The controller copies annotations to the ReplicaSets, so it has to hear of a change.
        generation::raise_on_change(object, old, &["metadata.annotations"]);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let spec = object.get("spec");
        errors.non_negative(&spec.get("replicas"));
        if workload::validate_selector(&spec, "deployment", "invalid label selector", errors) {
            workload::validate_lasting_template(&spec.get("template"), "ReplicaSet", errors);
        }
        validate_strategy(&spec.get("strategy"), errors);
        let limits = ["minReadySeconds", "revisionHistoryLimit", "progressDeadlineSeconds"];
        workload::validate_non_negative(&spec, &limits, errors);
        let deadline = spec.get("progressDeadlineSeconds");
        if deadline.int() <= spec.get("minReadySeconds").int() {
            errors.invalid(&deadline, "must be greater than minReadySeconds");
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
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let count = |path| object.get(path).int().into();
        let own = [table::ready(object), count("status.updatedReplicas"), count("status.availableReplicas")];
        table::row(object, own, now, TEMPLATE, Some(table::selector(&object.get("spec.selector"))))
    }
}

fn validate_strategy(strategy: &Cursor<'_>, errors: &mut FieldErrors) {
    let rolling = strategy.get("rollingUpdate");
    match strategy.get("type").str() {
        "Recreate" if rolling.exists() => {
            errors.forbidden(&rolling, "may not be specified when strategy `type` is 'Recreate'");
        }
        "Recreate" => {}
        "RollingUpdate" => {
            let (unavailable, surge) = (rolling.get("maxUnavailable"), rolling.get("maxSurge"));
            pod_count::validate_share(&unavailable, errors);
            pod_count::validate(&surge, errors);
            if pod_count::is_zero(&unavailable) && pod_count::is_zero(&surge) {
                errors.invalid(&unavailable, "may not be 0 when `maxSurge` is 0");
            }
        }
        _ => errors.not_supported(strategy, &["Recreate", "RollingUpdate"]),
    }
}
