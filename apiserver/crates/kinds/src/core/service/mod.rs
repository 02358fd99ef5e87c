//! Service: a stable name and address for a set of pods.
//!
//! Addresses and node ports are handed out by the server, between preparation and validation.

mod carry_over;
mod cluster_ips;
mod families;
mod shape;
mod status;
mod table;
mod validation;
mod warnings;

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

pub use self::families::{IpFamily, settle_ip_families};
pub use self::shape::ServiceShape;
use crate::columns::Column;
use crate::rules::{load_balancer, names};
use crate::{Context, Feature, FieldErrors, Release, Resource, Strategy, Subresource};

const DEFAULT_AFFINITY_SECONDS: i64 = 3 * 3600;

pub(super) fn resource(release: Release) -> Resource {
    Resource {
        name_rule: match release.has(Feature::RelaxedServiceNameValidation) {
            true => names::label_name,
            false => |name, prefix| names::as_name(name, prefix, names::dns_1035_label),
        },
        names_on_update: false,
        create_on_update: true,
        returns_deleted: true,
        ..Resource::namespaced("v1", "Service", "services", Service)
            .short_names(&["svc"])
            .categories(&["all"])
            .with(Subresource::proxy("ServiceProxyOptions"))
            .status(status::Status)
    }
}

struct Service;

impl Strategy for Service {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        let mut spec = object.edit("spec");
        spec.default("type", "ClusterIP");
        spec.default("sessionAffinity", "None");
        match spec.get("sessionAffinity").str() {
            "None" => drop(spec.remove("sessionAffinityConfig")),
            "ClientIP" => spec.default("sessionAffinityConfig.clientIP.timeoutSeconds", DEFAULT_AFFINITY_SECONDS),
            _ => {}
        }
        spec.each("ports", |port| {
            port.default("protocol", "TCP");
            let (number, target) = (port.get("port").int(), port.get("targetPort"));
            if target.is_empty() || target.opt_int() == Some(0) {
                port.set("targetPort", number);
            }
        });
        let shape = ServiceShape::of(&spec.view());
        if shape.exposed {
            spec.default("externalTrafficPolicy", "Cluster");
        }
        if shape.node_ports || spec.get("type").str() == "ClusterIP" {
            spec.default("internalTrafficPolicy", "Cluster");
        }
        if shape.load_balancer {
            spec.default("allocateLoadBalancerNodePorts", true);
            object.each(load_balancer::INGRESS, |point| {
                if !point.get("ip").is_empty() {
                    point.default("ipMode", "VIP");
                }
            });
        }
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        object.remove("status");
        if object.get("spec.clusterIPs").is_empty() {
            carry_over::list_cluster_ip(&mut object.edit("spec"));
        }
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("status", old);
        carry_over::apply(&mut object.edit("spec"), &old.get("spec"));
        if !ServiceShape::of(&object.get("spec")).load_balancer {
            object.remove("status.loadBalancer");
        }
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        validation::validate(object, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validation::validate_change(&object.get("spec"), &old.get("spec"), errors);
        validation::validate(object, errors);
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        warnings::of(object)
    }

    fn canonicalize(&self, object: &mut Editor<'_>) {
        if !ServiceShape::of(&object.get("spec")).cluster_ips {
            object.remove("spec.internalTrafficPolicy");
        }
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn selectable_fields(&self) -> &[&str] {
        &["spec.clusterIP", "spec.type"]
    }

    fn columns(&self) -> &[Column] {
        table::COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        table::cells(object, now)
    }
}
