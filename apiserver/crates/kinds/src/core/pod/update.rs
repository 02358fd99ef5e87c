//! The few changes that an update may make to a pod's spec.

use std::collections::{BTreeMap, HashSet};

use coracle_schema::{Cursor, Editor};

use crate::FieldErrors;

const FROZEN: &str = "pod updates may not change fields other than `spec.containers[*].image`,\
    `spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing \
    tolerations),`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";

pub(super) fn validate(spec: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    for list in ["containers", "initContainers"] {
        if spec.get(list).len() != old.get(list).len() {
            return errors.forbidden(spec.get(list), "pod updates may not add or remove containers");
        }
    }
    let deadline = spec.get("activeDeadlineSeconds");
    match (deadline.opt_int(), old.get("activeDeadlineSeconds").opt_int()) {
        (Some(now), _) if !(0..=i32::MAX.into()).contains(&now) => {
            return errors.invalid(&deadline, "must be between 0 and 2147483647, inclusive");
        }
        (Some(now), Some(before)) if now > before => {
            return errors.invalid(&deadline, "must be less than or equal to previous value");
        }
        (None, Some(_)) => errors.invalid_value(
            &deadline,
            coracle_schema::Value::Null,
            "must not update from a positive integer to nil value",
        ),
        _ => {}
    }
    validate_tolerations(&spec.get("tolerations"), &old.get("tolerations"), errors);
    let gates: HashSet<&str> = old.get("schedulingGates").items().map(|gate| gate.get("name").str()).collect();
    let names = spec.get("schedulingGates").items().map(|gate| gate.get("name"));
    let added: BTreeMap<&str, Cursor<'_>> =
        names.filter(|name| !gates.contains(name.str())).map(|name| (name.str(), name)).collect();
    for (found, name) in added {
        errors.forbidden(name, format_args!("only deletion is allowed, but found new scheduling gate '{found}'"));
    }
    if !gates.is_empty() {
        validate_narrowing(spec, old, errors);
    }
    let changed = frozen_changes(spec, old);
    if !changed.is_empty() {
        errors.forbidden(spec, format_args!("{FROZEN}\nchanged: {}", changed.join(", ")));
    }
}

fn validate_tolerations(tolerations: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    fn identity<'a>(toleration: Cursor<'a>) -> [&'a str; 4] {
        ["key", "operator", "value", "effect"].map(|field| toleration.get(field).str())
    }
    let kept: HashSet<_> = tolerations.items().map(identity).collect();
    if !old.items().all(|toleration| kept.contains(&identity(toleration))) {
        errors.forbidden(tolerations, "existing toleration can not be modified except its tolerationSeconds");
    }
}

/// While gates hold a pod back from the scheduler, the set of nodes that it fits may shrink.
fn validate_narrowing(spec: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    const TERMS: &str = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";
    const LISTS: [&str; 2] = ["matchExpressions", "matchFields"];
    let selector = spec.get("nodeSelector");
    if old.get("nodeSelector").entries().any(|(key, value)| selector.key(key).value() != value.value()) {
        errors.invalid(&selector, "only additions to spec.nodeSelector are allowed (no mutations or deletions)");
    }
    let (terms, old_terms) = (spec.get(TERMS), old.get(TERMS));
    if !old_terms.is_empty() && terms.len() != old_terms.len() {
        return errors.invalid(&terms, "no additions/deletions to non-empty NodeSelectorTerms list are allowed");
    }
    for (term, before) in terms.items().zip(old_terms.items()) {
        let extends = |list: &&str| {
            let (now, before) = (term.get(list), before.get(list));
            now.len() >= before.len() && now.items().zip(before.items()).all(|(now, before)| now.same(&before))
        };
        // An empty term matches no node, so filling it would widen the set.
        if !LISTS.iter().all(extends) || (before.is_empty() && !term.is_empty()) {
            errors.invalid(&term, "only additions are allowed (no mutations or deletions)");
        }
    }
}

/// The fields of the spec that differ once the permitted changes are undone.
fn frozen_changes(spec: &Cursor<'_>, old: &Cursor<'_>) -> Vec<String> {
    if spec.value() == old.value() {
        return Vec::new();
    }
    let mut value = spec.value().clone();
    let mut undone = Editor::new(&mut value, spec.ty());
    for list in ["containers", "initContainers"] {
        let mut before = old.get(list).items();
        undone.each(list, |container| before.next().iter().for_each(|before| container.copy("image", before)));
    }
    ["activeDeadlineSeconds", "tolerations", "schedulingGates"].iter().for_each(|field| undone.copy(field, old));
    if !old.get("schedulingGates").is_empty() {
        undone.copy("nodeSelector", old);
        if !spec.get("affinity.nodeAffinity").same(&old.get("affinity.nodeAffinity")) {
            undone.copy("affinity.nodeAffinity", old);
            if undone.get("affinity").is_empty() && !old.get("affinity").exists() {
                undone.remove("affinity");
            }
        }
    }
    let fields = spec.ty().as_struct().into_iter().flat_map(|definition| &definition.fields);
    let changed = fields.filter(|field| !undone.get(&field.name).same(&old.get(&field.name)));
    changed.map(|field| format!("spec.{}", field.name)).collect()
}
