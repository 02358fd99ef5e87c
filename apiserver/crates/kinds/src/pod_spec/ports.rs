//! The ports of containers, and their claims on the host's.

use coracle_schema::{Cursor, Path};
use foldhash::{HashMap, HashSet};

use super::warnings::MAX_WARNINGS;
use super::{Holder, all_containers};
use crate::FieldErrors;
use crate::rules::network;

pub(super) fn validate(ports: &Cursor<'_>, errors: &mut FieldErrors) {
    let mut names = HashSet::default();
    for port in ports.items() {
        if let Some(name) = port.get("name").present() {
            errors.check(&name, network::port_name);
            if network::port_name(name.str()).is_empty() && !names.insert(name.str()) {
                errors.duplicate(&name);
            }
        }
        match port.get("containerPort") {
            number if number.int() == 0 => errors.required(number, ""),
            number => network::validate_port(&number, errors),
        }
        if port.get("hostPort").int() != 0 {
            network::validate_port(&port.get("hostPort"), errors);
        }
        network::validate_protocol(&port.get("protocol"), errors);
    }
}

/// `containers` run at the same time.
pub(super) fn validate_host_port_conflicts<'a>(containers: impl Iterator<Item = Cursor<'a>>, errors: &mut FieldErrors) {
    let mut taken = HashSet::default();
    for port in containers.flat_map(|container| container.get("ports").items()) {
        let Some(number) = port.get("hostPort").present() else { continue };
        let socket = format!("{}/{}/{}", port.get("protocol").str(), port.get("hostIP").str(), number.int());
        if !taken.insert(socket.clone()) {
            errors.duplicate_value(number, socket);
        }
    }
}

pub(super) fn validate_host_network(spec: &Cursor<'_>, holder: Holder, errors: &mut FieldErrors) {
    if !spec.get("hostNetwork").bool() {
        return;
    }
    for port in spec.get("containers").items().flat_map(|container| container.get("ports").items()) {
        let host_port = port.get("hostPort");
        if host_port.int() != port.get("containerPort").int() && (host_port.exists() || holder == Holder::Pod) {
            errors.invalid(&host_port, "must match `containerPort` when `hostNetwork` is true");
        }
    }
}

/// Warns of ports that get in each other's way, anywhere in the pod.
pub(super) fn warn(spec: &Cursor<'_>, warnings: &mut Vec<String>) {
    /// Each port is compared with no more than this many before it that have the same number.
    const MAX_PEERS: usize = 64;
    let ports = || all_containers(spec).flat_map(|container| container.get("ports").items());
    let mut by_number: HashMap<_, Vec<(_, Path)>> = HashMap::default();
    for port in ports() {
        if warnings.len() >= MAX_WARNINGS {
            return;
        }
        let (protocol, number) = (port.get("protocol").str(), port.get("containerPort").int());
        let binding = (port.get("hostIP").str(), port.get("hostPort").int());
        if let (address, 0) = binding
            && !address.is_empty()
        {
            let (path, name) = (port.path(), port.get("name").str());
            let shown = format!("Name:{name} HostPort:0 ContainerPort:{number} Protocol:{protocol} HostIP:{address}");
            warnings.push(format!("{path}: hostIP set without hostPort: {{{shown}}}"));
        }
        let peers = by_number.entry((protocol, number)).or_default();
        for (other, peer) in peers.iter() {
            if let Some(clash) = clash(binding, *other) {
                warnings.push(format!("{}: {clash} port definition with {peer}", port.path()));
            }
        }
        if peers.len() < MAX_PEERS {
            peers.push((binding, port.into()));
        }
    }

    let mut by_name = HashMap::default();
    for port in ports() {
        let Some(name) = port.get("name").opt_str() else { continue };
        if let Some(first) = by_name.get(name) {
            let effect = format!("services and probes that select ports by name will use {first}");
            warnings.push(format!("{}: duplicate port name {name:?} with {first}, {effect}", port.path()));
        } else {
            by_name.insert(name, port.path().clone());
        }
    }
}

/// How two bindings, each a host address and a host port, of one container port conflict.
fn clash(one: (&str, i64), other: (&str, i64)) -> Option<&'static str> {
    if one == other {
        Some("duplicate")
    } else if one.1 == 0 || other.1 == 0 {
        Some("overlapping")
    } else {
        (one.1 == other.1 && one.0.is_empty() != other.0.is_empty()).then_some("dangerously ambiguous")
    }
}
