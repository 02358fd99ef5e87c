//! The storage systems that both a pod's volume and a PersistentVolume can name.

use coracle_schema::{Cursor, Editor};

use super::{file_paths, names};
use crate::FieldErrors;

const HOST_PATH_TYPES: &[&str] =
    &["", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"];

/// `holder` is a Volume or a PersistentVolumeSpec.
pub(crate) fn set_defaults(holder: &mut Editor<'_>) {
    let defaults: [(&str, &[(&str, &str)]); 5] = [
        ("hostPath", &[("type", "")]),
        ("iscsi", &[("iscsiInterface", "default")]),
        ("rbd", &[("pool", "rbd"), ("user", "admin"), ("keyring", "/etc/ceph/keyring")]),
        ("azureDisk", &[("cachingMode", "ReadWrite"), ("fsType", "ext4"), ("kind", "Shared")]),
        ("scaleIO", &[("storageMode", "ThinProvisioned"), ("fsType", "xfs")]),
    ];
    for (member, fields) in defaults {
        holder.with(member, |source| fields.iter().for_each(|(field, value)| source.default(field, *value)));
    }
    holder.with("azureDisk", |disk| disk.default("readOnly", false));
}

/// Checks what the two uses have in common. `member` is the name of the field that holds `source`. Rules for secret
/// references, which differ, are left to the caller.
pub(crate) fn validate(member: &str, source: &Cursor<'_>, errors: &mut FieldErrors) {
    for field in required_fields(member) {
        errors.require(&source.get(field));
    }
    match member {
        "hostPath" if !source.get("path").is_empty() => {
            errors.check(&source.get("path"), file_paths::no_backsteps);
            errors.one_of(&source.get("type"), HOST_PATH_TYPES);
        }
        "gcePersistentDisk" | "awsElasticBlockStore" => validate_byte(&source.get("partition"), 1, errors),
        "nfs" if !source.get("path").str().starts_with('/') => {
            errors.invalid(&source.get("path"), "must be an absolute path");
        }
        "iscsi" => validate_iscsi(source, errors),
        "fc" => validate_fibre_channel(source, errors),
        "flocker" => validate_flocker(source, errors),
        "quobyte" => validate_quobyte(source, errors),
        "flexVolume" => validate_flex_options(&source.get("options"), errors),
        "azureDisk" => validate_azure_disk(source, errors),
        "storageos" => {
            for name in ["volumeName", "volumeNamespace"].map(|field| source.get(field)) {
                if !name.is_empty() {
                    errors.check(&name, names::dns_label);
                }
            }
        }
        _ => {}
    }
}

fn required_fields(member: &str) -> &'static [&'static str] {
    match member {
        "hostPath" => &["path"],
        "gcePersistentDisk" => &["pdName"],
        "awsElasticBlockStore" | "cinder" | "portworxVolume" => &["volumeID"],
        "nfs" => &["server", "path"],
        "iscsi" => &["targetPortal", "iqn"],
        "glusterfs" => &["endpoints", "path"],
        "rbd" => &["monitors", "image"],
        "cephfs" => &["monitors"],
        "flexVolume" => &["driver"],
        "azureFile" => &["secretName", "shareName"],
        "azureDisk" => &["diskName", "diskURI"],
        "vsphereVolume" => &["volumePath"],
        "photonPersistentDisk" => &["pdID"],
        "scaleIO" => &["gateway", "system", "volumeName"],
        "storageos" => &["volumeName"],
        _ => &[],
    }
}

/// Zero always passes, whatever the message says.
fn validate_byte(number: &Cursor<'_>, least: u8, errors: &mut FieldErrors) {
    if u8::try_from(number.int()).is_err() {
        errors.invalid(number, format_args!("must be between {least} and 255, inclusive"));
    }
}

fn validate_iscsi(source: &Cursor<'_>, errors: &mut FieldErrors) {
    if !source.get("iqn").is_empty() {
        errors.check(&source.get("iqn"), iscsi_name);
    }
    validate_byte(&source.get("lun"), 0, errors);
    let chap = source.get("chapAuthDiscovery").bool() || source.get("chapAuthSession").bool();
    if chap && !source.get("secretRef").exists() {
        errors.required(source.get("secretRef"), "");
    }
    if let Some(initiator) = source.get("initiatorName").present() {
        errors.check(&initiator.at(source.path().child("initiatorname")), iscsi_name);
    }
}

