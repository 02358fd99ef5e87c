//! Node: a machine that runs pods. Unlike most kinds, it is created with its status.

use std::collections::{BTreeSet, HashSet};

use coracle_schema::{Cursor, Editor, Value, json};
use jiff::Timestamp;

use super::{node_features, node_scheduling};
use crate::columns::{self, Column};
use crate::gate::{self, Gate};
use crate::rules::{network, resources};
use crate::{CauseType, Context, Feature, FieldErrors, Release, Resource, Strategy, Subresource};

const GATES: &[Gate] = &[
    Gate(Feature::InPlacePodVerticalScalingSchedulerPreemption, &["spec.podPreemptionPolicy"]),
    Gate(Feature::NodeDeclaredFeatures, &["status.declaredFeatures"]),
];

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Status", "Whether the node is ready, and whether it takes new pods."),
    Column::string("Roles", "The roles that the node's labels give it."),
    columns::AGE,
    Column::string("Version", "The version of the kubelet."),
    Column::string("Internal-IP", "The first address inside the cluster.").wide(),
    Column::string("External-IP", "The first address outside the cluster.").wide(),
    Column::string("OS-Image", "The name of the operating system.").wide(),
    Column::string("Kernel-Version", "The version of the kernel, and the processor.").wide(),
    Column::string("Container-Runtime", "The container runtime and its version.").wide(),
];

pub(super) fn resource() -> Resource {
    Resource::cluster("v1", "Node", "nodes", Node)
        .short_names(&["no"])
        .with(Subresource::proxy("NodeProxyOptions"))
        .status(Status)
}

struct Node;

