//! The annotations that mean something on a pod.

use coracle_schema::{Cursor, Type};
use foldhash::HashSet;

use super::all_containers;
use super::profiles::{self, APP_ARMOR, CONTAINER_SECCOMP, POD_SECCOMP};
use crate::FieldErrors;
use crate::ratchet::Ratchet;
use crate::rules::{file_paths, tolerations};

/// Marks the API's copy of a pod that a kubelet runs from a file.
const MIRROR: &str = "kubernetes.io/config.mirror";
const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

pub(crate) fn is_mirror(pod: &Cursor<'_>) -> bool {
    pod.get("metadata.annotations").key(MIRROR).exists()
}

pub(crate) fn validate(annotations: &Cursor<'_>, spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let mirror = annotations.key(MIRROR);
    if mirror.exists() && spec.get("nodeName").is_empty() {
        errors.invalid(&mirror, "must set spec.nodeName if mirror pod annotation is set");
    }
    if !annotations.key(TOLERATIONS).is_empty() {
        validate_tolerations(annotations, spec.get("tolerations").ty(), errors);
    }
    let cost = annotations.key(DELETION_COST);
    if cost.opt_str().is_some_and(|text| !is_cost(text)) {
        errors.ratchet(Ratchet::DeletionCost, |errors| errors.invalid(&cost, "must be a 32bit integer"));
    }
    for (key, value) in annotations.entries() {
        if key == POD_SECCOMP || key.starts_with(CONTAINER_SECCOMP) {
            let value = value.at(annotations.path().child(key));
            match profiles::parse_seccomp_annotation(value.str()) {
                Some((_, file)) => errors.check_text(&value, file.unwrap_or_default(), file_paths::descending),
                None => errors.invalid(&value, "must be a valid seccomp profile"),
            }
        }
    }
    let containers: HashSet<&str> = all_containers(spec).map(|container| container.get("name").str()).collect();
    for (key, value) in annotations.entries() {
        let Some(container) = key.strip_prefix(APP_ARMOR) else { continue };
        if !containers.contains(container) {
            errors.invalid_value(&value, container, "container not found");
        }
        if !value.is_empty() && profiles::parse_annotation(value.str()).is_none() {
            errors.invalid(&value, format_args!("invalid AppArmor profile name: {:?}", value.str()));
        }
    }
}

fn is_cost(text: &str) -> bool {
    text == "0" || (!text.starts_with(['+', '0']) && text.parse::<i32>().is_ok())
}

fn validate_tolerations(annotations: &Cursor<'_>, list_type: &Type, errors: &mut FieldErrors) {
    match tolerations::from_annotation(annotations.key(TOLERATIONS).str(), list_type) {
        Ok(list) => {
            let list = Cursor::new(&list, list_type).at(annotations.path().child(TOLERATIONS));
            tolerations::validate(&list, errors);
        }
        Err(problem) => errors.invalid_value(annotations, TOLERATIONS, problem),
    }
}

/// A kubelet reads these annotations once.
pub(crate) fn validate_unchanged(annotations: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    let fixed = |key: &str| match key {
        MIRROR => Some("mirror pod annotation"),
        _ => key.starts_with(APP_ARMOR).then_some("AppArmor annotations"),
    };
    for (key, before) in old.entries() {
        if let Some(what) = fixed(key).filter(|_| annotations.key(key).value() != before.value()) {
            errors.forbidden(before, format_args!("may not remove or update {what}"));
        }
    }
    for (key, value) in annotations.entries() {
        if let Some(what) = fixed(key).filter(|_| !old.key(key).exists()) {
            errors.forbidden(value, format_args!("may not add {what}"));
        }
    }
}
