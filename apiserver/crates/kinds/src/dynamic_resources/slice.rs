//! ResourceSlice: devices that a driver offers.

use std::collections::{HashMap, HashSet};

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::{API_VERSION, attributes, binding, counters, identifiers, placement, taints};
use crate::columns::{self, Column};
use crate::gate::{self, Gate};
use crate::rules::{generation, names, storage};
use crate::{Context, Feature, FieldErrors, Release, Resource, Strategy};

const MAX_DEVICES: usize = 128;
/// Where any device has taints or counters, which take room.
const MAX_LARGE_DEVICES: usize = 64;
const MAX_TAINTS: usize = 16;

const GATES: &[Gate] = &[
    Gate(Feature::DRADeviceTaints, &["spec.devices[].taints"]),
    Gate(
        Feature::DRADeviceBindingConditions,
        &["spec.devices[].bindingConditions|bindingFailureConditions|bindsToNode"],
    ),
    Gate(
        Feature::DRAConsumableCapacity,
        &["spec.devices[].allowMultipleAllocations", "spec.devices[].capacity[].requestPolicy"],
    ),
    Gate(
        Feature::DRAPartitionableDevices,
        &[
            "spec.sharedCounters",
            "spec.perDeviceNodeSelection",
            "spec.devices[].consumesCounters|nodeName|nodeSelector|allNodes",
        ],
    ),
    Gate(Feature::DRADeviceCompatibilityGroups, &["spec.devices[].consumesCounters[].compatibilityGroups"]),
    Gate(Feature::DRAListTypeAttributes, &["spec.devices[].attributes[].ints|bools|strings|versions"]),
    Gate(Feature::DRANodeAllocatableResources, &["spec.devices[].nodeAllocatableResources"]),
    Gate(Feature::DRAOptionalNodeOperations, &["spec.skipNodeOperations"]),
    Gate(Feature::DRAPartitionableDevicesType, &["spec.partitionTypeAttribute"]),
];

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Node", "The node that has the devices, if it is only one."),
    Column::string("Driver", "The driver that offers the devices."),
    Column::string("Pool", "The pool that the devices belong to."),
    columns::AGE,
];

pub(super) fn resource() -> Resource {
    Resource { names_on_update: false, ..Resource::cluster(API_VERSION, "ResourceSlice", "resourceslices", Slice) }
}

struct Slice;

impl Strategy for Slice {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.each("spec.devices", |device| device.each("taints", taints::set_defaults));
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        gate::apply_all(GATES, object, None, context.release);
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        // A field that is about to be dropped counts as a change.
        generation::raise_on_change(object, old, &["spec"]);
        gate::apply_all(GATES, object, Some(old), context.release);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_spec(&object.get("spec"), None, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_spec(&object.get("spec"), Some(&old.get("spec")), errors);
        for field in ["spec.pool.name", "spec.driver"] {
            errors.immutable(&object.get(field), &old.get(field));
        }
        let node = object.get("spec.nodeName");
        if !node.same(&old.get("spec.nodeName")) {
            errors.invalid_value(&node, node.value().clone(), "field is immutable");
        }
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let driver = object.get("spec.driver").str();
        names::unless(!driver.contains(char::is_uppercase), || {
            format!("spec.driver: driver names should be lowercase; {driver:?} contains uppercase characters")
        })
    }

    fn selectable_fields(&self) -> &[&str] {
        &["spec.nodeName", "spec.driver", "spec.pool.name"]
    }

    fn unselectable(&self, field: &str) -> String {
        format!("field label not supported for {API_VERSION}, Kind=ResourceSlice: {field}")
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let [node, driver, pool] =
            ["spec.nodeName", "spec.driver", "spec.pool.name"].map(|field| object.get(field).str().into());
        vec![columns::name(object), node, driver, pool, columns::age(object, now)]
    }
}

fn validate_spec(spec: &Cursor<'_>, old: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
    let [driver, generation, slices, devices] =
        ["driver", "pool.generation", "pool.resourceSliceCount", "devices"].map(|field| spec.get(field));
    storage::validate_driver_name(&driver, errors);
    identifiers::validate_pool(&spec.get("pool.name"), errors);
    if slices.int() <= 0 {
        errors.invalid(&slices, "must be greater than zero");
    }
    if generation.int() < 0 {
        errors.invalid(&generation, "must be greater than or equal to zero");
    }
    placement::validate(spec, errors);
    counters::validate_shared(spec, errors);

    let is_large =
        devices.items().any(|device| device.get("taints").exists() || device.get("consumesCounters").exists());
    let stored: HashMap<_, _> =
        old.into_iter().flat_map(|old| old.get("devices").items()).map(|it| (it.get("name").str(), it)).collect();
    let mut seen = HashSet::new();
    for device in identifiers::at_most(&devices, if is_large { MAX_LARGE_DEVICES } else { MAX_DEVICES }, errors) {
        validate_device(&device, stored.get(device.get("name").str()), errors);
        if !seen.insert(device.get("name").str()) {
            errors.duplicate(&device.get("name").at(&device));
        }
    }
}

fn validate_device(device: &Cursor<'_>, stored: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
    errors.check(&device.get("name"), names::dns_label);
    attributes::validate(device, stored, errors);
    counters::validate_consumed(device, errors);
    identifiers::at_most(&device.get("taints"), MAX_TAINTS, errors).for_each(|taint| taints::validate(&taint, errors));
    binding::validate(device, errors);
}
