//! Labels, annotations and label selectors, wherever they appear.

use coracle_schema::Cursor;

use super::names;
use crate::FieldErrors;
use crate::ratchet::Ratchet;

const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

/// Checks a map of labels. Causes name the map, not the key.
pub fn validate(labels: &Cursor<'_>, errors: &mut FieldErrors) {
    for (key, value) in labels.entries() {
        errors.check_text(labels, key, names::qualified_name);
        errors.check_text(labels, value.str(), names::label_value);
    }
}

pub fn validate_annotations(annotations: &Cursor<'_>, errors: &mut FieldErrors) {
    let mut bytes = 0;
    for (key, value) in annotations.entries() {
        errors.check_text(annotations, key, |key| names::qualified_name(&key.to_lowercase()));
        bytes += key.len() + value.len();
    }
    if bytes > MAX_ANNOTATION_BYTES {
        errors.too_long(annotations, MAX_ANNOTATION_BYTES);
    }
}

/// Annotations that a pod passes to a signer. Each key has to have a domain.
pub(crate) fn validate_user_annotations(annotations: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_annotations(annotations, errors);
    for key in annotations.keys().filter(|key| !key.contains('/')) {
        match key {
            "" => errors.required(annotations, ""),
            _ => errors.invalid_value(annotations, key, r#"must be a domain-prefixed key (such as "acme.io/foo")"#),
        }
    }
}

/// Checks a `LabelSelector`. An absent one is fine.
pub fn validate_selector(selector: &Cursor<'_>, errors: &mut FieldErrors) {
    validate(&selector.get("matchLabels"), errors);
    for requirement in selector.get("matchExpressions").items() {
        let (operator, values) = (requirement.get("operator"), requirement.get("values"));
        match (operator.str(), values.is_empty()) {
            ("In" | "NotIn", true) => errors.required(&values, "must be specified when `operator` is 'In' or 'NotIn'"),
            ("Exists" | "DoesNotExist", false) => {
                errors.forbidden(&values, "may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
            }
            ("In" | "NotIn" | "Exists" | "DoesNotExist", _) => {}
            _ => errors.invalid(&operator, "not a valid selector operator"),
        }
        errors.check(&requirement.get("key"), names::qualified_name);
        validate_values(&values, Ratchet::SelectorValue, errors);
    }
}

pub(super) fn validate_values(values: &Cursor<'_>, ratchet: Ratchet, errors: &mut FieldErrors) {
    errors.ratchet(ratchet, |errors| values.items().for_each(|value| errors.check(&value, names::label_value)));
}
