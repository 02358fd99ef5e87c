//! The status of a ResourceClaim: the devices that it got, who uses them, and what their drivers report.

use std::collections::HashSet;

use coracle_schema::{Cursor, Editor, Value};

use super::identifiers::{self, device_id};
use super::requests::{self, RequestNames};
use super::{binding, selection, taints};
use crate::gate::{self, Gate};
use crate::rules::{conditions, declared, metadata, network, node_selector};
use crate::{Context, Feature, FieldErrors, NamespaceGate, Strategy};

const RESULTS: &str = "status.allocation.devices.results";
const GATES: &[Gate] = &[
    Gate(Feature::DRAResourceClaimDeviceStatus, &["status.devices"]),
    Gate(
        Feature::DRADeviceBindingConditions,
        &["status.allocation.devices.results[].bindingConditions|bindingFailureConditions"],
    ),
    Gate(Feature::DRAOptionalNodeOperations, &["status.allocation.devices.results[].skipNodeOperations"]),
];
const ADMIN_ACCESS: Gate = Gate(Feature::DRAAdminAccess, &["status.allocation.devices.results[].adminAccess"]);
const SHARES: Gate = Gate(
    Feature::DRAConsumableCapacity,
    &["status.allocation.devices.results[].shareID|consumedCapacity", "status.devices[].shareID"],
);

pub(super) struct Status;

fn allocated<'a>(claim: &Cursor<'a>) -> HashSet<[&'a str; 4]> {
    claim.get(RESULTS).items().map(|result| device_id(&result)).collect()
}

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        object.copy("spec", old);
        metadata::restore_for_status(object, old);

        // The scheduler takes devices away without knowing of the reports that drivers have made on them.
        let kept = allocated(&object.view());
        let released: Vec<_> = allocated(old).into_iter().filter(|id| !kept.contains(id)).collect();
        object.retain("status.devices", |report| !released.contains(&device_id(report)));
        gate::apply_all(GATES, object, Some(old), context.release);
        for (gate, in_spec) in [(ADMIN_ACCESS, requests::ADMIN_ACCESS), (SHARES, requests::CAPACITY)] {
            if !in_spec.is_used_by(&old.get("spec.devices")) {
                gate.apply(object, Some(old), context.release);
            }
        }
    }

    fn reset_fields(&self) -> &[&str] {
        &["metadata", "spec"]
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_consumers(object, old, errors);
        validate_reports(object, errors);
        match (object.get("status.allocation").present(), old.get("status.allocation").present()) {
            (Some(allocation), Some(earlier)) if allocation.same(&earlier) => {}
            (Some(allocation), Some(_)) if declared::apply(errors) => {
                errors.invalid_value(&allocation, Value::Null, "field cannot be modified once set");
            }
            (Some(allocation), Some(earlier)) => errors.immutable(&allocation, &earlier),
            (Some(allocation), None) => {
                validate_allocation(&allocation, &RequestNames::of(&object.get("spec.devices")), errors);
            }
            (None, _) => {}
        }
    }

    fn namespace_gate(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>) -> Option<NamespaceGate> {
        let results = object.get(RESULTS);
        let privileged = results.items().find(|result| result.get("adminAccess").bool())?;
        old.is_none_or(|old| !results.same(&old.get(RESULTS))).then(|| requests::admin_gate(privileged.path()))
    }
}

fn validate_consumers(claim: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    let consumers = claim.get("status.reservedFor");
    for consumer in identifiers::distinct(&consumers, 256, "uid", errors) {
        for field in ["resource", "name", "uid"] {
            errors.require(&consumer.get(field));
        }
    }
    if !consumers.is_empty() && !claim.get("status.allocation").exists() {
        errors.forbidden(consumers, "may not be specified when `allocated` is not set");
    } else if claim.get("metadata.deletionTimestamp").exists() {
        let earlier = old.get("status.reservedFor");
        if consumers.items().any(|consumer| !earlier.items().any(|known| known.value() == consumer.value())) {
            let rule = "new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set";
            errors.forbidden(consumers, rule);
        }
    }
}

fn validate_allocation(allocation: &Cursor<'_>, known: &RequestNames<'_>, errors: &mut FieldErrors) {
    let (results, config) = (allocation.get("devices.results"), allocation.get("devices.config"));
    for result in identifiers::at_most(&results, 32, errors) {
        known.validate(&result.get("request"), errors);
        identifiers::validate_allocated_id(&result, errors);
        result.get("tolerations").items().for_each(|it| taints::validate_copied_toleration(&it, errors));
        binding::validate(&result, errors);
    }
    // As many from classes as from the claim.
    for entry in identifiers::at_most(&config, 64, errors) {
        if errors.require(&entry.get("source")) {
            errors.one_of(&entry.get("source"), &["FromClaim", "FromClass"]);
        }
        known.validate_list(&entry.get("requests"), errors);
        selection::validate_configuration(&entry, errors);
    }
    if let Some(nodes) = allocation.get("nodeSelector").present() {
        node_selector::validate(&nodes, false, errors);
    }
}

fn validate_reports(claim: &Cursor<'_>, errors: &mut FieldErrors) {
    let allocated = allocated(claim);
    let mut seen = HashSet::new();
    for report in claim.get("status.devices").items() {
        let id = device_id(&report);
        identifiers::validate_device_id(&report, errors);
        if !allocated.contains(&id) {
            errors.invalid(&report, "must be an allocated device in the claim");
        }
        errors.max_items(&report.get("conditions"), 8);
        conditions::validate(&report.get("conditions"), errors);
        if let Some(data) = report.get("data").present() {
            selection::validate_driver_data(&data, errors);
        }
        validate_network(&report.get("networkData"), errors);
        if !seen.insert(id) {
            errors.duplicate(&report);
        }
    }
}

fn validate_network(data: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.max_length(&data.get("interfaceName"), 256);
    errors.max_length(&data.get("hardwareAddress"), 128);
    let mut seen = HashSet::new();
    for address in identifiers::at_most(&data.get("ips"), 16, errors) {
        errors.check(&address, network::interface_address);
        if !seen.insert(address.str()) {
            errors.duplicate(&address);
        }
    }
}
