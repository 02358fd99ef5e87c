//! The rules of a Service's spec, checked once its addresses and node ports are filled in.

use std::collections::HashSet;

use coracle_schema::{Cursor, Value};

use super::warnings::{OLD_TOPOLOGY, TOPOLOGY};
use super::{ServiceShape, cluster_ips};
use crate::rules::{labels, names, network};
use crate::{CauseType, FieldErrors};

const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const ONLY_LOAD_BALANCER: &str = "may only be used when `type` is 'LoadBalancer'";
const TRAFFIC_POLICIES: &[&str] = &["Cluster", "Local"];
const MAX_AFFINITY_SECONDS: i64 = 24 * 3600;

pub(super) fn validate(object: &Cursor<'_>, errors: &mut FieldErrors) {
    let (spec, annotations) = (object.get("spec"), object.get("metadata.annotations"));
    let shape = ServiceShape::of(&spec);
    let (mode, hints) = (annotations.key(TOPOLOGY), annotations.key(OLD_TOPOLOGY));
    if mode.exists() && hints.exists() && mode.str() != hints.str() {
        errors.invalid(&mode, format_args!("must match annotations[{OLD_TOPOLOGY}] when both are specified"));
    }

    if shape.cluster_ips && !shape.headless {
        errors.require(&spec.get("ports"));
    }
    if shape.headless && shape.node_ports {
        let rule = format!("may not be set to 'None' for {} services", spec.get("type").str());
        errors.invalid(&spec.get("clusterIPs").index(0), rule);
    }
    if shape.cluster_ips {
        cluster_ips::validate(&spec, None, errors);
    } else {
        validate_external_name(&spec, errors);
    }
    validate_ports(&spec.get("ports"), errors);
    labels::validate(&spec.get("selector"), errors);
    validate_affinity(&spec, errors);
    for address in spec.get("externalIPs").items() {
        if network::validate_legacy_ip(&address, errors) {
            errors.check(&address, network::routable_ip);
        }
    }
    errors.one_of(&spec.get("type"), &["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
    validate_port_numbers(&spec, errors);
    validate_source_ranges(&spec, &annotations.key(SOURCE_RANGES), shape, errors);
    validate_load_balancer(&spec, shape, errors);
    validate_traffic(&spec, shape, errors);
}

pub(super) fn validate_change(spec: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    cluster_ips::validate_change(spec, old, errors);
    let (was, is) = (ServiceShape::of(old), ServiceShape::of(spec));
    let changed = |field| Some(spec.get(field)).filter(|new| !new.same(&old.get(field)));
    if let Some(class) = changed("loadBalancerClass").filter(|_| was.load_balancer && is.load_balancer) {
        errors.invalid_value(&class, class.value().clone(), "may not change once set");
    }
    if let Some(port) = changed("healthCheckNodePort").filter(|_| was.health_check && is.health_check) {
        errors.forbidden(port, "field is immutable");
    }
}

fn validate_external_name(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    for field in ["clusterIPs", "ipFamilies", "ipFamilyPolicy"].map(|field| spec.get(field)) {
        if field.exists() {
            errors.forbidden(field, "may not be set for ExternalName services");
        }
    }
    let name = spec.get("externalName");
    match name.str().strip_suffix('.').unwrap_or(name.str()) {
        "" => errors.required(&name, ""),
        relative => errors.check_text(&name, relative, names::dns_subdomain),
    }
}

fn validate_ports(ports: &Cursor<'_>, errors: &mut FieldErrors) {
    let mut seen = HashSet::new();
    for port in ports.items() {
        let name = port.get("name");
        if !name.is_empty() && !seen.insert(name.str()) {
            errors.duplicate(&name);
        }
        network::validate_named_port(&port, ports.len() > 1, errors);
        network::validate_port_or_name(&port.get("targetPort"), errors);
        network::validate_app_protocol(&port, errors);
    }
}

/// A number may serve each protocol once.
fn validate_port_numbers(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let (mut numbers, mut node_ports) = (HashSet::new(), HashSet::new());
    for port in spec.get("ports").items() {
        let (protocol, number, node_port) = (port.get("protocol").str(), port.get("port").int(), port.get("nodePort"));
        if node_port.int() != 0 && spec.get("type").str() == "ClusterIP" {
            errors.forbidden(&node_port, "may not be used when `type` is 'ClusterIP'");
        }
        if node_port.int() != 0 && !node_ports.insert((protocol, node_port.int())) {
            errors.duplicate(&node_port);
        }
        if !numbers.insert((protocol, number)) {
            let key = format!(r#""Protocol":{},"AppProtocol":null,"Port":{number}"#, Value::from(protocol));
            errors.add(
                CauseType::Duplicate,
                &port,
                None,
                format!(r#"{{"Name":"",{key},"TargetPort":0,"NodePort":0}}"#),
            );
        }
    }
}

fn validate_affinity(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.one_of(&spec.get("sessionAffinity"), &["ClientIP", "None"]);
    let timeout = spec.get("sessionAffinityConfig.clientIP.timeoutSeconds");
    if spec.get("sessionAffinity").str() == "ClientIP" && !(1..=MAX_AFFINITY_SECONDS).contains(&timeout.int()) {
        errors.invalid(&timeout, format_args!("must be greater than 0 and less than {MAX_AFFINITY_SECONDS}"));
    }
}

/// The field takes the place of the annotation. Both allow spaces around a range.
fn validate_source_ranges(spec: &Cursor<'_>, annotation: &Cursor<'_>, shape: ServiceShape, errors: &mut FieldErrors) {
    let field = spec.get("loadBalancerSourceRanges").at("spec.LoadBalancerSourceRanges");
    let source = if field.exists() { &field } else { annotation };
    if source.exists() && !shape.load_balancer {
        errors.forbidden(source, ONLY_LOAD_BALANCER);
    }
    for range in source.items() {
        network::validate_legacy_cidr(&range, range.str().trim(), errors);
    }
    if !source.str().trim().is_empty() {
        source.str().split(',').for_each(|range| network::validate_legacy_cidr(source, range.trim(), errors));
    }
}

fn validate_load_balancer(spec: &Cursor<'_>, shape: ServiceShape, errors: &mut FieldErrors) {
    if !shape.load_balancer {
        for field in ["allocateLoadBalancerNodePorts", "loadBalancerClass"] {
            if let Some(field) = spec.get(field).present() {
                errors.forbidden(field, ONLY_LOAD_BALANCER);
            }
        }
    } else if let Some(class) = spec.get("loadBalancerClass").present() {
        errors.check(&class, names::qualified_name);
    }
}

fn validate_traffic(spec: &Cursor<'_>, shape: ServiceShape, errors: &mut FieldErrors) {
    let (external, health_port) = (spec.get("externalTrafficPolicy"), spec.get("healthCheckNodePort"));
    if shape.exposed {
        errors.one_of(&external, TRAFFIC_POLICIES);
    } else if !external.is_empty() {
        errors.invalid(&external, "may only be set for externally-accessible services");
    }
    match (shape.health_check, health_port.int()) {
        (false, 0) => {}
        (false, _) => errors.invalid(
            &health_port,
            "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'",
        ),
        (true, 0) => errors.required(&health_port, ""),
        (true, _) => network::validate_port(&health_port, errors),
    }
    if let Some(internal) = spec.get("internalTrafficPolicy").present() {
        errors.one_of(&internal, TRAFFIC_POLICIES);
    }
    if let Some(distribution) = spec.get("trafficDistribution").present() {
        errors.one_of(&distribution, &["PreferClose", "PreferSameZone", "PreferSameNode"]);
    }
}