fn iscsi_name(text: &str) -> Vec<String> {
    let is_identifier = |rest: &str, length| {
        let mut chars = rest.chars();
        chars.next().is_some_and(|separator| separator != '\n')
            && chars.as_str().len() == length
            && chars.all(|c| c.is_ascii_alphanumeric())
    };
    let valid = match text.split_at_checked(3) {
        Some(("iqn", _)) => ends_in_qualified_name(text),
        Some(("eui", rest)) => is_identifier(rest, 16),
        Some(("naa", rest)) => is_identifier(rest, 32),
        _ => false,
    };
    names::unless(valid, || "must be valid format".to_owned())
}

/// Whether some tail of the text has the form `iqn.2001-04.com.example:name`.
fn ends_in_qualified_name(text: &str) -> bool {
    /// Each attempt reads the rest of the text.
    const MAX_STARTS: usize = 16;
    text.match_indices("iqn.").take(MAX_STARTS).any(|(start, _)| {
        let Some((date, rest)) = text.get(start + 4..).and_then(|tail| tail.split_at_checked(8)) else { return false };
        let Some((authority, name)) = rest.split_once(':') else { return false };
        let dated =
            date.bytes().zip(*b"0000-00.").all(|(c, form)| if form == b'0' { c.is_ascii_digit() } else { c == form });
        dated
            && !authority.is_empty()
            && authority.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
            && !name.is_empty()
            && !name.contains(|c: char| ",;*&$|".contains(c) || c.is_ascii_whitespace())
    })
}

fn validate_fibre_channel(source: &Cursor<'_>, errors: &mut FieldErrors) {
    let (targets, lun) = (source.get("targetWWNs"), source.get("lun"));
    match (targets.is_empty(), source.get("wwids").is_empty()) {
        (true, true) => errors.required(&targets, "must specify either targetWWNs or wwids, but not both"),
        (false, false) => errors.invalid(&targets, "targetWWNs and wwids can not be specified simultaneously"),
        _ => {}
    }
    if !targets.is_empty() {
        if !lun.exists() {
            errors.required(&lun, "lun is required if targetWWNs is specified");
        }
        validate_byte(&lun, 0, errors);
    }
}

fn validate_flocker(source: &Cursor<'_>, errors: &mut FieldErrors) {
    let name = source.get("datasetName");
    match (name.is_empty(), source.get("datasetUUID").is_empty()) {
        (true, true) => errors.required(source, "one of datasetName and datasetUUID is required"),
        (false, false) => {
            errors.invalid_value(source, "resource", "datasetName and datasetUUID can not be specified simultaneously");
        }
        _ => {}
    }
    if name.str().contains('/') {
        errors.invalid(&name, "must not contain '/'");
    }
}

fn validate_quobyte(source: &Cursor<'_>, errors: &mut FieldErrors) {
    const PAIRS: &str = "must be a host:port pair or multiple pairs separated by commas";
    let (registry, tenant) = (source.get("registry"), source.get("tenant"));
    if registry.is_empty() {
        errors.required(&registry, PAIRS);
    } else if tenant.len() > 64 {
        errors.required(&tenant, "must be a UUID and may not exceed a length of 64 characters");
    } else if !registry.str().split(',').all(is_host_and_port) {
        errors.invalid(&registry, PAIRS);
    }
    errors.require(&source.get("volume"));
}

/// Only the punctuation counts: either part may be empty.
fn is_host_and_port(text: &str) -> bool {
    let Some((host, port)) = text.rsplit_once(':') else { return false };
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    !port.contains(['[', ']']) && bracketed.map_or(!host.contains(['[', ']', ':']), |host| !host.contains(['[', ']']))
}

fn validate_flex_options(options: &Cursor<'_>, errors: &mut FieldErrors) {
    for (key, value) in options.entries() {
        let domain = format!(".{}", key.split('/').next().unwrap_or_default().to_lowercase());
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            errors.invalid_value(&value, key, "kubernetes.io and k8s.io namespaces are reserved");
        }
    }
}

fn validate_azure_disk(source: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.one_of(&source.get("cachingMode"), &["None", "ReadOnly", "ReadWrite"]);
    errors.one_of(&source.get("kind"), &["Dedicated", "Managed", "Shared"]);
    let (start, form) = match source.get("kind").str() {
        "Managed" => {
            ("/subscriptions/", "{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/{disk-id}")
        }
        _ => ("https://", "{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd"),
    };
    if !source.get("diskURI").str().starts_with(start) {
        errors.not_supported(&source.get("diskURI"), &[&format!("{start}{form}")]);
    }
}
