//! The selector and pod labels that the server gives a Job, so that it counts no other Job's pods.

use coracle_schema::{Cursor, Editor};

use crate::rules::labels;
use crate::selector::LabelSelector;
use crate::{FieldErrors, workload};

const LABELS: &str = "spec.template.metadata.labels";
const UID_LABEL: &str = "batch.kubernetes.io/controller-uid";

/// Each generated label, and the field whose value it has.
const GENERATED: [(&str, &str); 4] = [
    ("controller-uid", "metadata.uid"),
    ("job-name", "metadata.name"),
    (UID_LABEL, "metadata.uid"),
    ("batch.kubernetes.io/job-name", "metadata.name"),
];

/// Keeps labels that the client has set, for validation to judge.
pub(super) fn generate(job: &mut Editor<'_>) {
    if job.get("spec.manualSelector").bool() {
        return;
    }
    let in_template = GENERATED.map(|(key, source)| (LABELS, key, source));
    for (map, key, source) in in_template.into_iter().chain([("spec.selector.matchLabels", UID_LABEL, "metadata.uid")])
    {
        if !job.get(map).key(key).exists() {
            job.insert(map, key, job.get(source).str().to_owned());
        }
    }
}

pub(super) fn validate_generated(job: &Cursor<'_>, errors: &mut FieldErrors) {
    let (selector, labels) = (job.get("spec.selector"), job.get(LABELS));
    if job.get("spec.manualSelector").bool() || !selector.exists() {
        return;
    }
    for (key, source) in GENERATED {
        let (label, expected) = (labels.key(key), job.get(source).str());
        match label.opt_str() {
            None => errors.required(&label, format_args!("must be '{expected}'")),
            Some(value) if value != expected => {
                errors.invalid(&labels.at(&label), format_args!("must be '{expected}'"))
            }
            Some(_) => {}
        }
    }
    let generated = |key: &str| GENERATED.iter().find(|(known, _)| *known == key).map(|(_, from)| job.get(from).str());
    if LabelSelector::from_object(&selector).is_ok_and(|selector| !selector.matches(generated)) {
        errors.invalid(&selector, "`selector` not auto-generated");
    }
}

pub(super) fn validate(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    if !spec.get("selector").exists() {
        errors.required(spec.get("selector"), "");
    }
    labels::validate_selector(&spec.get("selector"), errors);
    workload::validate_selects_template(spec, errors);
}
