//! The metrics of an autoscaler: where each comes from, and the value to aim at.

use coracle_schema::{Cursor, Editor, Value, json};

use crate::FieldErrors;
use crate::ratchet::Ratchet;
use crate::rules::{names, resources};

/// Each type of metric, and the member that describes it. Of several members, only the first is checked.
pub(super) const SOURCES: [(&str, &str); 5] = [
    ("Object", "object"),
    ("External", "external"),
    ("Pods", "pods"),
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
];

pub(super) fn cpu_target(percent: i64) -> Value {
    json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": percent}}})
}

pub(super) fn set_default(object: &mut Editor<'_>) {
    object.default("spec.metrics", json!([cpu_target(80)]));
}

/// The member that goes with a metric's type.
pub(super) fn member_of(metric: &Cursor<'_>) -> Option<&'static str> {
    SOURCES.iter().find(|(name, _)| *name == metric.get("type").str()).map(|(_, member)| *member)
}

pub(super) fn validate(metric: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.require_with(&metric.get("type"), "must specify a metric source type");
    errors.one_of(&metric.get("type"), &["ContainerResource", "External", "Object", "Pods", "Resource"]);
    let set: Vec<&str> =
        SOURCES.iter().map(|(_, member)| *member).filter(|member| metric.get(member).exists()).collect();
    if let Some(member) = set.first() {
        validate_source(member, &metric.get(member), errors);
    }
    let expected = member_of(metric);
    if let Some(member) = expected.filter(|member| !set.contains(member)) {
        errors.required(metric.get(member), "must populate information for the given metric source");
    }
    for member in set.iter().filter(|member| set.len() > 1 && Some(**member) != expected) {
        errors.forbidden(metric.get(member), "must populate the given metric source only");
    }
}

fn validate_source(member: &str, source: &Cursor<'_>, errors: &mut FieldErrors) {
    let target = source.get("target");
    let [total, average, utilization] = ["value", "averageValue", "averageUtilization"].map(|field| target.get(field));
    match member {
        "object" => {
            let described = source.get("describedObject");
            validate_reference(&described, errors);
            errors.ratchet(Ratchet::MetricObjectVersion, |errors| validate_version(&described, false, errors));
        }
        "containerResource" => {
            if !source.get("name").is_empty() {
                errors.check(&source.get("name"), resources::container_name);
            }
            if errors.require_with(&source.get("container"), "must specify a container") {
                errors.check(&source.get("container"), names::dns_label);
            }
        }
        _ => {}
    }
    if matches!(member, "resource" | "containerResource") {
        errors.require_with(&source.get("name"), "must specify a resource name");
    } else {
        validate_segment(&source.get("metric.name"), "must specify a metric name", errors);
    }
    validate_target(&target, errors);
    match (member, total.exists(), average.exists(), utilization.exists()) {
        ("object", false, false, _) => errors.required(&average, "must set either a target value or averageValue"),
        ("external", false, false, _) => {
            errors.required(&average, "must set either a target value for metric or a per-pod target");
        }
        ("external", true, true, _) => {
            errors.forbidden(&total, "may not set both a target value for metric and a per-pod target");
        }
        ("pods", _, false, _) => errors.required(&average, "must specify a positive target averageValue"),
        ("resource" | "containerResource", _, false, false) => {
            errors.required(&utilization, "must set either a target raw value or a target utilization");
        }
        ("resource" | "containerResource", _, true, true) => {
            errors.forbidden(&average, "may not set both a target raw value and a target utilization");
        }
        _ => {}
    }
}

fn validate_target(target: &Cursor<'_>, errors: &mut FieldErrors) {
    let (kind, utilization) = (target.get("type"), target.get("averageUtilization"));
    errors.require_with(&kind, "must specify a metric target type");
    if !matches!(kind.str(), "Utilization" | "Value" | "AverageValue") {
        errors.invalid(&kind, "must be either Utilization, Value, or AverageValue");
    }
    for amount in [target.get("value"), target.get("averageValue")] {
        if amount.quantity().is_some_and(|amount| !amount.is_positive()) {
            errors.invalid(&amount, "must be positive");
        }
    }
    if utilization.opt_int().is_some_and(|percent| percent < 1) {
        errors.invalid(&utilization, "must be greater than 0");
    }
}

pub(super) fn validate_reference(reference: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_segment(&reference.get("kind"), "", errors);
    validate_segment(&reference.get("name"), "", errors);
}

pub(super) fn validate_version(reference: &Cursor<'_>, needs_group: bool, errors: &mut FieldErrors) {
    let api_version = reference.get("apiVersion");
    let (group, version) = api_version.str().split_once('/').unwrap_or_default();
    if version.contains('/') {
        errors.invalid(&api_version, format_args!("unexpected GroupVersion string: {}", api_version.str()));
    } else if needs_group && group.is_empty() {
        errors.invalid(&api_version, "apiVersion must specify API group");
    }
}

/// The controller puts these in the path of a URL.
fn validate_segment(field: &Cursor<'_>, if_missing: &str, errors: &mut FieldErrors) {
    if errors.require_with(field, if_missing) {
        errors.check(field, |text| names::path_segment_name(text, false));
    }
}
