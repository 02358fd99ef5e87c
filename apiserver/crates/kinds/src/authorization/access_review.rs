//! The three kinds that ask whether one request would be allowed.

use coracle_schema::{Cursor, Value, json};

use crate::rules::names;
use crate::{FieldErrors, Strategy};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AccessReview {
    Anywhere,
    /// Within the review's own namespace.
    Local,
    /// About whoever asks.
    Own,
}

impl Strategy for AccessReview {
    fn validate(&self, review: &Cursor<'_>, errors: &mut FieldErrors) {
        let (resource, path) = (review.get("spec.resourceAttributes"), review.get("spec.nonResourceAttributes"));
        let shown_path = || json!({"Path": path.get("path").str(), "Verb": path.get("verb").str()});
        if resource.exists() == path.exists() {
            let why = "exactly one of nonResourceAttributes or resourceAttributes must be specified";
            errors.invalid_value("spec", if path.exists() { shown_path() } else { Value::Null }, why);
        }
        if *self != Self::Own && review.get("spec.user").is_empty() && review.get("spec.groups").is_empty() {
            errors.invalid_value("spec.user", "", "at least one of user or group must be specified");
        }
        validate_selector(&resource.get("fieldSelector"), false, errors);
        validate_selector(&resource.get("labelSelector"), true, errors);

        let metadata = review.get("metadata");
        let mut fields = metadata.value().as_object().into_iter().flatten();
        if fields.any(|(field, value)| !value.is_null() && !["namespace", "managedFields"].contains(&field.as_str())) {
            let why = if *self == Self::Local { "must be empty except for namespace" } else { "must be empty" };
            errors.invalid_value(&metadata, metadata.value().clone(), why);
        }
        if *self != Self::Local {
            return;
        }
        let namespace = resource.get("namespace");
        if resource.exists() && namespace.str() != metadata.get("namespace").str() {
            errors.invalid_value(&namespace, namespace.str(), "must match metadata.namespace");
        }
        if path.exists() {
            errors.invalid_value(&path, shown_path(), "disallowed on this kind of request");
        }
    }
}

/// An unknown operator is let through, since a newer client may know more of them.
fn validate_selector(selector: &Cursor<'_>, of_labels: bool, errors: &mut FieldErrors) {
    let (raw, requirements) = (selector.get("rawSelector"), selector.get("requirements"));
    match (raw.is_empty(), requirements.is_empty()) {
        (false, false) => errors.invalid(&raw, "may not specified at the same time as requirements"),
        (true, true) if selector.exists() => {
            let why = format!("when {} is specified, requirements or rawSelector is required", selector.path());
            errors.required(&requirements, why);
        }
        _ => {}
    }
    for requirement in requirements.items() {
        let (key, values) = (requirement.get("key"), requirement.get("values"));
        if !of_labels && key.is_empty() {
            errors.required(&key, "must be specified");
        }
        match (requirement.get("operator").str(), values.is_empty()) {
            ("In" | "NotIn", true) => errors.required(&values, "must be specified when `operator` is 'In' or 'NotIn'"),
            ("Exists" | "DoesNotExist", false) => {
                errors.forbidden(&values, "may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
            }
            _ => {}
        }
        if of_labels {
            errors.check(&key, names::qualified_name);
            values.items().for_each(|value| errors.check(&value, names::label_value));
        }
    }
}
