//! Where each collection lies below the prefix.
//!
//! ```text
//! pods/NAMESPACE/NAME                    a built-in resource, whatever its group
//! services/specs/NAMESPACE/NAME          one of those with a name from Kubernetes' early days
//! example.com/widgets/NAMESPACE/NAME     a custom resource, a definition or an APIService
//! ```

use std::collections::HashMap;
use std::sync::LazyLock;

use coracle_kinds::{Minor, Release, Resource, Verb};
use coracle_registry::collection_name;

/// The bitmap of node ports.
pub(crate) const RANGES: &str = "ranges";
/// The addresses of live API servers.
pub(crate) const MASTER_LEASES: &str = "masterleases";
/// What coracle keeps for itself, and its replicas tell each other. kube-apiserver does not look there.
pub(crate) const OWN: &str = "coracle";

const IRREGULAR: [(&str, &str); 7] = [
    ("apiservices.apiregistration.k8s.io", "apiregistration.k8s.io/apiservices"),
    ("customresourcedefinitions.apiextensions.k8s.io", "apiextensions.k8s.io/customresourcedefinitions"),
    ("endpoints", "services/endpoints"),
    ("ingresses.networking.k8s.io", "ingress"),
    ("nodes", "minions"),
    ("replicationcontrollers", "controllers"),
    ("services", "services/specs"),
];

/// Whether a collection holds the servers' bookkeeping, which is neither translated nor encrypted.
pub(crate) fn is_plain(collection: &str) -> bool {
    [RANGES, MASTER_LEASES, OWN].contains(&collection)
}

struct BuiltIn {
    /// By collection: every version that is served, the stored one first.
    versions: HashMap<String, Vec<Resource>>,
    /// By their directory.
    collections: HashMap<String, String>,
}

static BUILT_IN: LazyLock<BuiltIn> = LazyLock::new(|| {
    // The registry adds the defaults that depend on the release.
    let mut resources = coracle_kinds::built_in(Release::bare(Minor::OLDEST));
    resources.retain(|resource| resource.verbs.contains(&Verb::Watch));
    resources.sort_by_key(|resource| resource.conversion.is_some());
    let mut versions = HashMap::<String, Vec<Resource>>::new();
    resources.into_iter().for_each(|resource| versions.entry(collection_name(&resource)).or_default().push(resource));
    let names = versions.keys().map(String::as_str).chain([RANGES, MASTER_LEASES, OWN]);
    let collections = names.map(|name| (built_in_directory(name).to_owned(), name.to_owned())).collect();
    BuiltIn { versions, collections }
});

fn built_in_directory(collection: &str) -> &str {
    let irregular = IRREGULAR.iter().find(|(name, _)| *name == collection).map(|(_, directory)| *directory);
    irregular.or(collection.split('.').next()).unwrap_or_default()
}

/// Empty for a custom resource.
pub(crate) fn versions(collection: &str) -> &'static [Resource] {
    BUILT_IN.versions.get(collection).map_or(&[], |versions| versions)
}

pub(crate) fn directory(collection: &str) -> String {
    match collection.split_once('.') {
        Some((plural, group)) if versions(collection).is_empty() => format!("{group}/{plural}/"),
        _ => format!("{}/", built_in_directory(collection)),
    }
}

/// The collection and the key at a path.
pub(crate) fn locate(path: &str) -> Option<(String, &str)> {
    let (first, rest) = path.split_once('/')?;
    if let Some(collection) = BUILT_IN.collections.get(first) {
        return Some((collection.clone(), rest));
    }
    let (second, key) = rest.split_once('/')?;
    if let Some(collection) = BUILT_IN.collections.get(&path[..first.len() + 1 + second.len()]) {
        return Some((collection.clone(), key));
    }
    let custom = format!("{second}.{first}");
    (first.contains('.') && !second.contains('.') && versions(&custom).is_empty()).then_some((custom, key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_leads_back_to_its_collection() {
        let names = BUILT_IN.versions.keys().map(String::as_str).chain([RANGES, "gateways.gateway.networking.k8s.io"]);
        for name in names {
            assert_eq!(locate(&format!("{}a/b", directory(name))), Some((name.to_owned(), "a/b")));
        }
        for stranger in ["health", "nodes/a", "services/other/a", "networking.k8s.io/ingresses/a", "b/pods/a"] {
            assert_eq!(locate(stranger), None, "{stranger}");
        }
    }
}
