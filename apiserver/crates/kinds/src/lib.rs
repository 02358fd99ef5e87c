//! What is special about each built-in kind: defaults, validation, columns and selectable fields.
//!
//! A kind's file holds a [`Strategy`] and the [`Resource`] that describes how it is served. Nothing here does I/O.

pub mod amounts;
pub mod columns;
pub mod custom;
mod errors;
mod gate;
mod lifecycle;
mod namespace_gate;
pub mod pem;
pub mod quota;
mod ratchet;
mod release;
mod resource;
pub mod rules;
pub mod selector;
mod strategy;
mod verb;

mod admission_registration;
mod api_extensions;
mod api_registration;
mod apps;
mod authentication;
mod authorization;
mod autoscaling;
mod batch;
mod certificates;
mod coordination;
mod core;
mod discovery;
mod dynamic_resources;
mod events;
mod flow_control;
mod networking;
mod node;
mod pod_spec;
mod policy;
mod rbac;
mod scheduling;
mod storage;
mod storage_migration;
mod workload;

pub use crate::core::binding::validate_bound_annotations;
pub use crate::core::pod::qos::class as qos_class;
pub use crate::core::service::{IpFamily, ServiceShape, settle_ip_families};
pub use admission_registration::policy_warnings;
pub use batch::{Indexes, Schedule};
pub use certificates::requested_user;
pub use errors::{CauseType, FieldError, FieldErrors};
pub use flow_control::defaults as flow_defaults;
pub use lifecycle::Rejection;
pub use namespace_gate::NamespaceGate;
pub use pod_spec::resources::container_totals;
pub use release::{BadGates, Feature, Minor, Release, UnknownMinor};
pub use resource::{Propagation, Resource, Subresource, SubresourceHandler};
pub use rules::resources::is_extended as is_extended_resource;
pub use rules::storage::storage_class;
pub use strategy::{Context, Conversion, Strategy, User};
pub use verb::Verb;

/// Every built-in resource, whether or not the release serves it. Groups and their versions come in the order in which
/// discovery lists them.
pub fn built_in(release: Release) -> Vec<Resource> {
    let groups = [
        core::resources(release),
        api_registration::resources(),
        apps::resources(release),
        events::resources(),
        authentication::resources(),
        authorization::resources(),
        autoscaling::resources(),
        batch::resources(),
        certificates::resources(),
        networking::resources(release),
        policy::resources(),
        rbac::resources(),
        storage::resources(release),
        admission_registration::resources(release),
        api_extensions::resources(),
        scheduling::resources(),
        coordination::resources(),
        node::resources(),
        discovery::resources(),
        dynamic_resources::resources(release),
        flow_control::resources(),
        storage_migration::resources(),
    ];
    let in_release = |resource: Resource| Resource {
        release,
        served: resource.gate.is_none_or(|gate| release.has(gate)),
        ..resource
    };
    groups.into_iter().flatten().map(in_release).collect()
}
