//! EndpointSlice: a share of the addresses behind a Service.

use std::collections::HashSet;

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::{generation, names, network};
use crate::{Context, FieldErrors, Release, Resource, Strategy};

const ADDRESS_TYPES: &[&str] = &["FQDN", "IPv4", "IPv6"];
const MAX_ENDPOINTS: usize = 1000;
const MAX_ADDRESSES: usize = 100;
const MAX_PORTS: usize = 20_000;
const MAX_HINTS: usize = 8;
/// They only copy what others report, and nobody reads their warnings.
const CONTROLLERS: [&str; 2] = ["endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io"];

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("AddressType", "The type of all addresses in the slice."),
    Column::string("Ports", "The first ports."),
    Column::string("Endpoints", "The first addresses."),
    columns::AGE,
];

pub(super) fn resource() -> Resource {
    Resource::namespaced("discovery.k8s.io/v1", "EndpointSlice", "endpointslices", EndpointSlice)
}

struct EndpointSlice;

impl Strategy for EndpointSlice {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.each("ports", |port| {
            port.default("name", "");
            port.default("protocol", "TCP");
        });
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        generation::start(object);
        drop_topology(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        // A label names the Service, so labels count as spec.
        generation::raise_on_change(object, old, &["metadata.labels", "addressType", "endpoints", "ports"]);
        drop_topology(object);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_type_and_ports(object, errors);
        validate_endpoints(object, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_type_and_ports(object, errors);
        if !object.get("endpoints").same(&old.get("endpoints")) {
            validate_endpoints(object, errors);
        }
        errors.immutable(&object.get("addressType"), &old.get("addressType"));
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        if object.get("addressType").str() == "FQDN" {
            return names::unless(old.is_some(), || "spec.addressType: FQDN endpoints are deprecated".to_owned());
        }
        if CONTROLLERS.contains(&object.get("metadata.labels").key("endpointslice.kubernetes.io/managed-by").str()) {
            return Vec::new();
        }
        addresses(object).flat_map(|address| network::ip_warnings(&address)).collect()
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let or_unset = |text: String| Value::from(if text.is_empty() { "<unset>".to_owned() } else { text });
        let ports = object
            .get("ports")
            .items()
            .map(|port| columns::text(&port.get("port").present().unwrap_or(port.get("name"))));
        vec![
            columns::name(object),
            object.get("addressType").str().into(),
            or_unset(columns::first_few(ports, object.get("ports").len())),
            or_unset(columns::first_few(addresses(object).map(|address| address.str()), addresses(object).count())),
            columns::age(object, now),
        ]
    }
}

fn addresses<'a>(object: &Cursor<'a>) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
    object.get("endpoints").items().flat_map(|endpoint| endpoint.get("addresses").items())
}

/// Only a version that is no longer served could write it.
fn drop_topology(object: &mut Editor<'_>) {
    object.each("endpoints", |endpoint| drop(endpoint.remove("deprecatedTopology")));
}

/// The items of a list. One that is too long is reported, and its items go unchecked.
fn bounded<'a>(list: &Cursor<'a>, max: usize, errors: &mut FieldErrors) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
    errors.max_items(list, max);
    list.items().take(if list.len() > max { 0 } else { max })
}

fn validate_type_and_ports(object: &Cursor<'_>, errors: &mut FieldErrors) {
    if errors.require(&object.get("addressType")) {
        errors.one_of(&object.get("addressType"), ADDRESS_TYPES);
    }
    let mut seen = HashSet::new();
    for port in bounded(&object.get("ports"), MAX_PORTS, errors) {
        let name = port.get("name");
        if !name.is_empty() {
            errors.check(&name, names::dns_label);
        }
        if !seen.insert(name.str()) {
            errors.duplicate(&name);
        }
        errors.one_of(&port.get("protocol"), network::PROTOCOLS);
        network::validate_app_protocol(&port, errors);
    }
}

fn validate_endpoints(object: &Cursor<'_>, errors: &mut FieldErrors) {
    let address_type = object.get("addressType").str();
    for endpoint in bounded(&object.get("endpoints"), MAX_ENDPOINTS, errors) {
        let addresses = endpoint.get("addresses");
        errors.require(&addresses);
        errors.max_items(&addresses, MAX_ADDRESSES);
        for address in addresses.items() {
            match address_type {
                "IPv4" | "IPv6" => validate_ip(&address, &addresses, address_type, errors),
                "FQDN" => validate_domain(&address, errors),
                _ => {}
            }
        }
        if let Some(node) = endpoint.get("nodeName").present() {
            errors.check(&node, names::dns_subdomain);
        }
        if let Some(hostname) = endpoint.get("hostname").present() {
            errors.check(&hostname, names::dns_label);
        }
        validate_hints(&endpoint.get("hints.forZones"), names::label_value, errors);
        if endpoint.get("hints.forZones").len() <= MAX_HINTS {
            validate_hints(&endpoint.get("hints.forNodes"), names::dns_subdomain, errors);
        }
    }
}

fn validate_ip(address: &Cursor<'_>, list: &Cursor<'_>, family: &str, errors: &mut FieldErrors) {
    let wants_v4 = family == "IPv4";
    let before = errors.len();
    if wants_v4 {
        network::validate_legacy_ip(address, errors);
    } else {
        errors.check(address, network::strict_ip);
    }
    if errors.len() == before {
        if network::parse_ip(address.str()).is_some_and(|ip| ip.is_ipv4() != wants_v4) {
            errors.invalid(&address.at(list), format_args!("must be an {family} address"));
        }
        errors.check(address, network::routable_ip);
    }
}

fn validate_domain(address: &Cursor<'_>, errors: &mut FieldErrors) {
    if !errors.require(address) {
        return;
    }
    let name = address.str().strip_suffix('.').unwrap_or(address.str());
    let problems = names::dns_subdomain(name);
    if !problems.is_empty() {
        errors.invalid_value(address, name, problems.join(","));
    } else if !name.contains('.') {
        errors.invalid_value(address, name, "should be a domain with at least two segments separated by dots");
    } else if let Some(label) = name.split('.').find(|label| !names::dns_label(label).is_empty()) {
        errors.check_text(address, label, names::dns_label);
    }
}

fn validate_hints(hints: &Cursor<'_>, rule: fn(&str) -> Vec<String>, errors: &mut FieldErrors) {
    let mut seen = HashSet::new();
    for name in bounded(hints, MAX_HINTS, errors).map(|hint| hint.get("name")) {
        if !seen.insert(name.str()) {
            errors.duplicate(&name);
        }
        errors.check(&name, rule);
    }
}
