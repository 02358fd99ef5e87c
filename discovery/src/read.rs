//! Reads another server's documents, which may be anything.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::catalog::{ApiResource, ApiSubresource, Catalog, GroupVersionKind, Version};

/// What `/api` or `/apis` answers.
pub(crate) enum Root {
    Aggregated(Catalog),
    /// Groups and versions whose resources must be asked for one by one.
    Listed(Vec<(String, String)>),
}

/// Go writes an empty list as `null`.
type List<T> = Option<Vec<T>>;

#[derive(Deserialize)]
#[serde(tag = "kind")]
enum RootDocument {
    #[serde(rename = "APIGroupDiscoveryList")]
    Aggregated { items: List<GroupDocument> },
    #[serde(rename = "APIGroupList")]
    Groups { groups: List<GroupDocument> },
    #[serde(rename = "APIVersions")]
    Core { versions: List<String> },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct GroupDocument {
    name: String,
    metadata: Metadata,
    versions: List<VersionDocument>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
}

#[derive(Deserialize)]
struct VersionDocument {
    version: String,
    freshness: Option<String>,
    resources: List<Entry>,
}

/// A resource or a subresource in aggregated discovery.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    resource: String,
    subresource: String,
    singular_resource: String,
    response_kind: Option<GroupVersionKind>,
    scope: String,
    verbs: List<String>,
    short_names: List<String>,
    categories: List<String>,
    subresources: List<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResourceList {
    kind: Option<String>,
    group_version: Option<String>,
    resources: List<Row>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Row {
    name: String,
    singular_name: String,
    namespaced: bool,
    group: String,
    version: String,
    kind: String,
    verbs: List<String>,
    short_names: List<String>,
    categories: List<String>,
    storage_version_hash: String,
}

/// The error leaves the document's own text out: it ends up in conditions and logs.
fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, &'static str> {
    // serde would also read a struct from an array.
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err("it is not a JSON object");
    }
    serde_json::from_slice(body)
        .map_err(|error| if error.is_data() { "it has the wrong form" } else { "it is not JSON" })
}

fn check_segment(name: &str) -> Result<(), &'static str> {
    let safe = name.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:".contains(c));
    if safe && !["", ".", ".."].contains(&name) { Ok(()) } else { Err("it has a name that cannot be part of a path") }
}

pub(crate) fn root(body: &[u8]) -> Result<Root, &'static str> {
    Ok(match parse(body)? {
        RootDocument::Aggregated { items } => {
            let mut catalog = Catalog::default();
            for group in items.unwrap_or_default() {
                for document in group.versions.unwrap_or_default() {
                    let resources = document.resources.into_iter().flatten().map(resource).collect();
                    let stale = document.freshness.as_deref() == Some("Stale");
                    let version = Version::new(&document.version, resources, stale);
                    catalog.set_version(&group.metadata.name, version);
                }
            }
            Root::Aggregated(catalog)
        }
        RootDocument::Groups { groups } => {
            let versions = groups.into_iter().flatten().flat_map(|GroupDocument { name, versions, .. }| {
                versions.into_iter().flatten().map(move |version| (name.clone(), version.version))
            });
            Root::Listed(versions.collect())
        }
        RootDocument::Core { versions } => {
            Root::Listed(versions.into_iter().flatten().map(|version| (String::new(), version)).collect())
        }
    })
}

pub(crate) fn version_path(group: &str, version: &str) -> Result<String, &'static str> {
    check_segment(version)?;
    if group.is_empty() {
        return Ok(format!("/api/{version}"));
    }
    check_segment(group).map(|()| format!("/apis/{group}/{version}"))
}

fn resource(entry: Entry) -> ApiResource {
    let subresources = entry.subresources.into_iter().flatten().map(|entry| ApiSubresource {
        name: entry.subresource,
        kind: entry.response_kind.unwrap_or_default(),
        verbs: entry.verbs.unwrap_or_default(),
    });
    ApiResource {
        plural: entry.resource,
        singular: entry.singular_resource,
        kind: entry.response_kind.unwrap_or_default().kind,
        namespaced: entry.scope == "Namespaced",
        verbs: entry.verbs.unwrap_or_default(),
        short_names: entry.short_names.unwrap_or_default(),
        categories: entry.categories.unwrap_or_default(),
        storage_version_hash: String::new(),
        subresources: subresources.collect(),
        custom: false,
    }
}

pub(crate) fn resource_list(body: &[u8]) -> Result<Vec<ApiResource>, &'static str> {
    let list: ResourceList = parse(body)?;
    let plausible = list.group_version.is_some() || list.resources.is_some();
    if !list.kind.map_or(plausible, |kind| kind == "APIResourceList") {
        return Err("it is not an APIResourceList");
    }
    let mut resources = std::collections::BTreeMap::<String, ApiResource>::new();
    for row in list.resources.unwrap_or_default() {
        let (plural, subresource) = row.name.split_once('/').unwrap_or((&row.name, ""));
        // A subresource may come before its parent, or have none.
        let resource = resources.entry(plural.to_owned()).or_insert_with(|| ApiResource {
            plural: plural.to_owned(),
            namespaced: row.namespaced,
            ..ApiResource::default()
        });
        let verbs = row.verbs.unwrap_or_default();
        let kind = GroupVersionKind { group: row.group, version: row.version, kind: row.kind };
        if subresource.is_empty() {
            (resource.singular, resource.kind, resource.verbs) = (row.singular_name, kind.kind, verbs);
            (resource.namespaced, resource.storage_version_hash) = (row.namespaced, row.storage_version_hash);
            resource.short_names = row.short_names.unwrap_or_default();
            resource.categories = row.categories.unwrap_or_default();
        } else {
            resource.subresources.push(ApiSubresource { name: subresource.to_owned(), kind, verbs });
        }
    }
    Ok(resources.into_values().collect())
}
