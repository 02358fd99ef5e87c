//! The order of groups and versions in discovery. Clients prefer what comes first.

use std::cmp::Reverse;

use coracle_discovery::{Catalog, Group};
use coracle_kinds::custom::version_rank;
use coracle_runtime::informer::Items;

use super::api_service::ApiService;

/// It has no APIService, and comes first.
pub(super) const OWN_GROUP: &str = "apiregistration.k8s.io";

#[derive(Clone, Copy)]
pub(super) struct Priority {
    pub(super) group: i64,
    pub(super) version: i64,
}

pub(super) const CUSTOM: Priority = Priority { group: 1000, version: 100 };

/// The reference's priority for a built-in group version.
pub(super) fn built_in(group: &str, version: &str) -> Option<Priority> {
    let (group, version) = match group {
        "" => (18000, 1),
        "apps" => (17800, 15),
        "events.k8s.io" => (17750, 15),
        "authentication.k8s.io" => (17700, 15),
        "authorization.k8s.io" => (17600, 15),
        "autoscaling" => (17500, if version == "v2" { 30 } else { 15 }),
        "batch" => (17400, 15),
        "certificates.k8s.io" => (17300, 15),
        "networking.k8s.io" => (17200, 15),
        "policy" => (17100, 15),
        "rbac.authorization.k8s.io" => (17000, 15),
        "storage.k8s.io" => (16800, 15),
        "admissionregistration.k8s.io" | "apiextensions.k8s.io" => (16700, 15),
        "scheduling.k8s.io" => (16600, 15),
        "coordination.k8s.io" => (16500, 15),
        "node.k8s.io" => (16300, 15),
        "discovery.k8s.io" => (16200, 15),
        "resource.k8s.io" => (16200, 21),
        "flowcontrol.apiserver.k8s.io" => (16100, 21),
        _ => return None,
    };
    Some(Priority { group, version })
}

pub(super) fn sort(catalog: &mut Catalog, api_services: &Items<ApiService>) {
    let priority = |group: &str, version: &str| {
        let registered = api_services.get(&format!("{version}.{group}")).map(|service| service.priority);
        registered.or_else(|| built_in(group, version)).unwrap_or(CUSTOM)
    };
    let group_key = |group: &Group| {
        let highest = group.versions.iter().map(|version| priority(&group.name, &version.name).group).max();
        (!group.name.is_empty(), group.name != OWN_GROUP, Reverse(highest), group.name.clone())
    };
    catalog.sort(group_key, |group, version| {
        (Reverse(priority(group, &version.name).version), version_rank(&version.name))
    });
}
