//! The spec of a PersistentVolume, which a VolumeAttachment can also hold inline.

use coracle_schema::{Cursor, Editor};

use crate::FieldErrors;
use crate::rules::{file_paths, names, node_selector, resources, storage, volume_sources};

/// The kinds of storage. Of several that are set, the first in this order counts.
pub(super) const SOURCES: [&str; 22] = [
    "hostPath",
    "gcePersistentDisk",
    "awsElasticBlockStore",
    "glusterfs",
    "flocker",
    "nfs",
    "rbd",
    "quobyte",
    "cephfs",
    "iscsi",
    "cinder",
    "fc",
    "flexVolume",
    "azureFile",
    "vsphereVolume",
    "photonPersistentDisk",
    "portworxVolume",
    "azureDisk",
    "scaleIO",
    "local",
    "storageos",
    "csi",
];

/// The defaults that hold inline too.
pub(crate) fn set_defaults(spec: &mut Editor<'_>) {
    resources::round_up(spec, "capacity");
    volume_sources::set_defaults(spec);
}

pub(super) fn validate(spec: &Cursor<'_>, volume_name: &str, errors: &mut FieldErrors) {
    let capacity = spec.get("capacity");
    errors.require(&capacity);
    if !capacity.keys().eq(["storage"]) {
        errors.not_supported(&capacity, &["storage"]);
    }
    for (_, size) in capacity.entries() {
        storage::validate_size(&size, errors);
        resources::validate_positive(&size, errors);
    }
    errors.one_of(&spec.get("persistentVolumeReclaimPolicy"), &["Delete", "Recycle", "Retain"]);
    if spec.get("nodeAffinity").exists() {
        match spec.get("nodeAffinity.required") {
            required if required.exists() => node_selector::validate(&required, false, errors),
            required => errors.required(required, "must specify required node constraints"),
        }
    }
    storage::validate_class_name(&spec.get("storageClassName"), errors);
    errors.one_of(&spec.get("volumeMode"), storage::VOLUME_MODES);
    if let Some(class) = spec.get("volumeAttributesClassName").present() {
        if class.is_empty() {
            errors.required(&class, "an empty string is disallowed");
        }
        storage::validate_class_name(&class, errors);
        if !spec.get("csi").exists() {
            errors.required(spec.get("csi"), "has to be specified when using volumeAttributesClassName");
        }
    }
    validate_access(spec, volume_name, spec.get("nodeAffinity").exists(), errors);
}

/// An inline spec stands for a pod's volume that has been translated to CSI: nothing can bind to it.
pub(crate) fn validate_inline(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    const CONTEXT: &str = "in the context of inline volumes";
    let unwanted = ["claimRef", "capacity", "nodeAffinity", "storageClassName"].map(|field| spec.get(field));
    for field in unwanted.into_iter().filter(Cursor::exists) {
        errors.forbidden(field, format_args!("may not be specified {CONTEXT}"));
    }
    if !spec.get("csi").exists() {
        errors.required(spec.get("csi"), format_args!("has to be specified {CONTEXT}"));
    }
    let (policy, mode) = (spec.get("persistentVolumeReclaimPolicy"), spec.get("volumeMode"));
    if policy.opt_str().is_some_and(|policy| policy != "Retain") {
        errors.forbidden(policy, format_args!("may only be Retain {CONTEXT}"));
    }
    if mode.opt_str().is_some_and(|mode| mode != "Filesystem") {
        errors.forbidden(mode, format_args!("may not specify volumeMode other than Filesystem {CONTEXT}"));
    }
    validate_access(spec, "", false, errors);
}

/// Checks where the storage is and how it may be mounted.
fn validate_access(spec: &Cursor<'_>, volume_name: &str, has_affinity: bool, errors: &mut FieldErrors) {
    errors.require(&spec.get("accessModes"));
    storage::validate_access_modes(&spec.get("accessModes"), errors);

    let members: Vec<&str> = SOURCES.into_iter().filter(|member| spec.get(member).exists()).collect();
    if members.is_empty() {
        errors.required(spec, "must specify a volume type");
    }
    for (position, &member) in members.iter().enumerate() {
        let renamed = |from: &str, to: &str| spec.path().child(if member == from { to } else { member });
        // The reference lets a flexVolume follow another source, and stored volumes may rely on that.
        if position > 0 && member != "flexVolume" {
            errors.forbidden(renamed("cephfs", "cephFS"), "may not specify more than 1 volume type");
            continue;
        }
        let source = spec.get(member).at(renamed("gcePersistentDisk", "persistentDisk"));
        validate_source(member, &source, volume_name, errors);
        if member == "local" && !has_affinity {
            errors.required(spec.get("nodeAffinity"), "Local volume requires node affinity");
        }
    }

    let policy = spec.get("persistentVolumeReclaimPolicy");
    if policy.str() == "Recycle" && is_root(spec.get("hostPath.path").str()) {
        errors.forbidden(policy, "may not be 'recycle' for a hostPath mount of '/'");
    }
}

fn is_root(path: &str) -> bool {
    let depth = path.split('/').fold(0_usize, |depth, part| match part {
        "" | "." => depth,
        ".." => depth.saturating_sub(1),
        _ => depth + 1,
    });
    path.starts_with('/') && depth == 0
}

fn validate_source(member: &str, source: &Cursor<'_>, volume_name: &str, errors: &mut FieldErrors) {
    volume_sources::validate(member, source, errors);
    match member {
        "cinder" | "storageos" if source.get("secretRef").exists() => {
            errors.require(&source.get("secretRef.name"));
            errors.require(&source.get("secretRef.namespace"));
        }
        "iscsi" => validate_iscsi(source, volume_name, errors),
        "glusterfs" => match source.get("endpointsNamespace") {
            namespace if !namespace.is_empty() => errors.check(&namespace, names::dns_label),
            namespace if namespace.exists() => {
                errors.invalid(&namespace, "if the endpointnamespace is set, it must be a valid namespace name");
            }
            _ => {}
        },
        "azureFile" if source.get("secretNamespace").exists() => _ = errors.require(&source.get("secretNamespace")),
        "local" if errors.require(&source.get("path")) => errors.check(&source.get("path"), file_paths::no_backsteps),
        "csi" => validate_csi(source, errors),
        _ => {}
    }
}

fn validate_iscsi(source: &Cursor<'_>, volume_name: &str, errors: &mut FieldErrors) {
    if source.get("secretRef").exists() {
        errors.require(&source.get("secretRef.name"));
    }
    let portal = source.get("targetPortal").at(source.path().child("targetportal"));
    if source.get("initiatorName").exists() && volume_name.len() + portal.len() >= 64 {
        let rule = "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters if \
                    iscsi.initiatorName is specified.";
        errors.invalid(&portal, rule);
    }
}

fn validate_csi(source: &Cursor<'_>, errors: &mut FieldErrors) {
    storage::validate_driver_name(&source.get("driver"), errors);
    errors.require(&source.get("volumeHandle"));
    // The reference takes any `nodeStageSecretRef`.
    let checked =
        ["controllerPublishSecretRef", "controllerExpandSecretRef", "nodePublishSecretRef", "nodeExpandSecretRef"];
    for secret in checked.into_iter().filter_map(|field| source.get(field).present()) {
        if errors.require(&secret.get("name")) {
            errors.check(&secret.get("name"), names::dns_subdomain);
        }
        if errors.require(&secret.get("namespace")) {
            errors.check(&secret.get("namespace"), names::dns_label);
        }
    }
}
