//! How admission reads the request, and the other objects that it depends on.

use std::fmt::Display;
use std::sync::Arc;

use coracle_schema::{Cursor, Editor, Value};
use coracle_storage::{At, Entry, Selection};

use crate::{ApiError, Endpoint, Object, Operation, Request, Subject, meta};

/// A built-in resource: its `apiVersion` and its plural.
pub type Source = (&'static str, &'static str);

impl<'a> Request<'a> {
    /// The collection and the subresource: `("pods", "status")`, `("deployments.apps", "")`.
    pub fn target(&self) -> (&'a str, &'a str) {
        (self.endpoint.collection_name(), &self.call.subresource)
    }

    pub fn creates(&self, collection: &str) -> bool {
        self.operation == Operation::Create && self.target() == (collection, "")
    }

    /// Whether the request is a create or an update, so that it has an object.
    pub fn writes(&self) -> bool {
        matches!(self.operation, Operation::Create | Operation::Update)
    }

    /// For an object of the resource's own kind. The cursor keeps no paths.
    pub fn read<'v>(&self, object: &'v Value) -> Cursor<'v>
    where
        'a: 'v,
    {
        Cursor::unnamed(object, &self.endpoint.resource().ty)
    }

    /// [`Self::read`] for a plugin that names fields in its refusal.
    pub fn read_with_paths<'v>(&self, object: &'v Value) -> Cursor<'v>
    where
        'a: 'v,
    {
        Cursor::new(object, &self.endpoint.resource().ty)
    }

    pub fn editor<'v>(&self, object: &'v mut Value) -> Editor<'v>
    where
        'a: 'v,
    {
        Editor::new(object, &self.endpoint.resource().ty)
    }

    /// Null for a create.
    pub fn before(&self) -> &'a Value {
        self.old.unwrap_or(&Value::Null)
    }

    pub fn source(&self, (api_version, plural): Source) -> Result<Endpoint, ApiError> {
        self.endpoint.registry().endpoint(api_version, plural)
    }

    /// An object in the request's namespace, or a cluster-wide one.
    pub async fn find(&self, source: Source, name: &str) -> Result<Option<Value>, ApiError> {
        self.source(source)?.find(&self.call.namespace, name).await
    }

    /// The records in the request's namespace, or all of a cluster-wide resource, in the order of their names.
    pub async fn entries(&self, endpoint: &Endpoint) -> Result<Vec<Arc<Entry>>, ApiError> {
        let selection = if endpoint.resource().namespaced {
            Selection::prefix(format!("{}/", self.call.namespace))
        } else {
            Selection::all()
        };
        Ok(endpoint.stored().list(&selection, At::Present, None).await?.entries)
    }

    /// The same, parsed.
    pub async fn all(&self, source: Source) -> Result<Vec<Value>, ApiError> {
        let endpoint = self.source(source)?;
        self.entries(&endpoint).await?.into_iter().map(|entry| endpoint.value(&Object::Stored(entry))).collect()
    }

    /// The request's namespace. Its labels and phase can be read without parsing it.
    pub async fn namespace_entry(&self) -> Result<Arc<Entry>, ApiError> {
        let name = &self.call.namespace;
        let entry = self.source(("v1", "namespaces"))?.stored().get(name, None).await?;
        entry.ok_or_else(|| ApiError::not_found(Subject { group: "", kind: "namespaces", name }))
    }

    /// An object that has no name yet goes by the prefix of its name.
    pub fn forbid(&self, object: &Value, why: impl Display) -> ApiError {
        let name = [self.name, meta(object, "generateName")].into_iter().find(|name| !name.is_empty());
        ApiError::forbidden(self.endpoint.subject(name.unwrap_or("Unknown")), why)
    }
}
