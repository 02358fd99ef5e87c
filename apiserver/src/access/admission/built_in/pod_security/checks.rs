//! Holds a pod, or a template, to a Pod Security standard.

use std::collections::BTreeSet;

use coracle_kinds::Minor;
use coracle_schema::Cursor;

use super::policy::{Level, Standard};
use super::{baseline, restricted};
use crate::access::admission::built_in::pod_spec::containers;

pub(super) struct Violation {
    pub(super) reason: &'static str,
    pub(super) detail: String,
}

/// A pod under review.
pub(super) struct Pod<'a> {
    pub(super) annotations: Cursor<'a>,
    pub(super) spec: Cursor<'a>,
    pub(super) containers: Vec<Cursor<'a>>,
    /// The release whose rules apply.
    pub(super) minor: u64,
}

/// In the order in which the reference reports them. No standard is later than the minor that is `served`.
pub(super) fn violations(pod: &Cursor<'_>, standard: Standard, served: Minor) -> Vec<Violation> {
    if standard.level == Level::Privileged {
        return Vec::new();
    }
    let (strict, minor) =
        (standard.level == Level::Restricted, standard.minor.unwrap_or(u64::MAX).min(served.number().into()));
    let (annotations, spec) = (pod.get("metadata.annotations"), pod.get("spec"));
    // Validation forbids Linux's fields in a Windows pod, so it cannot be made to set them.
    let linux = minor < 25 || spec.get("os.name").str() != "windows";
    // Root in a user namespace of its own is nobody on the node.
    let is_remapped = minor >= 35 && spec.get("hostUsers").opt_bool() == Some(false);
    let pod = Pod { annotations, spec, containers: containers(pod).collect(), minor };
    let strict_since = |first| strict && minor >= first;
    type Check = fn(&Pod<'_>) -> Option<Violation>;
    // A restricted check takes the place of the baseline one on the same field.
    let checks: [(bool, Check); 19] = [
        (true, baseline::app_armor),
        (!strict_since(22), baseline::capabilities),
        (true, baseline::host_namespaces),
        (!strict, baseline::host_paths),
        (true, baseline::host_ports),
        (minor >= 34, baseline::probe_hosts),
        (true, baseline::privileged),
        (!strict_since(35) && !is_remapped, baseline::proc_mount),
        (true, baseline::se_linux),
        (!strict_since(19), baseline::seccomp),
        (true, baseline::sysctls),
        (true, baseline::host_process),
        (strict_since(8) && linux, restricted::privilege_escalation),
        (strict_since(22) && linux, restricted::capabilities),
        (strict_since(35), baseline::proc_mount),
        (strict, restricted::volume_types),
        (strict && !is_remapped, restricted::run_as_non_root),
        (strict_since(23) && !is_remapped, restricted::run_as_user),
        (strict_since(19) && linux, restricted::seccomp),
    ];
    checks.into_iter().filter(|(applies, _)| *applies).filter_map(|(_, check)| check(&pod)).collect()
}

impl<'a> Pod<'a> {
    /// `containers "a", "b"`: those that are `at_fault`, if any is.
    pub(super) fn containers_where(&self, mut at_fault: impl FnMut(&Cursor<'a>) -> bool) -> Option<String> {
        let names: Vec<&str> =
            self.containers.iter().filter(|it| at_fault(it)).map(|it| it.get("name").str()).collect();
        counted("container", &names)
    }

    /// `pod and container "a"`: whose security context is `at_fault`, if any is.
    pub(super) fn setters(&self, mut at_fault: impl FnMut(&Cursor<'a>) -> bool) -> Option<String> {
        let pod = at_fault(&self.spec.get("securityContext")).then(|| "pod".to_owned());
        joined([pod, self.containers_where(|container| at_fault(&container.get("securityContext")))], " and ")
    }

    /// Those who set `field` of a security context to something other than `allowed`, and the values that they give.
    pub(super) fn outside(&self, field: &str, allowed: &[&str]) -> Option<(String, BTreeSet<&'a str>)> {
        let mut values = BTreeSet::new();
        let setters = self.setters(|context| {
            let value = context.get(field).opt_str().filter(|value| !allowed.contains(value));
            values.extend(value);
            value.is_some()
        })?;
        Some((setters, values))
    }
}

pub(super) fn violation(reason: &'static str, detail: String) -> Option<Violation> {
    Some(Violation { reason, detail })
}

/// The parts that there are, if there are any.
pub(super) fn joined(parts: impl IntoIterator<Item = Option<String>>, separator: &str) -> Option<String> {
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join(separator))
}

/// `"a", "b"`
pub(super) fn quoted(names: impl IntoIterator<Item: AsRef<str>>) -> String {
    names.into_iter().map(|name| format!("\"{}\"", name.as_ref())).collect::<Vec<_>>().join(", ")
}

pub(super) fn plural(noun: &str, count: usize) -> String {
    if count == 1 { noun.to_owned() } else { format!("{noun}s") }
}

/// `volume "a"` or `volumes "a", "b"`.
pub(super) fn counted(noun: &str, names: &[&str]) -> Option<String> {
    (!names.is_empty()).then(|| format!("{} {}", plural(noun, names.len()), quoted(names)))
}

/// `volume "a" uses` or `volumes "a", "b" use`.
pub(super) fn users(noun: &str, names: &[&str]) -> Option<String> {
    Some(format!("{} {}", counted(noun, names)?, if names.len() == 1 { "uses" } else { "use" }))
}
