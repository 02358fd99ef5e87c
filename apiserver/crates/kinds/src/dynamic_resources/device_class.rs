//! DeviceClass: a sort of device that claims can ask for.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::{API_VERSION, selection};
use crate::columns::{self, Column};
use crate::gate::Gate;
use crate::rules::{generation, resources};
use crate::{Context, Feature, FieldErrors, Resource, Strategy};

const EXTENDED_RESOURCE: &str = "spec.extendedResourceName";
const GATE: Gate = Gate(Feature::DRAExtendedResource, &[EXTENDED_RESOURCE]);

pub(super) fn resource() -> Resource {
    Resource::cluster(API_VERSION, "DeviceClass", "deviceclasses", DeviceClass)
}

struct DeviceClass;

impl Strategy for DeviceClass {
    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        GATE.apply(object, None, context.release);
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        GATE.apply(object, Some(old), context.release);
        generation::raise_on_change(object, old, &["spec"]);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        selection::validate_selectors(&object.get("spec.selectors"), errors);
        let config = object.get("spec.config");
        errors.max_items(&config, 32);
        config.items().for_each(|entry| selection::validate_configuration(&entry, errors));
        if object.get(EXTENDED_RESOURCE).opt_str().is_some_and(|name| !resources::is_extended(name)) {
            errors.invalid(&object.get(EXTENDED_RESOURCE), "must be a valid extended resource name");
        }
    }

    fn columns(&self) -> &[Column] {
        &[columns::NAME, columns::AGE]
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![columns::name(object), columns::age(object, now)]
    }
}
