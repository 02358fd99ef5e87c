//! The baseline standard, which closes the known ways out of a container.

use std::collections::BTreeSet;

use coracle_schema::Cursor;

use super::checks::{Pod, Violation, counted, joined, plural, quoted, users, violation};

const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Each with the release that first allowed it.
const SAFE_SYSCTLS: [(&str, u64); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];

const SE_LINUX_TYPES: [(&str, u64); 5] =
    [("", 0), ("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];

const CONFINING_PROFILES: [&str; 2] = ["RuntimeDefault", "Localhost"];

fn is_listed(list: &[(&str, u64)], name: &str, pod: &Pod<'_>) -> bool {
    list.iter().any(|(listed, since)| *listed == name && pod.minor >= *since)
}

/// `key="value"` for the annotations that `name` a profile which is neither `allowed` nor one of the node's.
fn annotated_profiles(pod: &Pod<'_>, names: impl Fn(&str) -> bool, allowed: &[&str]) -> Vec<String> {
    let profiles = pod.annotations.entries().map(|(key, value)| (key, value.str())).filter(|(key, _)| names(key));
    let forbidden = profiles.filter(|(_, value)| !allowed.contains(value) && !value.starts_with("localhost/"));
    forbidden.map(|(key, value)| format!("{key}={value:?}")).collect()
}

pub(super) fn app_armor(pod: &Pod<'_>) -> Option<Violation> {
    let (setters, types) = pod.outside("appArmorProfile.type", &CONFINING_PROFILES).unzip();
    let is_profile = |key: &str| key.starts_with("container.apparmor.security.beta.kubernetes.io/");
    let annotations = annotated_profiles(pod, is_profile, &["", "runtime/default"]);
    let setters = joined([setters, annotations.first().map(|_| plural("annotation", annotations.len()))], " and ")?;
    let values: Vec<&str> = types.into_iter().flatten().chain(annotations.iter().map(String::as_str)).collect();
    let reason = if values.len() == 1 { "forbidden AppArmor profile" } else { "forbidden AppArmor profiles" };
    violation(reason, format!("{setters} must not set AppArmor profile type to {}", quoted(values)))
}

pub(super) fn added_capabilities(pod: &Pod<'_>, allowed: &[&str]) -> Option<String> {
    let mut all = BTreeSet::new();
    let containers = pod.containers_where(|container| {
        let added = container.get("securityContext.capabilities.add").strings().filter(|it| !allowed.contains(it));
        all.extend(added.clone());
        added.count() > 0
    })?;
    Some(format!("{containers} must not include {} in securityContext.capabilities.add", quoted(all)))
}

pub(super) fn capabilities(pod: &Pod<'_>) -> Option<Violation> {
    violation("non-default capabilities", added_capabilities(pod, &DEFAULT_CAPABILITIES)?)
}

pub(super) fn host_namespaces(pod: &Pod<'_>) -> Option<Violation> {
    let shared = ["hostNetwork", "hostPID", "hostIPC"].map(|it| pod.spec.get(it).bool().then(|| format!("{it}=true")));
    violation("host namespaces", joined(shared, ", ")?)
}

pub(super) fn host_paths(pod: &Pod<'_>) -> Option<Violation> {
    let volumes = pod.spec.get("volumes").items().filter(|volume| volume.get("hostPath").exists());
    violation("hostPath volumes", counted("volume", &volumes.map(|it| it.get("name").str()).collect::<Vec<_>>())?)
}

/// The names of the containers in which `find` finds anything, and all that it finds.
fn findings<'a>(pod: &Pod<'a>, find: impl Fn(&Cursor<'a>) -> Vec<String>) -> (Vec<&'a str>, BTreeSet<String>) {
    let (mut names, mut all) = (Vec::new(), BTreeSet::new());
    for container in &pod.containers {
        let found = find(container);
        names.extend(found.first().map(|_| container.get("name").str()));
        all.extend(found);
    }
    (names, all)
}

pub(super) fn host_ports(pod: &Pod<'_>) -> Option<Violation> {
    let (names, ports) = findings(pod, |container| {
        let ports = container.get("ports").items().map(|port| port.get("hostPort").int());
        ports.filter(|port| *port != 0).map(|port| port.to_string()).collect()
    });
    let (users, noun) = (users("container", &names)?, plural("hostPort", ports.len()));
    violation("hostPort", format!("{users} {noun} {}", Vec::from_iter(ports).join(", ")))
}

pub(super) fn probe_hosts(pod: &Pod<'_>) -> Option<Violation> {
    const REASON: &str = "probe or lifecycle host";
    let (mut names, hosts) = findings(pod, |container| {
        let handlers = ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];
        let handlers = handlers.into_iter().filter_map(|handler| container.get(handler).present());
        let hosts = handlers.flat_map(|handler| ["httpGet.host", "tcpSocket.host"].map(|it| handler.get(it).str()));
        hosts.filter(|host| !host.is_empty()).map(str::to_owned).collect()
    });
    names.sort_unstable();
    violation(REASON, format!("{} {} {}", users("container", &names)?, plural(REASON, hosts.len()), quoted(&hosts)))
}

pub(super) fn privileged(pod: &Pod<'_>) -> Option<Violation> {
    let containers = pod.containers_where(|container| container.get("securityContext.privileged").bool())?;
    violation("privileged", format!("{containers} must not set securityContext.privileged=true"))
}

pub(super) fn proc_mount(pod: &Pod<'_>) -> Option<Violation> {
    let (names, types) = findings(pod, |container| {
        let given = container.get("securityContext.procMount").opt_str();
        given.into_iter().filter(|given| *given != "Default").map(str::to_owned).collect()
    });
    let containers = counted("container", &names)?;
    violation("procMount", format!("{containers} must not set securityContext.procMount to {}", quoted(types)))
}

pub(super) fn se_linux(pod: &Pod<'_>) -> Option<Violation> {
    let (mut types, mut any_user, mut any_role) = (BTreeSet::new(), false, false);
    let setters = pod.setters(|context| {
        let [kind, user, role] = ["type", "user", "role"].map(|field| context.get("seLinuxOptions").get(field).str());
        let kind = Some(kind).filter(|kind| !is_listed(&SE_LINUX_TYPES, kind, pod));
        types.extend(kind);
        any_user |= !user.is_empty();
        any_role |= !role.is_empty();
        kind.is_some() || !user.is_empty() || !role.is_empty()
    })?;
    let unset = |is_set: bool, field: &str| is_set.then(|| format!("{field} may not be set"));
    let faults =
        joined([counted("type", &Vec::from_iter(types)), unset(any_user, "user"), unset(any_role, "role")], "; ")?;
    violation("seLinuxOptions", format!("{setters} set forbidden securityContext.seLinuxOptions: {faults}"))
}

pub(super) fn seccomp(pod: &Pod<'_>) -> Option<Violation> {
    if pod.minor >= 19 {
        let (setters, types) = pod.outside("seccompProfile.type", &CONFINING_PROFILES)?;
        let detail = format!("{setters} must not set securityContext.seccompProfile.type to {}", quoted(types));
        return violation("seccompProfile", detail);
    }
    let containers: BTreeSet<&str> = pod.containers.iter().map(|container| container.get("name").str()).collect();
    let is_profile = |key: &str| match key.strip_prefix("container.seccomp.security.alpha.kubernetes.io/") {
        Some(name) => containers.contains(name),
        None => key == "seccomp.security.alpha.kubernetes.io/pod",
    };
    let annotations = annotated_profiles(pod, is_profile, &["runtime/default", "docker/default"]);
    let noun = plural("annotation", annotations.len());
    violation("seccompProfile", format!("forbidden {noun} {}", joined(annotations.into_iter().map(Some), ", ")?))
}

pub(super) fn sysctls(pod: &Pod<'_>) -> Option<Violation> {
    let names = pod.spec.get("securityContext.sysctls").items().map(|sysctl| sysctl.get("name").str());
    let forbidden = names.map(|name| (!is_listed(&SAFE_SYSCTLS, name, pod)).then(|| name.to_owned()));
    violation("forbidden sysctls", joined(forbidden, ", ")?)
}

pub(super) fn host_process(pod: &Pod<'_>) -> Option<Violation> {
    let setters = pod.setters(|context| context.get("windowsOptions.hostProcess").bool())?;
    violation("hostProcess", format!("{setters} must not set securityContext.windowsOptions.hostProcess=true"))
}
