//! `rbac.authorization.k8s.io`: roles and their bindings.

mod binding;
mod role;

use crate::Resource;
use crate::rules::names;

const GROUP: &str = "rbac.authorization.k8s.io";
const API_VERSION: &str = "rbac.authorization.k8s.io/v1";

pub(crate) fn resources() -> Vec<Resource> {
    use {binding::Binding, role::Role};
    [
        Resource::cluster(API_VERSION, "ClusterRoleBinding", "clusterrolebindings", Binding { namespaced: false }),
        Resource::cluster(API_VERSION, "ClusterRole", "clusterroles", Role { namespaced: false }),
        Resource::namespaced(API_VERSION, "RoleBinding", "rolebindings", Binding { namespaced: true }),
        Resource::namespaced(API_VERSION, "Role", "roles", Role { namespaced: true }),
    ]
    // Names such as `system:node` are common.
    .map(|resource| Resource { name_rule, create_on_update: true, ..resource })
    .into()
}

/// A `generateName` is held to the rule of a whole name.
fn name_rule(name: &str, _prefix: bool) -> Vec<String> {
    names::path_segment_name(name, false)
}
