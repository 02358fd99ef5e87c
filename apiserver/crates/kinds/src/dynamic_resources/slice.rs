//! ResourceSlice: devices that a driver offers.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::identifiers::{self, MAX_DOMAIN_BYTES, MAX_ID_BYTES, abridged};
use super::selection::MAX_PROPERTIES;
use super::{API_VERSION, binding, counters, placement};
use crate::columns::{self, Column};
use crate::gate::{self, Gate};
use crate::rules::{generation, names};
use crate::{Context, Feature, FieldErrors, Resource, Strategy};

const MAX_DEVICES: usize = 128;
const MAX_TAINTS: usize = 4;
const MAX_NAME_BYTES: usize = MAX_DOMAIN_BYTES + 1 + MAX_ID_BYTES;
const MAX_VALUE_BYTES: usize = 64;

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
    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        gate::apply_all(GATES, object, None, context.release);
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        let now = coracle_schema::time::format(context.now);
        object.each("spec.devices", |device| device.each("taints", |taint| taint.default("timeAdded", now.as_str())));
        // A field that is about to be dropped counts as a change.
        generation::raise_on_change(object, old, &["spec"]);
        gate::apply_all(GATES, object, Some(old), context.release);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let spec = object.get("spec");
        let [driver, generation, slices, devices] =
            ["driver", "pool.generation", "pool.resourceSliceCount", "devices"].map(|field| spec.get(field));
        identifiers::validate_driver(&driver, driver.str(), errors);
        identifiers::validate_pool(&spec.get("pool.name"), errors);
        if slices.int() <= 0 {
            errors.invalid(&slices, "must be greater than zero");
        }
        if generation.int() < 0 {
            errors.invalid(&generation, "must be greater than or equal to zero");
        }
        placement::validate(&spec, errors);
        counters::validate(&spec, errors);
        identifiers::validate_named_list(&devices, MAX_DEVICES, errors);
        devices.items().for_each(|device| validate_device(&device, errors));
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        for field in ["spec.pool.name", "spec.driver", "spec.nodeName"] {
            errors.immutable(&object.get(field), &old.get(field));
        }
    }

    fn selectable_fields(&self) -> &[&str] {
        &["spec.nodeName", "spec.driver"]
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

fn validate_device(device: &Cursor<'_>, errors: &mut FieldErrors) {
    let (attributes, capacity) = (device.get("attributes"), device.get("capacity"));
    let count = attributes.len() + capacity.len();
    if count > MAX_PROPERTIES {
        let rule = format!("the total number of attributes and capacities must not exceed {MAX_PROPERTIES}");
        errors.invalid_value(device, count, rule);
    }
    for (name, attribute) in attributes.entries() {
        let attribute = attribute.at(attributes.path().key(&abridged(name, MAX_NAME_BYTES)));
        identifiers::validate_attribute(&attribute, name, errors);
        validate_value(&attribute, errors);
    }
    for (name, amount) in capacity.entries() {
        let amount = amount.at(capacity.path().key(&abridged(name, MAX_NAME_BYTES)));
        identifiers::validate_attribute(&amount, name, errors);
        super::capacity::validate(&amount, device.get("allowMultipleAllocations").bool(), errors);
    }
    errors.max_items(&device.get("taints"), MAX_TAINTS);
    for taint in device.get("taints").items() {
        errors.check(&taint.get("key"), names::qualified_name);
        errors.check(&taint.get("value"), names::label_value);
        if errors.require(&taint.get("effect")) {
            errors.one_of(&taint.get("effect"), &["NoExecute", "NoSchedule"]);
        }
    }
    binding::validate(device, errors);
}

fn validate_value(attribute: &Cursor<'_>, errors: &mut FieldErrors) {
    let version = attribute.get("version");
    if version.opt_str().is_some_and(|text| !is_semantic_version(text)) {
        errors.invalid(&version, "must be a string compatible with semver.org spec 2.0.0");
    }
    errors.max_length(&version, MAX_VALUE_BYTES);
    errors.max_length(&attribute.get("string"), MAX_VALUE_BYTES);
    match attribute.len() {
        0 => errors.required(attribute, "exactly one value must be specified"),
        1 => {}
        _ => errors.invalid(attribute, "exactly one value must be specified"),
    }
}

/// The specification puts no bound on the three numbers, and the `semver` crate does.
fn is_semantic_version(text: &str) -> bool {
    let (numbers, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let is_number = |part: &str| {
        part == "0" || (!part.is_empty() && !part.starts_with('0') && part.bytes().all(|byte| byte.is_ascii_digit()))
    };
    numbers.split('.').count() == 3
        && numbers.split('.').all(is_number)
        && semver::Version::parse(&format!("0.0.0{suffix}")).is_ok()
}
