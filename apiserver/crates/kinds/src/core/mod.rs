//! The core group, served under `/api/v1`.

pub(crate) mod binding;
pub(crate) mod claim_spec;
mod component_status;
mod config_map;
mod endpoints;
pub(crate) mod event;
mod key_pair;
mod limit_range;
mod namespace;
mod node;
mod node_features;
mod node_scheduling;
mod persistent_volume;
pub(crate) mod persistent_volume_claim;
pub(crate) mod pod;
mod pod_template;
mod replication_controller;
mod resource_quota;
mod secret;
pub(crate) mod service;
mod service_account;
pub(crate) mod volume_spec;

use crate::{Release, Resource};

pub(crate) fn resources(release: Release) -> Vec<Resource> {
    vec![
        binding::resource(),
        component_status::resource(),
        config_map::resource(),
        endpoints::resource(),
        event::resource(),
        limit_range::resource(),
        namespace::resource(),
        node::resource(),
        persistent_volume::resource(),
        persistent_volume_claim::resource(),
        pod::resource(),
        pod_template::resource(),
        replication_controller::resource(),
        resource_quota::resource(),
        secret::resource(),
        service::resource(release),
        service_account::resource(),
    ]
}
