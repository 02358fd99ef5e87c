//! A Service's row in a Table.

use coracle_schema::{Cursor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column, or_none};
use crate::rules::load_balancer;

pub(super) const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Type", "How the service is exposed."),
    Column::string("Cluster-IP", "The primary address inside the cluster."),
    Column::string("External-IP", "The addresses or names outside the cluster."),
    Column::string("Port(s)", "Each port, with its node port and protocol."),
    columns::AGE,
    Column::string("Selector", "The labels of the pods that get the traffic.").wide(),
];

pub(super) fn cells(object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
    let spec = object.get("spec");
    let ports = spec.get("ports").items().map(|port| {
        let node_port = port.get("nodePort").opt_int().filter(|&number| number > 0);
        let node_port = node_port.map(|number| format!(":{number}")).unwrap_or_default();
        format!("{}{node_port}/{}", port.get("port").int(), port.get("protocol").str())
    });
    let selector = spec.get("selector").entries().map(|(key, value)| format!("{key}={}", value.str()));
    vec![
        columns::name(object),
        spec.get("type").str().into(),
        or_none(spec.get("clusterIPs").index(0).str()).into(),
        external_addresses(object).into(),
        or_none(ports.collect::<Vec<_>>().join(",")).into(),
        columns::age(object, now),
        or_none(selector.collect::<Vec<_>>().join(",")).into(),
    ]
}

fn external_addresses(object: &Cursor<'_>) -> String {
    let mut addresses = load_balancer::addresses(object);
    addresses.extend(object.get("spec.externalIPs").strings());
    match object.get("spec.type").str() {
        "ExternalName" => object.get("spec.externalName").str().to_owned(),
        "LoadBalancer" if addresses.is_empty() => "<pending>".to_owned(),
        _ => or_none(addresses.join(",")),
    }
}
