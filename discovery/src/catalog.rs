//! The groups, versions and resources that a server offers.

/// Groups, and the versions in each, keep the order in which they were added: clients prefer the first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Catalog {
    groups: Vec<Group>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group {
    /// Empty for the core group.
    pub name: String,
    pub versions: Vec<Version>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Version {
    pub name: String,
    /// Sorted by name.
    pub resources: Vec<ApiResource>,
    /// Whether its server fails to answer. The resources are then the last that were known.
    pub stale: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ApiResource {
    pub plural: String,
    pub singular: String,
    pub kind: String,
    pub namespaced: bool,
    pub verbs: Vec<String>,
    pub short_names: Vec<String>,
    pub categories: Vec<String>,
    /// Changes when the version in which objects are stored does. Empty if they are not stored.
    pub storage_version_hash: String,
    pub subresources: Vec<ApiSubresource>,
    /// Whether to publish it as Kubernetes does a custom resource: its kind with the group and version, and its
    /// subresources in the order given. No document says this, so it is never set in what is read.
    pub custom: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ApiSubresource {
    pub name: String,
    /// Its group and version are empty where they are the parent's.
    pub kind: GroupVersionKind,
    pub verbs: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct GroupVersionKind {
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl Catalog {
    /// Adds a resource, replacing any of the same name in that version.
    pub fn add(&mut self, group: &str, version: &str, mut resource: ApiResource) {
        let group = find_or_add(&mut self.groups, group, |group| &mut group.name);
        let resources = &mut find_or_add(&mut group.versions, version, |version| &mut version.name).resources;
        if !resource.custom {
            resource.subresources.sort_by(|a, b| a.name.cmp(&b.name));
        }
        match resources.binary_search_by(|other| other.plural.cmp(&resource.plural)) {
            Ok(index) => resources[index] = resource,
            Err(index) => resources.insert(index, resource),
        }
    }

    /// Adds a version, or replaces the one of that name where it stands.
    pub fn set_version(&mut self, group: &str, version: Version) {
        let group = find_or_add(&mut self.groups, group, |group| &mut group.name);
        let place = find_or_add(&mut group.versions, &version.name, |version| &mut version.name);
        *place = version;
    }

    /// Orders the groups, and the versions in each, by ascending keys.
    pub fn sort<G: Ord, V: Ord>(&mut self, group_key: impl Fn(&Group) -> G, version_key: impl Fn(&str, &Version) -> V) {
        self.groups.sort_by_cached_key(group_key);
        for Group { name, versions } in &mut self.groups {
            versions.sort_by_cached_key(|version| version_key(name, version));
        }
    }

    pub fn version(&self, group: &str, version: &str) -> Option<&Version> {
        self.group(group)?.versions.iter().find(|candidate| candidate.name == version)
    }

    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        self.groups.iter().find(|group| group.name == name)
    }
}

impl Version {
    pub fn new(name: &str, mut resources: Vec<ApiResource>, stale: bool) -> Self {
        resources.sort_by(|a, b| a.plural.cmp(&b.plural));
        Version { name: name.to_owned(), resources, stale }
    }
}

impl Group {
    /// `v1` in the core group, `apps/v1` elsewhere.
    pub fn api_version(&self, version: &Version) -> String {
        if self.name.is_empty() { version.name.clone() } else { format!("{}/{}", self.name, version.name) }
    }
}

fn find_or_add<'a, T: Default>(items: &'a mut Vec<T>, name: &str, name_of: fn(&mut T) -> &mut String) -> &'a mut T {
    let index = items.iter_mut().position(|item| name_of(item) == name).unwrap_or(items.len());
    if index == items.len() {
        items.push(T::default());
        name.clone_into(name_of(&mut items[index]));
    }
    &mut items[index]
}

/// Drops the members that Kubernetes leaves out when they are empty.
pub(crate) fn without_empty(mut object: serde_json::Value, names: &[&str]) -> serde_json::Value {
    if let Some(members) = object.as_object_mut() {
        let is_empty = |value: &serde_json::Value| value == "" || value.as_array().is_some_and(Vec::is_empty);
        members.retain(|name, value| !(names.contains(&name.as_str()) && is_empty(value)));
    }
    object
}
