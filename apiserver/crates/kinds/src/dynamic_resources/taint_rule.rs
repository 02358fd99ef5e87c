//! DeviceTaintRule: a taint that an administrator puts on devices, whatever their driver says.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::{API_VERSION, identifiers, taints};
use crate::columns::{self, Column};
use crate::rules::{conditions, generation, metadata, names, storage};
use crate::{Context, Feature, FieldErrors, Release, Resource, Strategy};

const TIME_ADDED: &str = "spec.taint.timeAdded";
const MAX_CONDITIONS: usize = 8;

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Key", "The key of the taint."),
    Column::string("Value", "The value of the taint."),
    Column::string("Effect", "What happens to claims that do not tolerate it."),
    Column::string("TimeAdded", "The time since the effect was set."),
    columns::AGE,
];

pub(super) fn resource(release: Release) -> Resource {
    let resource = Resource::cluster(API_VERSION, "DeviceTaintRule", "devicetaintrules", Rule);
    let resource = Resource { names_on_update: false, unconditional_update: false, ..resource }.status(Status);
    // Where it is generally available, the reference serves it even with the gate off.
    if release.is_at_least(37) { resource } else { resource.behind(Feature::DRADeviceTaintRules) }
}

struct Rule;

impl Strategy for Rule {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        taints::set_defaults(&mut object.edit("spec.taint"));
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        object.remove("status");
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        object.copy("status", old);
        // Otherwise a new `NoExecute` would find every toleration's time already spent.
        let is_kept = |field| object.get(field).same(&old.get(field));
        if !is_kept("spec.taint.effect") && is_kept(TIME_ADDED) {
            object.set(TIME_ADDED, coracle_schema::time::format(context.now));
        }
        generation::raise_on_change(object, old, &["spec"]);
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let selector = object.get("spec.deviceSelector");
        if let Some(driver) = selector.get("driver").present() {
            storage::validate_driver_name(&driver, errors);
        }
        if let Some(pool) = selector.get("pool").present() {
            identifiers::validate_pool(&pool, errors);
        }
        if let Some(device) = selector.get("device").present() {
            errors.check(&device, names::dns_label);
        }
        taints::validate(&object.get("spec.taint"), errors);
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let [key, value, effect] =
            ["key", "value", "effect"].map(|field| object.get("spec.taint").get(field).str().into());
        let added = columns::since(&object.get(TIME_ADDED), now).into();
        vec![columns::name(object), key, value, effect, added, columns::age(object, now)]
    }
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
        metadata::restore_for_status(object, old);
    }

    fn reset_fields(&self) -> &[&str] {
        &["metadata", "spec"]
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        errors.max_items(&object.get("status.conditions"), MAX_CONDITIONS);
        conditions::validate(&object.get("status.conditions"), errors);
    }
}