impl Strategy for Node {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        // A client that knows only `podCIDR` has to be able to change it, so it wins over the list.
        let single = object.get("spec.podCIDR").str().to_owned();
        let first = object.get("spec.podCIDRs").index(0).str().to_owned();
        if single.is_empty() && !first.is_empty() {
            object.set("spec.podCIDR", first);
        } else if single != first {
            object.set("spec.podCIDRs", json!([single]));
        }
        resources::round_up(object, "status.capacity");
        resources::round_up(object, "status.allocatable");
        if let Some(capacity) = object.get("status.capacity").present().map(|capacity| capacity.value().clone()) {
            object.default("status.allocatable", capacity);
        }
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        drop_unused(object, None, context);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        object.copy("status", old);
        drop_unused(object, Some(old), context);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        node_scheduling::validate(object, errors);
        validate_resources(object, errors);
        node_features::validate(&object.get("status.declaredFeatures"), errors);
        validate_pod_ranges(&object.get("spec.podCIDRs"), errors);
        let swap = object.get("status.nodeInfo.swap.capacity").at("metadata.nodeSwapStatus.capacity");
        if swap.opt_int().is_some_and(|bytes| bytes <= 0) {
            errors.invalid(&swap, "must be greater than zero");
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        validate_addresses(object, errors);
        let changes = |field: &str| !old.get(field).is_empty() && !object.get(field).same(&old.get(field));
        if changes("spec.podCIDRs") {
            errors.forbidden("spec.podCIDRs", r#"node updates may not change podCIDR except from "" to valid"#);
        }
        if changes("spec.providerID") {
            let change = if object.get("spec.providerID").is_empty() { "cleared" } else { "modified" };
            errors.invalid_value("spec.providerID", Value::Null, format_args!("field cannot be {change} once set"));
        }
        if !object.get("spec.externalID").same(&old.get("spec.externalID")) {
            errors.forbidden("spec.externalID", "may not be updated");
        }
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let mut warnings = Vec::new();
        if !object.get("spec.externalID").is_empty() {
            warnings.push("spec.externalID: this field is deprecated, and is unused by Kubernetes".to_owned());
        }
        warnings.extend(object.get("spec.podCIDRs").items().flat_map(|range| network::cidr_warnings(&range)));
        warnings
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn selectable_fields(&self) -> &[&str] {
        &["spec.unschedulable"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let address = |kind: &str| {
            let entry = object.get("status.addresses").items().find(|entry| entry.get("type").str() == kind);
            entry.map_or("<none>", |entry| entry.get("address").str()).into()
        };
        let info = object.get("status.nodeInfo");
        let known = |field: &str| Some(info.get(field).str()).filter(|text| !text.is_empty()).unwrap_or("<unknown>");
        vec![
            columns::name(object),
            readiness(object).into(),
            roles(object).into(),
            columns::age(object, now),
            info.get("kubeletVersion").str().into(),
            address("InternalIP"),
            address("ExternalIP"),
            known("osImage").into(),
            match info.get("architecture").str() {
                "" => known("kernelVersion").into(),
                processor => format!("{} ({processor})", known("kernelVersion")).into(),
            },
            known("containerRuntimeVersion").into(),
        ]
    }
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        object.copy("spec", old);
        drop_unused(object, Some(old), context);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        node_scheduling::validate(object, errors);
        validate_resources(object, errors);
        node_features::validate(&object.get("status.declaredFeatures"), errors);
        validate_addresses(object, errors);
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec"]
    }
}

fn drop_unused(object: &mut Editor<'_>, old: Option<&Cursor<'_>>, context: &Context<'_>) {
    gate::apply_all(GATES, object, old, context.release);
    // Kubelets do not take their configuration from the API.
    object.remove("spec.configSource");
    object.remove("status.config");
}

fn validate_resources(object: &Cursor<'_>, errors: &mut FieldErrors) {
    for list in [object.get("status.capacity"), object.get("status.allocatable")] {
        for (name, amount) in list.entries() {
            resources::validate_amount(name, &amount.at(list.path().child(name)), errors);
        }
    }
}

fn validate_addresses(object: &Cursor<'_>, errors: &mut FieldErrors) {
    let mut seen = HashSet::new();
    for entry in object.get("status.addresses").items() {
        let (kind, address) = (entry.get("type").str(), entry.get("address").str());
        if !seen.insert((kind, address)) {
            errors.duplicate_value(&entry, json!({"Type": kind, "Address": address}));
        }
    }
}

fn validate_pod_ranges(ranges: &Cursor<'_>, errors: &mut FieldErrors) {
    ranges.items().for_each(|range| network::validate_legacy_cidr(&range, range.str(), errors));
    if ranges.len() < 2 {
        return;
    }
    let is_v4 = |(index, text)| network::parse_cidr(text).map(|range| range.addr().is_ipv4()).ok_or((index, text));
    let families: Result<Vec<bool>, _> = ranges.strings().enumerate().map(is_v4).collect();
    if let Err((index, text)) = families {
        let cause = format_args!("invalid CIDR[{index}]: <nil> (invalid CIDR address: {text})");
        let detail = format_args!("invalid PodCIDRs. failed to check with dual stack with error:{cause}");
        errors.add(CauseType::Internal, ranges, None, detail);
    }
    if !matches!(families.as_deref(), Ok([first, second]) if first != second) {
        errors.invalid(ranges, "may specify no more than one CIDR for each IP family");
    }
}

fn readiness(object: &Cursor<'_>) -> String {
    let ready = object.get("status.conditions").items().rfind(|condition| condition.get("type").str() == "Ready");
    let state = ready.map_or("Unknown", |ready| if ready.get("status").str() == "True" { "Ready" } else { "NotReady" });
    let cordon = if object.get("spec.unschedulable").bool() { ",SchedulingDisabled" } else { "" };
    format!("{state}{cordon}")
}

fn roles(object: &Cursor<'_>) -> String {
    let labels = object.get("metadata.labels");
    let named = labels.keys().filter_map(|key| key.strip_prefix("node-role.kubernetes.io/"));
    let roles: BTreeSet<&str> =
        named.chain([labels.key("kubernetes.io/role").str()]).filter(|role| !role.is_empty()).collect();
    columns::or_none(Vec::from_iter(roles).join(","))
}
