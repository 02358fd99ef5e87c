//! PersistentVolume: a piece of storage that outlives the pods that use it.

use coracle_schema::{Cursor, Editor, Value, time};
use jiff::Timestamp;

use super::volume_spec;
use crate::columns::{self, Column};
use crate::rules::node_selector;
use crate::rules::storage::{self, cells};
use crate::{Context, FieldErrors, Release, Resource, Strategy};

const PHASE_TIME: &str = "status.lastPhaseTransitionTime";

/// Each source without a driver: its field, its name in the warning, and when it was deprecated and removed.
const REMOVED_SOURCES: [(&str, &str, &str, &str); 6] = [
    ("cephfs", "cephfs", "v1.28", "v1.31"),
    ("photonPersistentDisk", "photonPersistentDisk", "v1.11", "v1.16"),
    ("scaleIO", "scaleIO", "v1.16", "v1.22"),
    ("storageos", "storageOS", "v1.22", "v1.25"),
    ("glusterfs", "glusterfs", "v1.25", "v1.26"),
    ("rbd", "rbd", "v1.28", "v1.31"),
];

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Capacity", "The size of the volume."),
    Column::string("Access Modes", "The ways in which the volume can be mounted."),
    Column::string("Reclaim Policy", "What happens to the volume when its claim is deleted."),
    Column::string("Status", "The phase of the volume."),
    Column::string("Claim", "The claim that the volume is bound to."),
    Column::string("StorageClass", "The StorageClass of the volume."),
    Column::string("VolumeAttributesClass", "The VolumeAttributesClass of the volume."),
    Column::string("Reason", "Why the volume has failed."),
    columns::AGE,
    Column::string("VolumeMode", "Filesystem or Block.").wide(),
];

pub(super) fn resource() -> Resource {
    let resource = Resource::cluster("v1", "PersistentVolume", "persistentvolumes", Volume);
    Resource { returns_deleted: true, ..resource }.short_names(&["pv"]).status(Status)
}

struct Volume;

impl Strategy for Volume {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.default("spec.persistentVolumeReclaimPolicy", "Retain");
        object.default("spec.volumeMode", "Filesystem");
        object.default("status.phase", "Pending");
        volume_spec::set_defaults(&mut object.edit("spec"));
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        object.remove("status");
        object.set("status.phase", "Pending");
        object.set(PHASE_TIME, time::format(context.now));
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("status", old);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        volume_spec::validate(&object.get("spec"), object.get("metadata.name").str(), errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        let (spec, old) = (object.get("spec"), old.get("spec"));
        if !volume_spec::SOURCES.iter().all(|member| keeps_source(member, &spec, &old)) {
            errors.forbidden("spec.persistentvolumesource", "spec.persistentvolumesource is immutable after creation");
        }
        errors.immutable(&spec.get("volumeMode").at("volumeMode"), &old.get("volumeMode"));
        let affinity = spec.get("nodeAffinity").at("nodeAffinity");
        if old.get("nodeAffinity").exists() && !keeps_affinity(&affinity, &old.get("nodeAffinity")) {
            errors.invalid(&affinity, "field is immutable, except for updating from beta label to GA");
        }
        let class = spec.get("volumeAttributesClassName");
        if old.get("volumeAttributesClassName").exists() && !class.exists() {
            errors.forbidden(class, "update from non-nil value to nil is forbidden");
        }
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let spec = object.get("spec");
        let mount_options = "volume.beta.kubernetes.io/mount-options";
        let mut warnings = Vec::from_iter(storage::class_annotation_warning(object));
        warnings.extend(storage::annotation_warning(object, mount_options, "v1.31", "mountOptions"));
        if spec.get("persistentVolumeReclaimPolicy").str() == "Recycle" {
            let advice = "spec.persistentVolumeReclaimPolicy: The Recycle reclaim policy is deprecated. Instead, the \
                          recommended approach is to use dynamic provisioning.";
            warnings.push(advice.to_owned());
        }
        warnings.extend(node_selector::warnings(&spec.get("nodeAffinity.required")));
        for (_, name, deprecated, removed) in REMOVED_SOURCES.iter().filter(|source| spec.get(source.0).exists()) {
            warnings.push(format!("spec.{name}: deprecated in {deprecated}, non-functional in {removed}+"));
        }
        warnings
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let spec = object.get("spec");
        let claim = spec.get("claimRef").present();
        let claim = claim.map(|claim| format!("{}/{}", claim.get("namespace").str(), claim.get("name").str()));
        vec![
            columns::name(object),
            cells::size(&spec.get("capacity")),
            cells::access_modes(&spec.get("accessModes")),
            spec.get("persistentVolumeReclaimPolicy").str().into(),
            cells::phase(object),
            claim.unwrap_or_default().into(),
            cells::class(object),
            cells::or_unset(&spec.get("volumeAttributesClassName")),
            object.get("status.reason").str().into(),
            columns::age(object, now),
            cells::or_unset(&spec.get("volumeMode")),
        ]
    }
}

/// The one change allowed is to give a CSI volume the secret for its expansion.
fn keeps_source(member: &str, spec: &Cursor<'_>, old: &Cursor<'_>) -> bool {
    const EXPAND_SECRET: &str = "controllerExpandSecretRef";
    let (source, old) = (spec.get(member), old.get(member));
    if member != "csi" || !source.exists() || !old.exists() || old.get(EXPAND_SECRET).exists() {
        return source.same(&old);
    }
    let mut fields = source.keys().chain(old.keys());
    fields.all(|field| field == EXPAND_SECRET || source.get(field).same(&old.get(field)))
}

/// The one change allowed is from a beta node label to its successor, in the same place.
fn keeps_affinity(affinity: &Cursor<'_>, old: &Cursor<'_>) -> bool {
    let keeps_expression = |new: &Cursor<'_>, old: &Cursor<'_>| {
        let (key, old_key) = (new.get("key").str(), old.get("key").str());
        // An empty key is refused as such, and the reference does not count it as a change.
        (key == old_key || node_selector::graduated(old_key).unwrap_or_default() == key)
            && ["operator", "values"].iter().all(|field| new.get(field).same(&old.get(field)))
    };
    let keeps_term = |new: &Cursor<'_>, old: &Cursor<'_>| {
        new.get("matchFields").same(&old.get("matchFields"))
            && pairwise(&new.get("matchExpressions"), &old.get("matchExpressions"), keeps_expression)
    };
    pairwise(&affinity.get("required.nodeSelectorTerms"), &old.get("required.nodeSelectorTerms"), keeps_term)
}

fn pairwise(new: &Cursor<'_>, old: &Cursor<'_>, agree: impl Fn(&Cursor<'_>, &Cursor<'_>) -> bool) -> bool {
    new.len() == old.len() && new.items().zip(old.items()).all(|(new, old)| agree(&new, &old))
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        object.copy("spec", old);
        // The server keeps the time of the last change of phase, unless the client gives a new one.
        let given = object.get(PHASE_TIME);
        if given.exists() && !given.same(&old.get(PHASE_TIME)) {
            return;
        }
        if object.get("status.phase").same(&old.get("status.phase")) {
            object.copy(PHASE_TIME, old);
        } else {
            object.set(PHASE_TIME, time::format(context.now));
        }
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec"]
    }
}
