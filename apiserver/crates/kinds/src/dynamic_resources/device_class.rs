//! DeviceClass: a sort of device that claims can ask for.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::{API_VERSION, identifiers, selection};
use crate::columns::{self, Column};
use crate::gate::Gate;
use crate::rules::{declared, generation, names, resources};
use crate::{Context, Feature, FieldErrors, Resource, Strategy};

const EXTENDED_RESOURCE: &str = "spec.extendedResourceName";
const GATE: Gate = Gate(Feature::DRAExtendedResource, &[EXTENDED_RESOURCE]);

pub(super) fn resource() -> Resource {
    // A prefix is judged only by the name that is made from it.
    let name_rule =
        |name: &str, is_prefix| if is_prefix { Vec::new() } else { declared::in_bytes(names::dns_subdomain(name)) };
    Resource { name_rule, ..Resource::cluster(API_VERSION, "DeviceClass", "deviceclasses", DeviceClass) }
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
        validate_spec(object, false, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_spec(object, object.get("spec.selectors").same(&old.get("spec.selectors")), errors);
    }

    fn columns(&self) -> &[Column] {
        &[columns::NAME, columns::AGE]
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![columns::name(object), columns::age(object, now)]
    }
}

fn validate_spec(class: &Cursor<'_>, has_stored_selectors: bool, errors: &mut FieldErrors) {
    selection::validate_selectors(&class.get("spec.selectors"), has_stored_selectors, errors);
    for entry in identifiers::at_most(&class.get("spec.config"), 32, errors) {
        selection::validate_configuration(&entry, errors);
    }
    let Some(name) = class.get(EXTENDED_RESOURCE).present() else { return };
    if declared::apply(errors) {
        errors.check(&name, extended_name_problems);
    } else if !resources::is_extended(name.str()) {
        errors.invalid(&name, "must be a valid extended resource name");
    }
}

fn extended_name_problems(name: &str) -> Vec<String> {
    let faults = [
        (!name.contains('/'), "a name must be a domain-prefixed path, such as 'example.com/my-prop'"),
        (name.contains("kubernetes.io/"), r#"must not have "kubernetes.io/" domain"#),
        (name.starts_with("requests."), r#"must not have "requests." prefix"#),
    ];
    let problems = faults.into_iter().filter(|fault| fault.0).map(|fault| fault.1.to_owned());
    // A quota has to be able to name it.
    problems.chain(names::qualified_name(&format!("requests.{name}"))).collect()
}
