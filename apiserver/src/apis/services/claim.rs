//! The values that are handed out, and who holds them.

use std::collections::HashSet;
use std::fmt;
use std::net::IpAddr;

use coracle_kinds::ServiceShape;
use coracle_kinds::rules::network::parse_ip;
use coracle_registry::meta;
use coracle_schema::{Cursor, Value};

/// Displays as its key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Claim {
    Address(IpAddr),
    /// One claim covers all protocols.
    Port(i64),
}

impl Claim {
    /// The claims that a complete Service needs.
    pub(super) fn held_by(service: &Value) -> HashSet<Claim> {
        let spec = Cursor::untyped(&service["spec"]);
        let shape = ServiceShape::of(&spec);
        let ports = spec.get("ports").items().filter(|_| shape.node_ports).map(|port| port.get("nodePort"));
        let ports = ports.chain([spec.get("healthCheckNodePort")]).filter_map(|port| port.opt_int());
        spec.get("clusterIPs")
            .strings()
            .filter_map(parse_ip)
            .map(Claim::Address)
            .chain(ports.map(Claim::Port))
            .collect()
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Claim::Address(address) => address.fmt(out),
            Claim::Port(port) => port.fmt(out),
        }
    }
}

/// A Service, by name: it has no uid yet when its claims are written. Displays as its key.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Owner {
    pub(super) namespace: String,
    pub(super) name: String,
}

impl Owner {
    pub(super) fn of_service(service: &Value) -> Self {
        Owner { namespace: meta(service, "namespace").to_owned(), name: meta(service, "name").to_owned() }
    }

    /// `None` if the IPAddress belongs to something other than a Service.
    pub(super) fn of_address(address: &Value) -> Option<Self> {
        let field = |name: &str| address["spec"]["parentRef"][name].as_str().unwrap_or_default().to_owned();
        (field("group").is_empty() && field("resource") == "services")
            .then(|| Owner { namespace: field("namespace"), name: field("name") })
    }

    pub(super) fn from_key(key: &[u8]) -> Option<Self> {
        let (namespace, name) = str::from_utf8(key).ok()?.split_once('/')?;
        Some(Owner { namespace: namespace.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.namespace, self.name)
    }
}
