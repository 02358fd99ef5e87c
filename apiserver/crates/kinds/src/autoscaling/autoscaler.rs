//! HorizontalPodAutoscaler: the metrics by which a workload is scaled, and the bounds on that.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::{annotations, behavior, metrics, table};
use crate::columns::Column;
use crate::ratchet::Ratchet;
use crate::rules::generation;
use crate::{Context, Feature, FieldErrors, Release, Resource, Strategy, workload};

pub(super) fn resource(api_version: &str) -> Resource {
    let resource = Resource::namespaced(api_version, "HorizontalPodAutoscaler", "horizontalpodautoscalers", Autoscaler);
    Resource { names_on_update: false, ..resource }.short_names(&["hpa"]).categories(&["all"]).status(Status)
}

const TARGET: &str = "spec.scaleTargetRef";

struct Autoscaler;

impl Strategy for Autoscaler {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        annotations::remove_all(object);
        object.default("spec.minReplicas", 1);
        metrics::set_default(object);
        object.with("spec.behavior", behavior::set_defaults);
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        object.remove("status");
        behavior::TOLERANCE.apply(object, None, context.release);
        if context.release.has(Feature::HPAGeneration) {
            generation::start(object);
        }
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        object.copy("status", old);
        behavior::TOLERANCE.apply(object, Some(old), context.release);
        if context.release.has(Feature::HPAGeneration) {
            generation::raise_on_change(object, old, &["spec"]);
        }
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_spec(&object.get("spec"), errors);
        validate_target_version(&object.get(TARGET), errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_spec(&object.get("spec"), errors);
        let target = object.get(TARGET);
        // Earlier releases took any version.
        if ["apiVersion", "kind"].iter().any(|field| !target.get(field).same(&old.get(TARGET).get(field))) {
            validate_target_version(&target, errors);
        }
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn columns(&self) -> &[Column] {
        table::COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        table::cells(object, now)
    }
}

fn validate_spec(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let (min, max) = (spec.get("minReplicas"), spec.get("maxReplicas"));
    if errors.release().has(Feature::HPAScaleToZero) || errors.waives(Ratchet::MinReplicas) {
        errors.non_negative(&min);
    } else if min.int() < 1 {
        errors.ratchet(Ratchet::MinReplicas, |errors| errors.invalid(&min, "must be greater than or equal to 1"));
    }
    match max.int() {
        0 => errors.required(&max, ""),
        ..0 => errors.invalid(&max, "must be greater than or equal to 1"),
        _ => {}
    }
    if max.int() < min.int() {
        errors.invalid(&max, "must be greater than or equal to `minReplicas`");
    }
    metrics::validate_reference(&spec.get("scaleTargetRef"), errors);
    spec.get("metrics").items().for_each(|metric| metrics::validate(&metric, errors));
    if min.int() == 0 && !spec.get("metrics").items().any(|one| matches!(one.get("type").str(), "Object" | "External"))
    {
        let rule = "must specify at least one Object or External metric to support scaling to zero replicas";
        errors.forbidden(spec.get("metrics"), rule);
    }
    behavior::validate(&spec.get("behavior"), errors);
}

fn validate_target_version(target: &Cursor<'_>, errors: &mut FieldErrors) {
    metrics::validate_version(target, target.get("kind").str() != "ReplicationController", errors);
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
    }

    fn validate_update(&self, object: &Cursor<'_>, _: &Cursor<'_>, errors: &mut FieldErrors) {
        workload::validate_non_negative(&object.get("status"), &["currentReplicas", "desiredReplicas"], errors);
        object.get("status.conditions").items().for_each(|one| errors.non_negative(&one.get("observedGeneration")));
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec"]
    }
}
