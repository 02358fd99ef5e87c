//! A pod's volumes. Sources that a PersistentVolume has too are in [`crate::rules::volume_sources`].

use coracle_schema::Cursor;
use foldhash::{HashMap, HashSet};

use super::{Holder, projections, set_members};
use crate::FieldErrors;
use crate::core::claim_spec;
use crate::rules::{file_paths, metadata, names, resources, storage, volume_sources};

/// Of a volume with several sources, the one that comes first here is checked and the rest are refused.
#[rustfmt::skip]
const SOURCES: &[&str] = &[
    "emptyDir", "hostPath", "gitRepo", "gcePersistentDisk", "awsElasticBlockStore", "secret", "nfs", "iscsi",
    "glusterfs", "flocker", "persistentVolumeClaim", "rbd", "cinder", "cephfs", "quobyte", "downwardAPI", "fc",
    "flexVolume", "configMap", "azureFile", "vsphereVolume", "photonPersistentDisk", "portworxVolume", "azureDisk",
    "storageos", "projected", "scaleIO", "csi", "ephemeral", "image",
];

/// The volumes without a fault, by name. Containers can refer only to these.
pub(super) type Volumes<'a> = HashMap<&'a str, Cursor<'a>>;

pub(super) fn validate<'a>(pod: &Cursor<'a>, holder: Holder, errors: &mut FieldErrors) -> Volumes<'a> {
    let list = pod.get("spec.volumes");
    // The claims of ephemeral volumes are named after the pod, and a template cannot know that name.
    let pod_name = if holder == Holder::Pod { pod.get("metadata.name").str() } else { "" };
    // Only a valid name leads to a claim, and an overlong one is not worth copying for each volume.
    let pod_name = Some(pod_name).filter(|name| (1..=4096).contains(&name.len()));
    let claim_name = |volume: &Cursor<'_>| {
        volume.get("ephemeral").present()?;
        Some(format!("{}-{}", pod_name?, volume.get("name").opt_str().filter(|name| !name.is_empty())?))
    };
    let own_claims: HashSet<String> = list.items().filter_map(|volume| claim_name(&volume)).collect();

    let mut sound = Volumes::default();
    for volume in list.items() {
        let before = errors.len();
        let name = volume.get("name");
        validate_sources(&volume, errors);
        if let Some(claim) = claim_name(&volume) {
            for problem in names::dns_subdomain(&claim) {
                errors.invalid(&name, format_args!("PVC name {claim:?}: {problem}"));
            }
        }
        if errors.require(&name) {
            errors.check(&name, names::dns_label);
        }
        if sound.contains_key(name.str()) {
            errors.duplicate(&name);
        }
        if errors.len() == before {
            sound.insert(name.str(), volume.clone());
        }
        let claim = volume.get("persistentVolumeClaim.claimName");
        if own_claims.contains(claim.str()) {
            errors.invalid(&claim, "must not reference a PVC that gets created for an ephemeral volume");
        }
    }
    sound
}

fn validate_sources(volume: &Cursor<'_>, errors: &mut FieldErrors) {
    let sources = set_members(volume, SOURCES);
    let Some(((member, source), surplus)) = sources.split_first() else {
        return errors.required(volume, "must specify a volume type");
    };
    validate_source(member, source, volume, errors);
    for (member, _) in surplus {
        let spelling = match *member {
            "cephfs" => "cephFS",
            "downwardAPI" => "downwarAPI",
            other => other,
        };
        errors.forbidden(volume.path().child(spelling), "may not specify more than 1 volume type");
    }
    let (name, iscsi) = (volume.get("name"), volume.get("iscsi"));
    if iscsi.get("initiatorName").exists() && name.len() + 1 + iscsi.get("targetPortal").len() > 64 {
        let rule = "must be under 64 characters if iscsi.initiatorName is specified.";
        errors.invalid(&name, format_args!("Total length of <volume name>:<iscsi.targetPortal> {rule}"));
    }
}

fn validate_source(member: &str, source: &Cursor<'_>, volume: &Cursor<'_>, errors: &mut FieldErrors) {
    match member {
        "emptyDir" if resources::amount(&source.get("sizeLimit")).is_negative() => {
            errors.forbidden(source.get("sizeLimit"), "SizeLimit field must be a valid resource quantity");
        }
        "gitRepo" => {
            errors.require(&source.get("repository"));
            errors.check(&source.get("directory"), file_paths::descending);
        }
        "gcePersistentDisk" => {
            volume_sources::validate(member, &source.at(volume.path().child("persistentDisk")), errors)
        }
        "persistentVolumeClaim" => drop(errors.require(&source.get("claimName"))),
        "secret" => projections::validate_keyed_volume(source, "secretName", errors),
        "configMap" => projections::validate_keyed_volume(source, "name", errors),
        "downwardAPI" => projections::validate_downward_volume(source, errors),
        "projected" => projections::validate_projected_volume(source, errors),
        "image" => {
            errors.require(&source.get("reference"));
            if errors.require(&source.get("pullPolicy")) {
                errors.one_of(&source.get("pullPolicy"), &["Always", "IfNotPresent", "Never"]);
            }
        }
        "csi" => validate_csi(source, errors),
        "ephemeral" => validate_claim_template(&source.get("volumeClaimTemplate"), errors),
        _ => volume_sources::validate(member, source, errors),
    }
    if matches!(member, "cinder" | "storageos") && source.get("secretRef").exists() {
        errors.require(&source.get("secretRef.name"));
    }
}

fn validate_csi(source: &Cursor<'_>, errors: &mut FieldErrors) {
    storage::validate_driver_name(&source.get("driver"), errors);
    if let Some(secret) = source.get("nodePublishSecretRef").present()
        && errors.require(&secret.get("name"))
    {
        errors.check(&secret.at(source).get("name"), names::dns_subdomain);
    }
}

fn validate_claim_template(template: &Cursor<'_>, errors: &mut FieldErrors) {
    if !template.exists() {
        return errors.required(template, "");
    }
    metadata::validate_of_claim_template(&template.get("metadata"), errors);
    claim_spec::validate_spec(&template.get("spec"), errors);
}
