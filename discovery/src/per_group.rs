//! The original discovery documents, one for each group and each version.

use serde_json::{Value, json};

use crate::catalog::{ApiResource, Catalog, Group, without_empty};

impl Catalog {
    /// The `APIVersions` of `/api`.
    pub fn core_versions(&self, server_address: &str) -> Value {
        let versions: Vec<&str> = self.group("").iter().flat_map(|core| &core.versions).map(|v| &*v.name).collect();
        json!({
            "kind": "APIVersions",
            "versions": versions,
            "serverAddressByClientCIDRs": [{"clientCIDR": "0.0.0.0/0", "serverAddress": server_address}],
        })
    }

    /// The `APIGroupList` of `/apis`.
    pub fn group_list(&self) -> Value {
        let groups: Vec<Value> = self.groups().iter().filter(|group| !group.name.is_empty()).map(summary).collect();
        json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups})
    }

    /// The `APIGroup` of `/apis/GROUP`.
    pub fn group_document(&self, name: &str) -> Option<Value> {
        let mut document = summary(self.group(name)?);
        document["kind"] = "APIGroup".into();
        document["apiVersion"] = "v1".into();
        Some(document)
    }

    /// The `APIResourceList` of `/api/VERSION` or `/apis/GROUP/VERSION`.
    pub fn resource_list(&self, group: &str, version: &str) -> Option<Value> {
        let group = self.group(group)?;
        let version = group.versions.iter().find(|candidate| candidate.name == version)?;
        let document = json!({
            "kind": "APIResourceList",
            "apiVersion": if group.name.is_empty() { "" } else { "v1" },
            "groupVersion": group.api_version(version),
            "resources": version.resources.iter().flat_map(rows).collect::<Vec<_>>(),
        });
        Some(without_empty(document, &["apiVersion"]))
    }
}

fn summary(group: &Group) -> Value {
    let versions: Vec<Value> = group
        .versions
        .iter()
        .map(|version| json!({"groupVersion": group.api_version(version), "version": version.name}))
        .collect();
    json!({"name": group.name, "versions": versions, "preferredVersion": versions.first()})
}

/// A resource, then each of its subresources as a row of its own.
fn rows(resource: &ApiResource) -> impl Iterator<Item = Value> {
    let own = json!({
        "name": resource.plural,
        "singularName": resource.singular,
        "namespaced": resource.namespaced,
        "kind": resource.kind,
        "verbs": resource.verbs,
        "shortNames": resource.short_names,
        "categories": resource.categories,
        "storageVersionHash": resource.storage_version_hash,
    });
    let subresources = resource.subresources.iter().map(|subresource| {
        json!({
            "name": format!("{}/{}", resource.plural, subresource.name),
            "singularName": "",
            "namespaced": resource.namespaced,
            "group": subresource.kind.group,
            "version": subresource.kind.version,
            "kind": subresource.kind.kind,
            "verbs": subresource.verbs,
        })
    });
    let optional = ["shortNames", "categories", "storageVersionHash", "group", "version"];
    std::iter::once(own).chain(subresources).map(move |row| without_empty(row, &optional))
}
