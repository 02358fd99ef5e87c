//! The last step of a write, and what becomes of an object that is too large for it.

use std::sync::Arc;

use coracle_schema::{Value, protobuf};
use coracle_storage::{Entry, Error as StorageError, Put, Revision};

use super::{Call, Endpoint, describer, meta, record};
use crate::ApiError;

/// The most that a request may carry.
pub const MAX_BODY_BYTES: usize = 3 << 20;
/// An object that could not be sent back in one request must not be built up by patches.
const MAX_BYTES: usize = MAX_BODY_BYTES;
/// What etcd takes by default, and so what kube-apiserver stores.
const MAX_PROTOBUF_BYTES: usize = 3 << 19;
/// Room for the marks of a deletion, and for what finalizers have to record before the largest object can go.
const DELETION_BYTES: usize = 64 << 10;

/// What decides when an object goes. An update that leaves these alone is a minor one.
pub const LIFECYCLE_FIELDS: [&str; 4] = ["uid", "ownerReferences", "finalizers", "deletionTimestamp"];

/// The most that a record's JSON may have.
#[derive(Clone, Copy)]
pub(super) struct Limit(usize);

impl Limit {
    pub(super) const NEW: Limit = Limit(MAX_BYTES);

    /// A write that adds nothing is never too large, whatever has stored the object.
    pub(super) fn replacing(entry: &Entry, object: &Value) -> Limit {
        let is_being_deleted = !meta(object, "deletionTimestamp").is_empty();
        Limit(stored_bytes(entry).max(MAX_BYTES + if is_being_deleted { DELETION_BYTES } else { 0 }))
    }

    /// No object is too large to be marked as deleted.
    pub(super) fn marking(entry: &Entry) -> Limit {
        Limit(stored_bytes(entry).max(MAX_BYTES) + DELETION_BYTES)
    }
}

fn stored_bytes(entry: &Entry) -> usize {
    record::body(entry.value()).map_or(0, <[u8]>::len)
}

pub(super) fn is_too_large<T>(outcome: &Result<T, StorageError>) -> bool {
    matches!(outcome, Err(StorageError::Oversized { .. } | StorageError::OversizedForEtcd { .. }))
}

impl Endpoint {
    /// The record of a checked object, with all that the store would otherwise have to read out of it.
    pub(super) async fn prepare_put(&self, object: Value, old: Option<&Value>) -> Result<Put, ApiError> {
        let resource = self.resource();
        let keeps =
            |old: &Value| LIFECYCLE_FIELDS.iter().all(|&field| old["metadata"][field] == object["metadata"][field]);
        Ok(Put {
            ttl: self.served.ttl,
            // A conversion webhook may yet change a custom object's labels.
            attributes: resource.custom.is_none().then(|| describer::attributes(Some(resource), &object)),
            is_minor: old.is_some_and(keeps),
            seems_unchanged: false,
            value: self.record_for(object).await?,
        })
    }

    /// Creates a key, or replaces one that is still at `expected`.
    ///
    /// `managedFields` can double an object's size. As in kube-apiserver they are given up if the object fits only
    /// without them, unless the write is an apply, which is about them.
    pub(super) async fn commit(
        &self,
        call: &Call,
        key: &str,
        expected: Option<Revision>,
        mut put: Put,
        limit: Limit,
    ) -> Result<Arc<Entry>, StorageError> {
        loop {
            let outcome = match self.check_size(&put.value, limit) {
                Err(error) => Err(error),
                Ok(()) => self.collection().put(key, expected, put.clone()).await,
            };
            let may_shrink = is_too_large(&outcome) && !call.is_apply;
            match may_shrink.then(|| record::without_managed_fields(&put.value)).flatten() {
                Some(smaller) => put.value = smaller,
                None => return outcome,
            }
        }
    }

    /// JSON takes six bytes for a `<`, so a built-in object is also measured as kube-apiserver would store it.
    fn check_size(&self, record: &[u8], Limit(limit): Limit) -> Result<(), StorageError> {
        let (resource, body) = (self.resource(), record::body(record).unwrap_or_default());
        let fits_as_protobuf = || {
            resource.custom.is_none()
                && protobuf::from_json(body, &resource.stored_ty)
                    .is_ok_and(|message| message.len() <= MAX_PROTOBUF_BYTES)
        };
        if body.len() <= limit || fits_as_protobuf() {
            return Ok(());
        }
        Err(StorageError::Oversized { size: body.len(), limit })
    }
}
