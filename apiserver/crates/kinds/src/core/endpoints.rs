//! Endpoints: the addresses behind a Service, in the form that came before EndpointSlice.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::{names, network};
use crate::{FieldErrors, Release, Resource, Strategy};

const COLUMNS: &[Column] = &[columns::NAME, Column::string("Endpoints", "The first ready addresses."), columns::AGE];

pub(super) fn resource() -> Resource {
    Resource {
        create_on_update: true,
        deprecation: Some("v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice".into()),
        ..Resource::namespaced("v1", "Endpoints", "endpoints", Endpoints).short_names(&["ep"])
    }
}

struct Endpoints;

impl Strategy for Endpoints {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.each("subsets", |subset| subset.each("ports", |port| port.default("protocol", "TCP")));
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        for subset in object.get("subsets").items() {
            if addresses(&subset).next().is_none() {
                errors.required(&subset, "must specify `addresses` or `notReadyAddresses`");
            }
            addresses(&subset).for_each(|address| validate_address(&address, errors));
            let ports = subset.get("ports");
            for port in ports.items() {
                network::validate_named_port(&port, ports.len() > 1, errors);
                network::validate_app_protocol(&port, errors);
            }
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        if !object.get("subsets").same(&old.get("subsets")) {
            self.validate(object, errors);
        }
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        // The controller only copies what pods report, and nobody reads its warnings.
        if object.get("metadata.labels").key("endpoints.kubernetes.io/managed-by").str() == "endpoint-controller" {
            return Vec::new();
        }
        let all = object.get("subsets").items().flat_map(|subset| addresses(&subset));
        all.flat_map(|address| network::ip_warnings(&address.get("ip"))).collect()
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let subsets = object.get("subsets");
        let total = subsets.items().map(|s| s.get("addresses").len() * s.get("ports").len().max(1)).sum();
        let listed = columns::first_few(subsets.items().flat_map(|subset| targets(&subset)), total);
        let listed = if subsets.is_empty() { "<none>".to_owned() } else { listed };
        vec![columns::name(object), listed.into(), columns::age(object, now)]
    }
}

fn addresses<'a>(subset: &Cursor<'a>) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
    subset.get("addresses").items().chain(subset.get("notReadyAddresses").items())
}

fn validate_address(address: &Cursor<'_>, errors: &mut FieldErrors) {
    network::validate_legacy_ip(&address.get("ip"), errors);
    if !address.get("hostname").is_empty() {
        errors.check(&address.get("hostname"), names::dns_label);
    }
    if let Some(node) = address.get("nodeName").present() {
        errors.check(&node, names::dns_subdomain);
    }
    errors.check(&address.get("ip"), network::routable_ip);
}

/// Each ready address with each port, made on demand: the product can be huge.
fn targets<'a>(subset: &Cursor<'a>) -> impl Iterator<Item = String> + use<'a> {
    let (ready, ports) = (subset.get("addresses"), subset.get("ports"));
    (0..ports.len().max(1)).flat_map(move |index| {
        let port = ports.index(index).get("port").opt_int();
        ready.items().map(move |address| match (address.get("ip").str(), port) {
            (ip, None) => ip.to_owned(),
            (ip, Some(port)) if ip.contains(':') => format!("[{ip}]:{port}"),
            (ip, Some(port)) => format!("{ip}:{port}"),
        })
    })
}
