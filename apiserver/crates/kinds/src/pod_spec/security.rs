//! The security contexts of a pod and its containers, and what sharing the host's namespaces rules out.

use coracle_schema::Cursor;
use foldhash::HashSet;

use super::{all_containers, operating_system, profiles};
use crate::ratchet::Ratchet;
use crate::{Feature, FieldErrors};

/// Below `kernel`.
const IPC_SYSCTLS: [&str; 10] =
    ["sem", "shm", "shmall", "shmmax", "shmmni", "shm_rmid_forced", "msg", "msgmax", "msgmnb", "msgmni"];

/// A user or group ID.
pub(crate) fn validate_id(id: &Cursor<'_>, errors: &mut FieldErrors) {
    if !(0..=i32::MAX.into()).contains(&id.int()) {
        errors.invalid(id, "must be between 0 and 2147483647, inclusive");
    }
}

fn one_of_if_set(field: &Cursor<'_>, supported: &[&str], errors: &mut FieldErrors) {
    if field.exists() {
        errors.one_of(field, supported);
    }
}

pub(super) fn validate_pod_context(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let context = spec.get("securityContext");
    ["fsGroup", "runAsUser", "runAsGroup"].iter().for_each(|id| validate_id(&context.get(id), errors));
    context.get("supplementalGroups").items().for_each(|id| validate_id(&id, errors));
    let shared = spec.get("shareProcessNamespace");
    if shared.bool() && spec.get("hostPID").bool() {
        errors.invalid(&shared, "ShareProcessNamespace and HostPID cannot both be enabled");
    }
    validate_sysctls(spec, errors);
    one_of_if_set(&context.get("fsGroupChangePolicy"), &["Always", "OnRootMismatch"], errors);
    profiles::validate_seccomp(&context.get("seccompProfile"), errors);
    operating_system::validate_windows_options(&context.get("windowsOptions"), errors);
    profiles::validate_app_armor(&context.get("appArmorProfile"), errors);
    one_of_if_set(&context.get("supplementalGroupsPolicy"), &["Merge", "Strict"], errors);
    // Without its gate, the reference opens `MountOption` to an object that already has any policy.
    if let Some(policy) = context.get("seLinuxChangePolicy").present() {
        errors.waive_for_updates(Ratchet::RecursiveRelabeling);
        if errors.release().has(Feature::SELinuxMount) || errors.waives(Ratchet::RecursiveRelabeling) {
            errors.one_of(&policy, &["MountOption", "Recursive"]);
        } else {
            errors.ratchet(Ratchet::RecursiveRelabeling, |errors| errors.one_of(&policy, &["Recursive"]));
        }
    }
}

pub(super) fn validate_container_context(context: &Cursor<'_>, spec: &Cursor<'_>, errors: &mut FieldErrors) {
    if !context.exists() {
        return;
    }
    ["runAsUser", "runAsGroup"].iter().for_each(|id| validate_id(&context.get(id), errors));
    let proc_mount = context.get("procMount");
    one_of_if_set(&proc_mount, &["Default", "Unmasked"], errors);
    if proc_mount.str() == "Unmasked" && !has_user_namespace(spec) {
        errors.invalid(&proc_mount, "`hostUsers` must be false to use `Unmasked`");
    }
    profiles::validate_seccomp(&context.get("seccompProfile"), errors);
    if context.get("allowPrivilegeEscalation").opt_bool() == Some(false) {
        let rule = "cannot set `allowPrivilegeEscalation` to false and";
        if context.get("privileged").bool() {
            errors.invalid(context, format_args!("{rule} `privileged` to true"));
        }
        if context.get("capabilities.add").strings().any(|capability| capability == "CAP_SYS_ADMIN") {
            errors.invalid(context, format_args!("{rule} `capabilities.Add` CAP_SYS_ADMIN"));
        }
    }
    operating_system::validate_windows_options(&context.get("windowsOptions"), errors);
    profiles::validate_app_armor(&context.get("appArmorProfile"), errors);
}

fn has_user_namespace(spec: &Cursor<'_>) -> bool {
    spec.get("hostUsers").opt_bool() == Some(false)
}

pub(super) fn validate_user_namespace(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    const RULE: &str = "when `hostUsers` is false";
    if !has_user_namespace(spec) {
        return;
    }
    if spec.get("hostNetwork").bool() {
        errors.ratchet(Ratchet::HostNetworkUsers, |errors| errors.forbidden(spec.get("hostNetwork"), RULE));
    }
    for (field, spelling) in [("hostPID", "HostPID"), ("hostIPC", "HostIPC")] {
        if spec.get(field).bool() {
            errors.forbidden(spec.path().child(spelling), RULE);
        }
    }
    for devices in all_containers(spec).filter_map(|container| container.get("volumeDevices").present()) {
        errors.ratchet(Ratchet::UserNamespaceDevices, |errors| errors.forbidden(devices, RULE));
    }
}

fn validate_sysctls(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let mut seen = HashSet::default();
    for name in spec.get("securityContext.sysctls").items().map(|sysctl| sysctl.get("name")) {
        if !errors.require(&name) {
            continue;
        }
        if !is_sysctl_name(name.str()) {
            let part = "[a-z0-9]([-_a-z0-9]*[a-z0-9])?";
            errors.invalid(
                &name,
                format_args!(r"must have at most 253 characters and match regex ^({part}[\./])*{part}$"),
            );
        } else if !seen.insert(name.str()) {
            errors.duplicate(&name);
        }
        if let Some(namespace) = namespace_of(name.str()).filter(|namespace| spec.get(namespace).bool()) {
            errors.ratchet(Ratchet::HostSysctl, |errors| {
                errors.invalid(&name, format_args!("may not be specified when '{namespace}' is true"));
            });
        }
    }
}

fn is_sysctl_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_part = |part: &str| {
        part.starts_with(is_plain) && part.ends_with(is_plain) && part.chars().all(|c| is_plain(c) || "-_".contains(c))
    };
    name.len() <= 253 && name.split(['.', '/']).all(is_part)
}

/// The field that would make a sysctl change the host instead of the pod.
fn namespace_of(name: &str) -> Option<&'static str> {
    // The first separator says which one the name uses. The other one is then an ordinary character.
    let separator = name.chars().find(|c| matches!(c, '.' | '/'))?;
    let stem = name.split('*').next().unwrap_or_default();
    match stem.splitn(3, separator).collect::<Vec<_>>()[..] {
        ["net", _, ..] => Some("hostNetwork"),
        ["fs", "mqueue", _] => Some("hostIPC"),
        ["kernel", setting] => IPC_SYSCTLS.contains(&setting).then_some("hostIPC"),
        _ => None,
    }
}
