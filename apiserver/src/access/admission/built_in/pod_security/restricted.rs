//! What the restricted standard adds: a pod must give up the privileges that it has by default.

use std::collections::BTreeSet;

use super::baseline;
use super::checks::{Pod, Violation, joined, plural, quoted, users, violation};
use crate::access::admission::built_in::pod_spec::volume_type;

const VOLUME_TYPES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

pub(super) fn privilege_escalation(pod: &Pod<'_>) -> Option<Violation> {
    const FIELD: &str = "securityContext.allowPrivilegeEscalation";
    let containers = pod.containers_where(|container| container.get(FIELD).opt_bool() != Some(false))?;
    violation("allowPrivilegeEscalation != false", format!("{containers} must set {FIELD}=false"))
}

pub(super) fn capabilities(pod: &Pod<'_>) -> Option<Violation> {
    const FIELD: &str = "securityContext.capabilities.drop";
    let keepers = pod.containers_where(|container| !container.get(FIELD).strings().any(|name| name == "ALL"));
    let kept = keepers.map(|containers| format!("{containers} must set {FIELD}=[\"ALL\"]"));
    violation(
        "unrestricted capabilities",
        joined([kept, baseline::added_capabilities(pod, &["NET_BIND_SERVICE"])], "; ")?,
    )
}

pub(super) fn volume_types(pod: &Pod<'_>) -> Option<Violation> {
    let volumes = pod.spec.get("volumes").items().map(|volume| (volume.get("name").str(), volume_type(&volume)));
    let (names, types): (Vec<_>, BTreeSet<_>) = volumes.filter(|(_, kind)| !VOLUME_TYPES.contains(kind)).unzip();
    let noun = plural("restricted volume type", types.len());
    violation("restricted volume types", format!("{} {noun} {}", users("volume", &names)?, quoted(types)))
}

/// Names the containers that have `field` neither from themselves nor from the pod.
fn unset(pod: &Pod<'_>, field: &str, wanted: &str) -> Option<String> {
    let inherited = pod.spec.get(field).exists();
    let containers = pod.containers_where(|container| !inherited && !container.get(field).exists())?;
    Some(format!("pod or {containers} must set {field}{wanted}"))
}

pub(super) fn run_as_non_root(pod: &Pod<'_>) -> Option<Violation> {
    let detail = match pod.setters(|context| context.get("runAsNonRoot").opt_bool() == Some(false)) {
        Some(setters) => format!("{setters} must not set securityContext.runAsNonRoot=false"),
        None => unset(pod, "securityContext.runAsNonRoot", "=true")?,
    };
    violation("runAsNonRoot != true", detail)
}

pub(super) fn run_as_user(pod: &Pod<'_>) -> Option<Violation> {
    let setters = pod.setters(|context| context.get("runAsUser").opt_int() == Some(0))?;
    violation("runAsUser=0", format!("{setters} must not set runAsUser=0"))
}

pub(super) fn seccomp(pod: &Pod<'_>) -> Option<Violation> {
    baseline::seccomp(pod).or_else(|| {
        let wanted = r#" to "RuntimeDefault" or "Localhost""#;
        violation("seccompProfile", unset(pod, "securityContext.seccompProfile.type", wanted)?)
    })
}
