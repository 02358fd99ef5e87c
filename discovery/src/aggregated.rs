//! Aggregated discovery (`apidiscovery.k8s.io/v2`): everything in one document for `/api` and one for `/apis`.

use serde_json::{Value, json};

use crate::catalog::{ApiResource, Catalog, Group, GroupVersionKind, without_empty};

impl Catalog {
    /// The `APIGroupDiscoveryList` of the core group, or of all the others.
    pub fn aggregated(&self, core: bool) -> Value {
        let items: Vec<Value> = self.groups().iter().filter(|group| group.name.is_empty() == core).map(group).collect();
        json!({"kind": "APIGroupDiscoveryList", "apiVersion": "apidiscovery.k8s.io/v2", "metadata": {}, "items": items})
    }
}

fn group(group: &Group) -> Value {
    let versions = group.versions.iter().map(|version| {
        let resources: Vec<Value> =
            version.resources.iter().map(|one| resource(one, &group.name, &version.name)).collect();
        let freshness = if version.stale { "Stale" } else { "Current" };
        without_empty(json!({"version": version.name, "resources": resources, "freshness": freshness}), &["resources"])
    });
    let metadata = without_empty(json!({"name": group.name}), &["name"]);
    json!({"metadata": metadata, "versions": versions.collect::<Vec<_>>()})
}

fn resource(resource: &ApiResource, group: &str, version: &str) -> Value {
    let qualified = |kind: GroupVersionKind| match resource.custom && kind.version.is_empty() {
        true => GroupVersionKind { group: group.to_owned(), version: version.to_owned(), ..kind },
        false => kind,
    };
    let subresources = resource
        .subresources
        .iter()
        .map(|subresource| json!({"subresource": subresource.name, "responseKind": qualified(subresource.kind.clone()), "verbs": subresource.verbs}));
    let document = json!({
        "resource": resource.plural,
        "responseKind": qualified(GroupVersionKind { kind: resource.kind.clone(), ..GroupVersionKind::default() }),
        "scope": if resource.namespaced { "Namespaced" } else { "Cluster" },
        "singularResource": resource.singular,
        "verbs": resource.verbs,
        "shortNames": resource.short_names,
        "categories": resource.categories,
        "subresources": subresources.collect::<Vec<_>>(),
    });
    without_empty(document, &["shortNames", "categories", "subresources"])
}
