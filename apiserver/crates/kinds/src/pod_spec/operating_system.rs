//! What `spec.os` rules out, and the options that only Windows has.

use coracle_schema::Cursor;

use super::all_containers;
use crate::FieldErrors;
use crate::rules::names;

const LINUX_POD_FIELDS: &[&str] = &[
    "securityContext.appArmorProfile",
    "securityContext.seLinuxOptions",
    "hostUsers",
    "hostPID",
    "hostIPC",
    "securityContext.seccompProfile",
    "securityContext.fsGroup",
    "securityContext.fsGroupChangePolicy",
    "securityContext.sysctls",
    "shareProcessNamespace",
    "securityContext.runAsUser",
    "securityContext.runAsGroup",
    "securityContext.supplementalGroups",
    "securityContext.supplementalGroupsPolicy",
    "securityContext.seLinuxChangePolicy",
];
const LINUX_CONTAINER_FIELDS: &[&str] = &[
    "securityContext.appArmorProfile",
    "securityContext.seLinuxOptions",
    "securityContext.seccompProfile",
    "securityContext.capabilities",
    "securityContext.readOnlyRootFilesystem",
    "securityContext.privileged",
    "securityContext.allowPrivilegeEscalation",
    "securityContext.procMount",
    "securityContext.runAsUser",
    "securityContext.runAsGroup",
];
const WINDOWS_FIELDS: &[&str] = &["securityContext.windowsOptions"];

const MAX_CREDENTIAL_SPEC: usize = 64 * 1024;
const MAX_DOMAIN: usize = 256;
const MAX_USER: usize = 104;
const NOT_IN_USER: &str = r#""/\:;|=,+*?<>@[]"#;

pub(super) fn validate(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let Some(os) = spec.get("os").present() else { return };
    let name = os.get("name");
    let (of_pod, of_containers, rule) = match name.str() {
        "" => return errors.required(name, ""),
        "linux" => (WINDOWS_FIELDS, WINDOWS_FIELDS, "windows options cannot be set for a linux pod"),
        "windows" => (LINUX_POD_FIELDS, LINUX_CONTAINER_FIELDS, "cannot be set for a windows pod"),
        _ => return errors.not_supported(&name.at(&os), &["linux", "windows"]),
    };
    let mut refuse = |holder: &Cursor<'_>, fields: &[&str]| {
        fields.iter().filter_map(|field| holder.get(field).present()).for_each(|field| errors.forbidden(field, rule));
    };
    refuse(spec, of_pod);
    all_containers(spec).for_each(|container| refuse(&container, of_containers));
}

/// Either all containers of a pod run as processes of the host, on its network, or none does.
pub(super) fn validate_host_process(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    const FIELD: &str = "securityContext.windowsOptions.hostProcess";
    let of_pod = spec.get(FIELD).opt_bool();
    let (mut any, mut all) = (false, true);
    for own in all_containers(spec).map(|container| container.get(FIELD)) {
        if let Some(of_pod) = of_pod.filter(|&of_pod| own.opt_bool() == Some(!of_pod)) {
            errors.invalid(
                &own,
                format_args!("pod hostProcess value must be identical if both are specified, was {of_pod}"),
            );
        }
        let effective = own.opt_bool().or(of_pod).unwrap_or_default();
        (any, all) = (any || effective, all && effective);
    }
    if any && !all {
        let rule = "If pod contains any hostProcess containers then all containers must be HostProcess containers";
        errors.invalid_value(spec, "", rule);
    }
    if any && !spec.get("hostNetwork").bool() {
        errors.invalid(&spec.get("hostNetwork"), "hostNetwork must be true if pod contains any hostProcess containers");
    }
}

pub(super) fn validate_windows_options(options: &Cursor<'_>, errors: &mut FieldErrors) {
    if let Some(name) = options.get("gmsaCredentialSpecName").present() {
        errors.check(&name, names::dns_subdomain);
    }
    if let Some(credentials) = options.get("gmsaCredentialSpec").present() {
        match credentials.len() {
            0 => errors.invalid(&credentials, "gmsaCredentialSpec cannot be an empty string"),
            1..=MAX_CREDENTIAL_SPEC => {}
            _ => errors.invalid(&credentials, "gmsaCredentialSpec size must be under 64 KiB"),
        }
    }
    if let Some(account) = options.get("runAsUserName").present() {
        errors.check(&account, account_name);
    }
}

/// `user` or `domain\user`.
fn account_name(text: &str) -> Vec<String> {
    let (domain, user) = text.split_once('\\').map_or((None, text), |(domain, user)| (Some(domain), user));
    let overall = match () {
        () if text.is_empty() => "cannot be an empty string",
        () if text.contains(|c: char| c.is_ascii_control()) => "cannot contain control characters",
        () if user.contains('\\') => "cannot contain more than one backslash",
        () => "",
    };
    if !overall.is_empty() {
        return vec![format!("runAsUserName {overall}")];
    }
    let rules = [
        (
            domain.is_none_or(|domain| domain.len() < MAX_DOMAIN),
            format!("Domain length must be under {MAX_DOMAIN} characters"),
        ),
        (domain.is_none_or(is_domain), "Domain doesn't match the NetBios nor the DNS format".to_owned()),
        (!user.is_empty(), "User cannot be empty".to_owned()),
        (user.len() <= MAX_USER, format!("User length must not be longer than {MAX_USER} characters")),
        (
            user.is_empty() || user.contains(|c| c != '.' && c != ' '),
            "User cannot contain only periods or spaces".to_owned(),
        ),
        (
            !user.contains(|c| NOT_IN_USER.contains(c)),
            format!("User cannot contain the following characters: {NOT_IN_USER}"),
        ),
    ];
    rules.into_iter().filter(|(holds, _)| !holds).map(|(_, problem)| format!("runAsUserName's {problem}")).collect()
}

fn is_domain(domain: &str) -> bool {
    let net_bios = (1..=15).contains(&domain.chars().count())
        && !domain.starts_with('.')
        && !domain.contains(['/', ':', '*', '?', '"', '<', '>', '|']);
    net_bios || domain.split('.').all(|label| names::dns_label(&label.to_ascii_lowercase()).is_empty())
}
