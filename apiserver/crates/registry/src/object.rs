//! An object on its way out: stored bytes and a revision, parsed only if someone needs more than the bytes.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use coracle_kinds::Resource;
use coracle_schema::{Value, json};
use coracle_storage::{Entry, Revision, Slot};
use memchr::memmem;

use super::record;
use crate::ApiError;

static MANAGED_FIELDS: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new(br#","managedFields":["#));
static UID: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new(br#","uid":""#));

/// What is made from a revision once, for all its readers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Derivation {
    Json,
    Protobuf,
    MetadataJson,
    MetadataProtobuf,
    /// The cells of its row in a Table.
    Cells,
    /// The record of a custom object, as the present schema has it.
    Record,
}

#[derive(Clone)]
pub enum Object {
    Stored(Arc<Entry>),
    /// A dry run's result, a computed object, or the last state of a deleted one.
    Loose {
        record: Bytes,
        revision: Option<Revision>,
    },
}

impl Object {
    /// Wraps a value of the stored version that is not in the store, and so may have any size.
    pub fn loose(resource: &Resource, value: Value) -> Object {
        let revision = super::meta(&value, "resourceVersion").parse().ok();
        Object::Loose { record: record::assemble(&resource.stored_ty, &resource.stored_api_version, value), revision }
    }

    /// The last state of an object, under the revision that removed it.
    pub fn removed(entry: &Entry, revision: Revision) -> Object {
        Object::Loose { record: entry.value().clone(), revision: Some(revision) }
    }

    pub fn revision(&self) -> Option<Revision> {
        match self {
            Object::Stored(entry) => Some(entry.revision()),
            Object::Loose { revision, .. } => *revision,
        }
    }

    /// What its record takes.
    pub fn bytes(&self) -> usize {
        match self {
            Object::Stored(entry) => entry.value_len(),
            Object::Loose { record, .. } => record.len(),
        }
    }

    pub(super) fn record(&self) -> &[u8] {
        match self {
            Object::Stored(entry) => entry.value(),
            Object::Loose { record, .. } => record,
        }
    }

    pub(super) fn body(&self) -> Result<&[u8], ApiError> {
        record::body(self.record()).map_err(ApiError::internal)
    }

    /// The version in which the object was written.
    pub(super) fn api_version(&self) -> Result<&str, ApiError> {
        record::api_version(self.record()).map_err(ApiError::internal)
    }

    /// The whole object in the stored version.
    pub fn stored_value(&self, resource: &Resource) -> Result<Value, ApiError> {
        let mut value = json::read_stored(self.body()?, &resource.stored_ty).map_err(ApiError::internal)?;
        value.set_type(&resource.stored_api_version, &resource.kind);
        if let Some(revision) = self.revision() {
            value["metadata"]["resourceVersion"] = itoa::Buffer::new().format(revision.get()).into();
        }
        Ok(value)
    }

    /// Reads some of the metadata, which every version shares, without building the rest of the object. It may lack
    /// `managedFields`.
    pub fn metadata<T: serde::de::DeserializeOwned>(&self) -> Result<T, ApiError> {
        #[derive(serde::Deserialize)]
        struct Head<T> {
            metadata: T,
        }
        // Metadata comes first and ends with its managers, so most of the text need not be looked at.
        let Some(metadata) = json::first_member(self.body()?, "metadata") else {
            return Ok(self.read::<Head<T>>()?.metadata);
        };
        let without_managers = MANAGED_FIELDS.find(metadata).map(|end| [&metadata[..end], b"}"].concat());
        serde_json::from_slice(without_managers.as_deref().unwrap_or(metadata)).map_err(ApiError::internal)
    }

    /// Reads some fields of the stored version, without building the rest of the object.
    pub fn read<T: serde::de::DeserializeOwned>(&self) -> Result<T, ApiError> {
        // Writes bound the depth, and allow more than serde_json does by default.
        let mut reader = serde_json::Deserializer::from_slice(self.body()?);
        reader.disable_recursion_limit();
        T::deserialize(&mut reader).map_err(ApiError::internal)
    }

    /// Whether a name is anywhere in the stored JSON. An object that lacks it need not be parsed in search of it.
    pub fn mentions(&self, name: &str) -> Result<bool, ApiError> {
        Ok(memmem::find(self.body()?, name.as_bytes()).is_some())
    }

    /// Writes the object's JSON from its first member on.
    pub fn write_members(&self, out: &mut Vec<u8>) -> Result<(), ApiError> {
        if !self.record().ends_with(b"\n") {
            return self.write_stored_members(out);
        }
        let mut stored = Vec::new();
        self.write_stored_members(&mut stored).map(|()| json::compact(out, &stored))
    }

    /// Writes the stored JSON from its first member on, with `resourceVersion` in its place after `uid`. Embedded
    /// documents are as they came.
    pub fn write_stored_members(&self, out: &mut Vec<u8>) -> Result<(), ApiError> {
        self.write_with_revision(&self.body()?[1..], out)
    }

    /// The stored JSON with no member but `metadata`, if that can be cut out of the text.
    pub fn stored_metadata(&self) -> Result<Option<Vec<u8>>, ApiError> {
        let Some(metadata) = json::first_member(self.body()?, "metadata") else { return Ok(None) };
        let mut out = Vec::with_capacity(metadata.len() + 64);
        out.extend_from_slice(br#"{"metadata":"#);
        self.write_with_revision(metadata, &mut out)?;
        out.push(b'}');
        Ok(Some(out))
    }

    fn write_with_revision(&self, members: &[u8], out: &mut Vec<u8>) -> Result<(), ApiError> {
        let Some(revision) = self.revision() else {
            out.extend_from_slice(members);
            return Ok(());
        };
        // Only strings come before the uid, and in a string every quote is escaped, so nothing else can match.
        let start = UID.find(members).map(|at| at + UID.needle().len());
        let end = start.and_then(|start| Some(start + members[start..].iter().position(|&byte| byte == b'"')? + 1));
        let (head, tail) = members.split_at(end.ok_or_else(|| ApiError::internal("the stored object has no uid"))?);
        out.extend_from_slice(head);
        for part in [r#","resourceVersion":""#, itoa::Buffer::new().format(revision.get()), "\""] {
            out.extend_from_slice(part.as_bytes());
        }
        out.extend_from_slice(tail);
        Ok(())
    }

    /// The length of what [`Self::encoded`] has kept.
    pub fn encoded_len(&self, slot: Slot) -> Option<usize> {
        match self {
            Object::Stored(entry) => entry.remembered_len(slot),
            Object::Loose { .. } => None,
        }
    }

    /// Another encoding of the object, made once for all readers of a stored one.
    pub fn encoded(&self, slot: Slot, encode: impl FnOnce() -> Result<Vec<u8>, ApiError>) -> Result<Bytes, ApiError> {
        let encode = || encode().map(Bytes::from);
        match self {
            Object::Stored(entry) => entry.encoded(slot, encode),
            Object::Loose { .. } => encode(),
        }
    }
}
