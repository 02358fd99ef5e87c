//! Seccomp and AppArmor profiles, which are named by fields and, in older manifests, by annotations.

use coracle_schema::{Cursor, Value, json};

use super::{all_containers, is_windows};
use crate::FieldErrors;
use crate::rules::file_paths;

pub(super) const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
/// Followed by a container's name.
pub(super) const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
/// Followed by a container's name.
pub(super) const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
pub(crate) const APP_ARMOR_FIELD: &str = "securityContext.appArmorProfile";

const TYPES: &[&str] = &["Localhost", "RuntimeDefault", "Unconfined"];
const MAX_APP_ARMOR_NAME: usize = 4095;

/// The profile type and the local profile that an annotation's value stands for.
pub(super) fn parse_annotation(value: &str) -> Option<(&'static str, Option<&str>)> {
    match value {
        "unconfined" => Some(("Unconfined", None)),
        "runtime/default" => Some(("RuntimeDefault", None)),
        _ => Some(("Localhost", Some(value.strip_prefix("localhost/")?))),
    }
}

/// Seccomp's default has a second, older name.
pub(super) fn parse_seccomp_annotation(value: &str) -> Option<(&'static str, Option<&str>)> {
    parse_annotation(if value == "docker/default" { "runtime/default" } else { value })
}

/// Whether any annotation may name a profile. Few pods have one, and the rest need no look at each container.
pub(crate) fn are_annotated(pod: &Cursor<'_>) -> bool {
    let names_profile =
        |key: &str| [POD_SECCOMP, CONTAINER_SECCOMP, APP_ARMOR].iter().any(|start| key.starts_with(start));
    pod.get("metadata.annotations").keys().any(names_profile)
}

/// The annotation, present or not, that `prefix` makes for a container.
pub(super) fn annotation<'a>(pod: &Cursor<'a>, prefix: &str, container: &Cursor<'_>) -> Cursor<'a> {
    pod.get("metadata.annotations").key(&[prefix, container.get("name").str()].concat())
}

/// The valid `appArmorProfile` that says the same as a container's annotation.
pub(crate) fn annotated_app_armor(pod: &Cursor<'_>, container: &Cursor<'_>) -> Option<Value> {
    let profile = match parse_annotation(annotation(pod, APP_ARMOR, container).opt_str()?)? {
        (kind, Some(name)) => json!({"type": kind, "localhostProfile": name}),
        (kind, None) => json!({"type": kind}),
    };
    let mut faults = FieldErrors::default();
    validate_app_armor(&Cursor::untyped(&profile), &mut faults);
    faults.is_empty().then_some(profile)
}

/// Whether no field gives a container the AppArmor profile that its annotation, if it has one, asks for.
pub(crate) fn relies_on_annotation(pod: &Cursor<'_>, container: &Cursor<'_>) -> bool {
    let spec = pod.get("spec");
    !is_windows(&spec)
        && !container.get(APP_ARMOR_FIELD).exists()
        && annotated_app_armor(pod, container).is_none_or(|profile| profile != *spec.get(APP_ARMOR_FIELD).value())
}

pub(crate) fn app_armor_warning(pod: &Cursor<'_>, container: &Cursor<'_>) -> Option<String> {
    let annotation = annotation(pod, APP_ARMOR, container).present()?;
    Some(format!(r#"{}: deprecated since v1.30; use the "appArmorProfile" field instead"#, annotation.path()))
}

fn validate_type(profile: &Cursor<'_>, field_name: &str, errors: &mut FieldErrors) {
    if errors.require_with(&profile.get("type"), format_args!("type is required when {field_name} is set")) {
        errors.one_of(&profile.get("type"), TYPES);
    }
}

pub(super) fn validate_seccomp(profile: &Cursor<'_>, errors: &mut FieldErrors) {
    if !profile.exists() {
        return;
    }
    validate_type(profile, "seccompProfile", errors);
    let file = profile.get("localhostProfile");
    match (profile.get("type").str() == "Localhost", file.exists()) {
        (true, true) => errors.check(&file, file_paths::descending),
        (true, false) => errors.required(&file, "must be set when seccomp type is Localhost"),
        (false, true) => errors.invalid(&profile.at(&file), "can only be set when seccomp type is Localhost"),
        (false, false) => {}
    }
}

pub(super) fn validate_app_armor(profile: &Cursor<'_>, errors: &mut FieldErrors) {
    if !profile.exists() {
        return;
    }
    validate_type(profile, "appArmorProfile", errors);
    let name = profile.get("localhostProfile");
    match profile.get("type").str() {
        "Localhost" => {
            if name.str().trim() != name.str() {
                errors.invalid(&name, "must not be padded with whitespace");
            }
            errors.require_with(&name, "must be set when AppArmor type is Localhost");
            errors.max_length(&name, MAX_APP_ARMOR_NAME);
        }
        "RuntimeDefault" | "Unconfined" if name.exists() => {
            errors.invalid(&name, "can only be set when AppArmor type is Localhost");
        }
        _ => {}
    }
}

/// Where a profile is given both ways, the two must say the same.
pub(crate) fn validate_agreement(pod: &Cursor<'_>, errors: &mut FieldErrors) {
    if !are_annotated(pod) {
        return;
    }
    let spec = pod.get("spec");
    let mut compare_seccomp = |annotation: Cursor<'_>, holder: &Cursor<'_>| {
        if let Some(value) = annotation.opt_str() {
            compare("seccomp", parse_seccomp_annotation(value), &holder.get("securityContext.seccompProfile"), errors);
        }
    };
    compare_seccomp(pod.get("metadata.annotations").key(POD_SECCOMP), &spec);
    all_containers(&spec).for_each(|one| compare_seccomp(annotation(pod, CONTAINER_SECCOMP, &one), &one));

    for container in all_containers(&spec).filter(|_| !is_windows(&spec)) {
        let Some(value) = annotation(pod, APP_ARMOR, &container).opt_str() else { continue };
        let own = container.get(APP_ARMOR_FIELD);
        let effective = if own.exists() { own } else { spec.get(APP_ARMOR_FIELD).at(&own) };
        compare("apparmor", parse_annotation(value), &effective, errors);
    }
}

fn compare(system: &str, annotated: Option<(&str, Option<&str>)>, profile: &Cursor<'_>, errors: &mut FieldErrors) {
    let (kind, local) = (profile.get("type"), profile.get("localhostProfile"));
    match annotated {
        _ if !TYPES.contains(&kind.str()) => {}
        Some((annotated, name)) if annotated == kind.str() => {
            if name.is_some() && name != local.opt_str() {
                errors.forbidden(local, format_args!("{system} profile in annotation and field must match"));
            }
        }
        _ => errors.forbidden(kind, format_args!("{system} type in annotation and field must match")),
    }
}
