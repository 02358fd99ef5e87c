//! VolumeAttachment: the wish that a volume be attached to a node, and whether it is.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::{API_VERSION, parameters};
use crate::columns::{self, Column};
use crate::core::volume_spec;
use crate::gate::{self, Gate};
use crate::rules::{declared, metadata, names, storage};
use crate::{Context, Feature, FieldErrors, Release, Resource, Strategy};

const MAX_MESSAGE_BYTES: usize = 1024;
const FAILURES: [&str; 2] = ["status.attachError", "status.detachError"];

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Attacher", "The driver that attaches the volume.").format("name"),
    Column::string("PV", "The PersistentVolume to attach."),
    Column::string("Node", "The node to attach it to."),
    Column::new("Attached", "boolean", "Whether the volume is attached."),
    columns::AGE,
];

pub(super) fn resource() -> Resource {
    let resource = Resource::cluster(API_VERSION, "VolumeAttachment", "volumeattachments", Attachment);
    Resource { unconditional_update: false, returns_deleted: true, ..resource }.status(Status)
}

struct Attachment;

impl Strategy for Attachment {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.with("spec.source.inlineVolumeSpec", volume_spec::set_defaults);
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        object.remove("status");
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("status", old);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        declared::validate_driver_name(&object.get("spec.attacher"), errors);
        validate_target(&object.get("spec"), errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        storage::validate_driver_name(&object.get("spec.attacher"), errors);
        validate_target(&object.get("spec"), errors);
        declared::immutable(&object.get("spec"), &old.get("spec"), errors);
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![
            columns::name(object),
            object.get("spec.attacher").str().into(),
            object.get("spec.source.persistentVolumeName").str().into(),
            object.get("spec.nodeName").str().into(),
            object.get("status.attached").bool().into(),
            columns::age(object, now),
        ]
    }
}

fn validate_target(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    const ONE_SOURCE: &str = "must specify exactly one of inlineVolumeSpec and persistentVolumeName";
    let source = spec.get("source");
    match (source.get("persistentVolumeName").present(), source.get("inlineVolumeSpec").present()) {
        (None, None) => errors.required(&source, ONE_SOURCE),
        (Some(_), Some(_)) => errors.forbidden(&source, ONE_SOURCE),
        (Some(name), None) if name.is_empty() => errors.required(name, "must specify non empty persistentVolumeName"),
        (Some(_), None) => {}
        (None, Some(inline)) => volume_spec::validate_inline(&inline, errors),
    }
    if let Some(volume) = source.get("persistentVolumeName").present() {
        errors.check(&volume, names::dns_subdomain);
    }
    errors.check(&spec.get("nodeName"), names::dns_subdomain);
}

const GATES: &[Gate] = &[
    Gate(Feature::MutableCSINodeAllocatableCount, &["status.attachError.errorCode"]),
    Gate(Feature::MutableCSINodeAllocatableCount, &["status.detachError.errorCode"]),
];

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        object.copy("spec", old);
        metadata::restore_for_status(object, old);
        gate::apply_all(GATES, object, Some(old), context.release);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        if let Some(prefix) = object.get("metadata.generateName").present() {
            errors.check(&prefix, |prefix| names::subdomain_name(prefix, true));
        }
        parameters::validate_total_size(&object.get("status.attachmentMetadata"), errors);
        for failure in FAILURES {
            errors.max_length(&object.get(failure).get("message"), MAX_MESSAGE_BYTES);
            let code = object.get(failure).get("errorCode");
            if code.int() < 0 {
                errors.invalid(&code, "must be between 0 and 2147483647, inclusive");
            }
        }
    }

    fn reset_fields(&self) -> &[&str] {
        &["metadata", "spec"]
    }
}
