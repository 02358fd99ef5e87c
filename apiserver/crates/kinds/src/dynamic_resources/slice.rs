//! ResourceSlice: devices that a driver offers.

use coracle_schema::{Cursor, Editor};
use jiff::Timestamp;
use serde_json::Value;

use super::API_VERSION;
use super::identifiers::{self, MAX_DOMAIN_BYTES, MAX_ID_BYTES};
use super::selection::MAX_PROPERTIES;
use crate::columns::{self, Column};
use crate::rules::{generation, names, node_selector};
use crate::{Context, FieldErrors, Resource, Strategy};

const MAX_DEVICES: usize = 128;
const MAX_VALUE_BYTES: usize = 64;

const GATED_DEVICE_FIELDS: [&str; 9] = [
    "allNodes",
    "allowMultipleAllocations",
    "bindingConditions",
    "bindingFailureConditions",
    "bindsToNode",
    "consumesCounters",
    "nodeName",
    "nodeSelector",
    "taints",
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
    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        drop_gated_fields(object);
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        // A field that is about to be dropped counts as a change.
        generation::raise_on_change(object, old, &["spec"]);
        drop_gated_fields(object);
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
        validate_nodes(&spec, errors);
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

fn drop_gated_fields(slice: &mut Editor<'_>) {
    slice.remove("spec.perDeviceNodeSelection");
    slice.remove("spec.sharedCounters");
    slice.each("spec.devices", |device| {
        GATED_DEVICE_FIELDS.iter().for_each(|field| drop(device.remove(field)));
        device.each("capacity", |capacity| drop(capacity.remove("requestPolicy")));
    });
}

fn validate_nodes(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    const UNION: &str = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required";
    let [name, selector, all] = ["nodeName", "nodeSelector", "allNodes"].map(|field| spec.get(field));
    match name.opt_str() {
        Some("") => errors.invalid(&name, "must be either unset or set to a non-empty string"),
        Some(_) => errors.check(&name, names::dns_subdomain),
        None => {}
    }
    if selector.exists() {
        node_selector::validate(&selector, false, errors);
        let terms = selector.get("nodeSelectorTerms");
        if terms.len() != 1 {
            errors.invalid(&terms, "must have exactly one node selector term");
        }
    }
    if all.opt_bool() == Some(false) {
        errors.invalid(&all, "must be either unset or set to true");
    }
    let ways = [("`nodeName`", !name.is_empty()), ("`nodeSelector`", selector.exists()), ("`allNodes`", all.bool())];
    let chosen: Vec<_> = ways.iter().filter(|way| way.1).map(|way| way.0).collect();
    match chosen.len() {
        0 => errors.required(spec, UNION),
        1 => {}
        _ => errors.invalid_value(
            spec,
            format!("{{{}}}", chosen.join(", ")),
            format_args!("{UNION}, but multiple fields are set"),
        ),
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
        let attribute = attribute.at(attributes.path().key(&abridged(name)));
        identifiers::validate_attribute(&attribute, name, errors);
        validate_value(&attribute, errors);
    }
    for name in capacity.keys() {
        identifiers::validate_attribute(&capacity.key(&abridged(name)), name, errors);
    }
}

/// A name that is longer than any valid one loses its middle in the path of a cause.
fn abridged(name: &str) -> String {
    const MAX: usize = MAX_DOMAIN_BYTES + 1 + MAX_ID_BYTES;
    if name.len() <= MAX {
        return name.to_owned();
    }
    let (head, tail) = ((MAX - 3).div_ceil(2), (MAX - 3) / 2);
    format!("{}...{}", &name[..name.floor_char_boundary(head)], &name[name.ceil_char_boundary(name.len() - tail)..])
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
