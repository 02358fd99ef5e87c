//! OpenAPI documents for a set of resources, in the shape that Kubernetes publishes and kubectl reads.
//!
//! A document is written one resource at a time, and nothing is kept: callers cache the bytes.

mod custom;
mod descriptions;
mod document;
mod gnostic;
mod output;
mod parameters;
mod routes;
mod schemas;

pub use self::custom::SELECTABLE_FIELDS;
pub use self::descriptions::description;
pub use self::document::{Dialect, write};
pub use self::gnostic::v2_protobuf;
pub use self::output::{Output, PLACES};
use crate::Type;

/// A served resource. Verbs are those of discovery, such as `get` and `deletecollection`.
#[derive(Debug, Clone)]
pub struct Resource {
    group: String,
    version: String,
    plural: String,
    kind: String,
    namespaced: bool,
    verbs: Vec<String>,
    subresources: Vec<Subresource>,
    returns_deleted: bool,
    /// The types of a custom resource and of its list.
    custom: Option<[Type; 2]>,
}

/// A path below an object, such as `status`, with the kind that it takes and gives.
#[derive(Debug, Clone)]
pub struct Subresource {
    name: String,
    api_version: String,
    kind: String,
    verbs: Vec<String>,
}

impl Resource {
    pub fn new(
        group: &str,
        version: &str,
        plural: &str,
        kind: &str,
        namespaced: bool,
        verbs: &[&str],
        subresources: Vec<Subresource>,
    ) -> Self {
        let (group, version, plural, kind) = (group.into(), version.into(), plural.into(), kind.into());
        Resource {
            group,
            version,
            plural,
            kind,
            namespaced,
            verbs: owned(verbs),
            subresources,
            returns_deleted: false,
            custom: None,
        }
    }

    /// Says whether a deletion answers with the object instead of a `Status`.
    #[must_use]
    pub fn returns_deleted(self, returns_deleted: bool) -> Self {
        Resource { returns_deleted, ..self }
    }

    fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }
}

impl Subresource {
    pub fn new(name: &str, api_version: &str, kind: &str, verbs: &[&str]) -> Self {
        Subresource { name: name.into(), api_version: api_version.into(), kind: kind.into(), verbs: owned(verbs) }
    }
}

fn owned(verbs: &[&str]) -> Vec<String> {
    verbs.iter().map(|verb| (*verb).to_owned()).collect()
}
