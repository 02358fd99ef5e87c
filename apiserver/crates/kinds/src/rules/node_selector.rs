//! The `NodeSelector` of pods, volumes and devices, and the node labels that are on their way out.

use coracle_schema::Cursor;

use super::{labels, names};
use crate::FieldErrors;
use crate::ratchet::Ratchet;

/// Each deprecated label, with the release that deprecated it and its successor.
const DEPRECATED_LABELS: [(&str, Option<&str>, &str); 6] = [
    ("beta.kubernetes.io/arch", Some("v1.14"), "kubernetes.io/arch"),
    ("beta.kubernetes.io/os", Some("v1.14"), "kubernetes.io/os"),
    ("beta.kubernetes.io/instance-type", Some("v1.17"), "node.kubernetes.io/instance-type"),
    ("failure-domain.beta.kubernetes.io/region", Some("v1.17"), "topology.kubernetes.io/region"),
    ("failure-domain.beta.kubernetes.io/zone", Some("v1.17"), "topology.kubernetes.io/zone"),
    ("node-role.kubernetes.io/master", None, "node-role.kubernetes.io/control-plane"),
];

/// Checks a selector that is present. With `any_values`, the values of label expressions need not be label values.
pub(crate) fn validate(selector: &Cursor<'_>, any_values: bool, errors: &mut FieldErrors) {
    let terms = selector.get("nodeSelectorTerms");
    if terms.is_empty() {
        errors.required(&terms, "must have at least one node selector term");
    }
    terms.items().for_each(|term| validate_term(&term, any_values, errors));
}

pub(crate) fn validate_term(term: &Cursor<'_>, any_values: bool, errors: &mut FieldErrors) {
    for expression in term.get("matchExpressions").items() {
        let (operator, values) = (expression.get("operator"), expression.get("values"));
        match (operator.str(), values.len()) {
            ("In" | "NotIn", 1..) | ("Exists" | "DoesNotExist", 0) | ("Gt" | "Lt", 1) => {}
            ("In" | "NotIn", _) => errors.required(&values, "must be specified when `operator` is 'In' or 'NotIn'"),
            ("Exists" | "DoesNotExist", _) => {
                errors.forbidden(&values, "may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
            }
            ("Gt" | "Lt", _) => {
                errors.required(&values, "must be specified single value when `operator` is 'Lt' or 'Gt'");
            }
            _ => errors.invalid(&operator, "not a valid selector operator"),
        }
        errors.check(&expression.get("key"), names::qualified_name);
        if !any_values {
            labels::validate_values(&values, Ratchet::NodeSelectorValue, errors);
        }
    }
    term.get("matchFields").items().for_each(|expression| validate_field_expression(&expression, errors));
}

fn validate_field_expression(expression: &Cursor<'_>, errors: &mut FieldErrors) {
    let (key, operator, values) = (expression.get("key"), expression.get("operator"), expression.get("values"));
    if !matches!(operator.str(), "In" | "NotIn") {
        errors.invalid(&operator, "not a valid selector operator");
    } else if values.len() != 1 {
        errors.required(&values, "must be only one value when `operator` is 'In' or 'NotIn' for node field selector");
    }
    if key.str() == "metadata.name" {
        values.items().for_each(|value| errors.check(&value, names::dns_subdomain));
    } else {
        errors.invalid(&key, "not a valid field selector key");
    }
}

/// The label that took the place of a beta label.
pub(crate) fn graduated(label: &str) -> Option<&'static str> {
    DEPRECATED_LABELS.iter().find(|entry| entry.0 == label && entry.1.is_some()).map(|entry| entry.2)
}

/// What to do about a node label, if it is deprecated.
pub(crate) fn label_deprecation(label: &str) -> Option<String> {
    let (_, since, successor) = DEPRECATED_LABELS.iter().find(|entry| entry.0 == label)?;
    let since = since.map(|release| format!("deprecated since {release}; ")).unwrap_or_default();
    Some(format!("{since}use {successor:?} instead"))
}

/// The warning for a field whose value is a deprecated node label.
pub(crate) fn key_warning(key: &Cursor<'_>) -> Option<String> {
    Some(format!("{}: {} is {}", key.path(), key.str(), label_deprecation(key.str())?))
}

/// The warnings for a map whose keys are node labels.
pub(crate) fn map_warnings(labels: &Cursor<'_>) -> Vec<String> {
    labels.entries().filter_map(|(key, value)| Some(format!("{}: {}", value.path(), label_deprecation(key)?))).collect()
}

/// The warnings for the `matchExpressions` of a term or of a label selector.
pub(crate) fn term_warnings(term: &Cursor<'_>) -> Vec<String> {
    term.get("matchExpressions").items().filter_map(|expression| key_warning(&expression.get("key"))).collect()
}

pub(crate) fn warnings(selector: &Cursor<'_>) -> Vec<String> {
    selector.get("nodeSelectorTerms").items().flat_map(|term| term_warnings(&term)).collect()
}
