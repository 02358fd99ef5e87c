//! The bytes in which an object is stored.
//!
//! ```text
//! 0x01  apiVersion 0x00  encryption provider 0x00  key name 0x00  JSON
//! ```
//!
//! The first byte is the record's format. The provider and key name are empty for a body in the clear. The JSON is
//! canonical, so equal objects have equal bytes, and lacks `apiVersion`, `kind` and `metadata.resourceVersion`.

use std::sync::Arc;

use bytes::Bytes;
use coracle_kinds::Resource;
use coracle_schema::{Cursor, json};
use coracle_storage::{Attributes, Describe};
use serde_json::Value;

use crate::status::ApiError;

const FORMAT: u8 = 1;
/// An object that could not be sent back in one request must not be built up by patches.
const MAX_BYTES: usize = crate::http::MAX_BODY_BYTES;

#[derive(Debug, thiserror::Error)]
#[error("the stored record is damaged, encrypted or from a later release")]
pub(super) struct Unreadable;

/// Encodes an object of the stored version.
pub(super) fn encode(resource: &Resource, mut object: Value) -> Result<Bytes, ApiError> {
    if let Some(members) = object.as_object_mut() {
        members.remove("apiVersion");
        members.remove("kind");
    }
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.remove("resourceVersion");
    }
    let body = json::encode(&object, &resource.stored_ty);
    if body.len() > MAX_BYTES {
        return Err(ApiError::too_large(format_args!("the object has {} bytes, limit is {MAX_BYTES}", body.len())));
    }
    Ok([&[FORMAT], resource.stored_api_version.as_bytes(), &[0, 0, 0], &body].concat().into())
}

/// The JSON in a record.
pub(super) fn body(record: &[u8]) -> Result<&[u8], Unreadable> {
    let mut parts = record.strip_prefix(&[FORMAT]).ok_or(Unreadable)?.splitn(4, |&byte| byte == 0).skip(1);
    match (parts.next(), parts.next(), parts.next()) {
        (Some([]), Some([]), Some(body @ [b'{', ..])) => Ok(body),
        _ => Err(Unreadable),
    }
}

/// Derives the labels and selectable fields that the store keeps beside a record.
pub(super) struct Describer(pub(super) Arc<Resource>);

impl Describe for Describer {
    fn describe(&self, _key: &str, record: &[u8]) -> Result<Attributes, Box<dyn std::error::Error + Send + Sync>> {
        let Resource { strategy, stored_ty, .. } = &*self.0;
        let value = json::read(body(record)?)?;
        let object = Cursor::new(&value, stored_ty);
        let labels =
            object.get("metadata.labels").entries().map(|(key, value)| (key.to_owned(), value.str().to_owned()));
        let fields =
            strategy.selectable_fields().iter().map(|&field| (field.to_owned(), strategy.field_value(&object, field)));
        Ok(Attributes::new(labels, fields))
    }
}
