//! What the kinds that run pods from a template have in common.

pub(crate) mod counters;
pub(crate) mod table;

use coracle_schema::{Cursor, Editor};

use crate::rules::{generation, labels, names};
use crate::selector::LabelSelector;
use crate::{FieldErrors, Release, pod_spec};

pub(crate) const TEMPLATE: &str = "spec.template";

/// `template` is the path of the pod template.
pub(crate) fn prepare_create(object: &mut Editor<'_>, template: &str, release: Release) {
    object.remove("status");
    generation::start(object);
    object.with(template, |template| pod_spec::apply_gates(template, None, release));
}

pub(crate) fn prepare_update(object: &mut Editor<'_>, old: &Cursor<'_>, template: &str, release: Release) {
    object.copy("status", old);
    object.with(template, |new| pod_spec::apply_gates(new, Some(&old.get(template)), release));
    generation::raise_on_change(object, old, &["spec"]);
}

/// A Job or ReplicationController without labels gets those of its pods. Returns whether it did.
pub(crate) fn inherit_labels(object: &mut Editor<'_>) -> bool {
    let labels = object.get("spec.template.metadata.labels").present().map(|labels| labels.value().clone());
    let inherited = labels.filter(|_| object.get("metadata.labels").is_empty());
    inherited.map(|labels| object.set("metadata.labels", labels)).is_some()
}

/// Checks the selector of a Deployment, ReplicaSet or StatefulSet, and that it selects the template's pods.
/// Returns whether it can be read. If not, the reference does not go on to the template.
pub(crate) fn validate_selector(spec: &Cursor<'_>, noun: &str, unreadable: &str, errors: &mut FieldErrors) -> bool {
    let selector = spec.get("selector");
    if !selector.exists() {
        errors.required(&selector, "");
    }
    validate_selector_form(&selector, noun, errors);
    let readable = validate_selects_template(spec, errors);
    if !readable {
        errors.invalid(&selector, unreadable);
    }
    readable
}

pub(crate) fn validate_selector_form(selector: &Cursor<'_>, noun: &str, errors: &mut FieldErrors) {
    labels::validate_selector(selector, errors);
    if selector.exists() && selector.is_empty() {
        errors.invalid(selector, format_args!("empty selector is invalid for {noun}"));
    }
}

/// An absent selector selects nothing. Returns whether the selector can be read.
pub(crate) fn validate_selects_template(spec: &Cursor<'_>, errors: &mut FieldErrors) -> bool {
    let Ok(selector) = LabelSelector::from_object(&spec.get("selector")) else { return false };
    if !spec.get("selector").exists() || !selector.matches_labels(&spec.get("template.metadata.labels")) {
        report_unselected(spec, errors);
    }
    true
}

pub(crate) fn report_unselected(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.invalid(&spec.get("template.metadata.labels"), "`selector` does not match template `labels`");
}

/// Checks the template of pods that run until they are replaced.
pub(crate) fn validate_lasting_template(template: &Cursor<'_>, kind: &str, errors: &mut FieldErrors) {
    pod_spec::validate_template(template, errors);
    validate_lasts(template, kind, errors);
}

pub(crate) fn validate_lasts(template: &Cursor<'_>, kind: &str, errors: &mut FieldErrors) {
    errors.one_of(&template.get("spec.restartPolicy"), &["Always"]);
    if let Some(deadline) = template.get("spec.activeDeadlineSeconds").present() {
        errors.forbidden(deadline, format_args!("activeDeadlineSeconds in {kind} is not Supported"));
    }
}

pub(crate) fn validate_non_negative(parent: &Cursor<'_>, fields: &[&str], errors: &mut FieldErrors) {
    fields.iter().for_each(|field| errors.non_negative(&parent.get(field)));
}

pub(crate) fn keeps_generation(object: &Cursor<'_>, old: Option<&Cursor<'_>>) -> bool {
    old.is_some_and(|old| old.get("metadata.generation").same(&object.get("metadata.generation")))
}

/// Advice on the pod template at the given path. An update that keeps the generation gets none.
pub(crate) fn template_warnings(object: &Cursor<'_>, old: Option<&Cursor<'_>>, template: &str) -> Vec<String> {
    if keeps_generation(object, old) {
        return Vec::new();
    }
    pod_spec::template_warnings(&object.get(template), None)
}

/// [`template_warnings`], after one for a new object whose name makes poor names for its pods.
pub(crate) fn warnings(object: &Cursor<'_>, old: Option<&Cursor<'_>>, template: &str) -> Vec<String> {
    let problems = names::dns_label(object.get("metadata.name").str());
    let mut warnings = names::unless(problems.is_empty() || old.is_some(), || {
        let risk = "this is used in Pod names and hostnames, which can result in surprising behavior";
        format!("metadata.name: {risk}; a DNS label is recommended: [{}]", problems.join(" "))
    });
    warnings.extend(template_warnings(object, old, template));
    warnings
}

/// The selector as the `scale` subresource shows it.
pub(crate) fn selector_text(object: &Cursor<'_>) -> String {
    LabelSelector::from_object(&object.get("spec.selector")).map(|selector| selector.to_string()).unwrap_or_default()
}
