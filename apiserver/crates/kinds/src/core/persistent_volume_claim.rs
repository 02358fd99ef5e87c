//! PersistentVolumeClaim: a request for storage, which can only grow once it is bound.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::claim_spec;
use crate::columns::{self, Column};
use crate::gate::Gate;
use crate::rules::storage::{self, cells};
use crate::rules::{names, resources};
use crate::{Context, Feature, FieldErrors, Release, Resource, Strategy};

const RESIZE_STATES: &[&str] = &[
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
    "NodeResizePending",
];

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Status", "The phase of the claim."),
    Column::string("Volume", "The volume that the claim is bound to."),
    Column::string("Capacity", "The size of that volume."),
    Column::string("Access Modes", "The ways in which that volume can be mounted."),
    Column::string("StorageClass", "The StorageClass that the claim asks for."),
    Column::string("VolumeAttributesClass", "The VolumeAttributesClass that the claim asks for."),
    columns::AGE,
    Column::string("VolumeMode", "Filesystem or Block.").wide(),
];

pub(super) fn resource() -> Resource {
    let resource = Resource::namespaced("v1", "PersistentVolumeClaim", "persistentvolumeclaims", Claim);
    Resource { returns_deleted: true, ..resource }.short_names(&["pvc"]).status(Status)
}

/// The defaults of a whole claim, which a StatefulSet's claim templates get too.
pub(crate) fn set_defaults(claim: &mut Editor<'_>) {
    claim_spec::set_spec_defaults(&mut claim.edit("spec"));
    claim.default("status.phase", "Pending");
    resources::round_up(claim, "status.capacity");
    resources::round_up(claim, "status.allocatedResources");
}

struct Claim;

impl Strategy for Claim {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        set_defaults(object);
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        object.remove("status");
        claim_spec::settle_data_sources(&mut object.edit("spec"), None);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("status", old);
        claim_spec::settle_data_sources(&mut object.edit("spec"), Some(&old.get("spec")));
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        claim_spec::validate_spec(&object.get("spec"), errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        claim_spec::validate_spec_update(&object.get("spec"), Some(&old.get("spec")), errors);
        validate_class_annotation(object, old, errors);
        if !old.get("spec").keys().chain(object.get("spec").keys()).all(|field| may_be_as_it_is(field, object, old)) {
            let rule = "spec is immutable after creation except resources.requests and volumeAttributesClassName for \
                        bound claims";
            errors.forbidden("spec", rule);
        }
        // Asking for less than before is how a failed expansion is taken back.
        let size = |claim: &Cursor<'_>, list: &str| resources::amount(&claim.get(list).key("storage"));
        let wanted = size(object, "spec.resources.requests");
        if wanted < size(old, "spec.resources.requests") && wanted <= size(old, "status.capacity") {
            errors.forbidden("spec.resources.requests.storage", "field can not be less than status.capacity");
        }
        errors.immutable(&object.get("spec.volumeMode").at("volumeMode"), &old.get("spec.volumeMode"));

        let class = object.get("spec.volumeAttributesClassName");
        let applied = old.get("status.currentVolumeAttributesClassName").exists();
        if applied && class.is_empty() && !class.same(&old.get("spec.volumeAttributesClassName")) {
            let value = if class.exists() { "empty string" } else { "nil" };
            let when = "when status.currentVolumeAttributesClassName is not nil";
            errors.forbidden(&class, format_args!("update to {value} is forbidden {when}"));
        }
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let of_spec = claim_spec::spec_warnings(&object.get("spec"));
        storage::class_annotation_warning(object).into_iter().chain(of_spec).collect()
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let volume = object.get("spec.volumeName").str();
        let if_bound = |cell: Value| if volume.is_empty() { "".into() } else { cell };
        vec![
            columns::name(object),
            cells::phase(object),
            volume.into(),
            if_bound(cells::size(&object.get("status.capacity"))),
            if_bound(cells::access_modes(&object.get("status.accessModes"))),
            cells::class(object),
            cells::or_unset(&object.get("spec.volumeAttributesClassName")),
            columns::age(object, now),
            cells::or_unset(&object.get("spec.volumeMode")),
        ]
    }
}

fn annotated_class<'a>(claim: &Cursor<'a>) -> Cursor<'a> {
    let annotations = claim.get("metadata.annotations");
    annotations.key(storage::CLASS_ANNOTATION).at(annotations.path().child(storage::CLASS_ANNOTATION))
}

/// Whether the update copies the class from the old annotation to the field.
fn moves_class_to_field(claim: &Cursor<'_>, old: &Cursor<'_>) -> bool {
    let class = annotated_class(old).opt_str();
    class.is_some()
        && !old.get("spec.storageClassName").exists()
        && claim.get("spec.storageClassName").opt_str() == class
        && annotated_class(claim).opt_str().is_none_or(|kept| Some(kept) == class)
}

fn validate_class_annotation(claim: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    if !moves_class_to_field(claim, old) {
        errors.immutable(&annotated_class(claim), &annotated_class(old));
    }
}

/// Whether a field of the spec is unchanged, or has changed in a way that is allowed.
fn may_be_as_it_is(field: &str, claim: &Cursor<'_>, old: &Cursor<'_>) -> bool {
    let (new, before) = (claim.get("spec").get(field), old.get("spec").get(field));
    let bound = old.get("status.phase").str() == "Bound";
    new.same(&before)
        || match field {
            "volumeName" => before.is_empty(),
            "storageClassName" => {
                !before.exists() && annotated_class(old).opt_str().is_none_or(|class| class == new.str())
            }
            "volumeAttributesClassName" => bound,
            "resources" => bound && differ_only_in_size(&new, &before),
            _ => false,
        }
}

fn differ_only_in_size(new: &Cursor<'_>, old: &Cursor<'_>) -> bool {
    let others = |resources: &Cursor<'_>| -> Vec<_> {
        let requests = resources.get("requests").entries().filter(|(name, _)| *name != "storage");
        requests.map(|(name, amount)| (name.to_owned(), amount.quantity())).collect()
    };
    new.get("limits").same(&old.get("limits")) && new.is_given("requests") && others(new) == others(old)
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        object.copy("spec", old);
        Gate(Feature::CSIVolumeHealth, &["status.healthStatus"]).apply(object, Some(old), context.release);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        object.get("status.capacity").entries().for_each(|(_, size)| storage::validate_size(&size, errors));
        let allocated = object.get("status.allocatedResources");
        for (name, size) in allocated.entries() {
            if validate_resource_name(name, &allocated, errors) {
                storage::validate_size(&size, errors);
            }
        }
        let states = object.get("status.allocatedResourceStatuses");
        for (name, state) in states.entries() {
            validate_resource_name(name, &states, errors);
            if !RESIZE_STATES.contains(&state.str()) {
                refuse_key(name, &states, RESIZE_STATES, errors);
            }
        }
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec"]
    }
}

fn refuse_key(key: &str, map: &Cursor<'_>, supported: &[&str], errors: &mut FieldErrors) {
    errors.not_supported(&Cursor::untyped(&key.into()).at(map), supported);
}

/// Returns whether the name is good. Of Kubernetes' own resources a claim has only storage.
fn validate_resource_name(name: &str, map: &Cursor<'_>, errors: &mut FieldErrors) -> bool {
    if !names::qualified_name(name).is_empty() {
        errors.check_text(map, name, names::qualified_name);
        return false;
    }
    let known = name == "storage" || !resources::is_native(name);
    if !known {
        refuse_key(name, map, &["storage"], errors);
    }
    known
}
