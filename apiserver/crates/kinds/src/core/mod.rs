//! The core group, served under `/api/v1`.

mod component_status;
mod config_map;
mod endpoints;
pub(crate) mod event;
mod key_pair;
mod namespace;
mod node;
mod node_scheduling;
mod secret;
pub(crate) mod service;
mod service_account;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    let mut resources = Vec::new();
    resources.push(config_map::resource());
    resources.push(component_status::resource());
    resources.push(endpoints::resource());
    resources.push(event::resource());
    resources.push(namespace::resource());
    resources.push(node::resource());
    resources.push(secret::resource());
    resources.push(service_account::resource());
    resources.push(service::resource());
    resources
}
