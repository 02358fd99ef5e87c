//! The core group, served under `/api/v1`.

pub(crate) mod claim_spec;
mod binding;
mod component_status;
mod config_map;
mod endpoints;
pub(crate) mod event;
mod key_pair;
mod limit_range;
mod namespace;
mod node;
mod node_scheduling;
mod persistent_volume;
pub(crate) mod persistent_volume_claim;
mod replication_controller;
mod resource_quota;
mod pod;
mod pod_template;
mod secret;
pub(crate) mod service;
mod service_account;
pub(crate) mod volume_spec;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    let mut resources = Vec::new();
    resources.push(config_map::resource());
    resources.push(component_status::resource());
    resources.push(endpoints::resource());
    resources.push(event::resource());
    resources.push(namespace::resource());
    resources.push(node::resource());
    resources.push(binding::resource());
    resources.push(pod::resource());
    resources.push(pod_template::resource());
    resources.push(secret::resource());
    resources.push(service_account::resource());
    resources.push(service::resource());
    resources.push(limit_range::resource());
    resources.push(persistent_volume::resource());
    resources.push(persistent_volume_claim::resource());
    resources.push(replication_controller::resource());
    resources.push(resource_quota::resource());
    resources
}
