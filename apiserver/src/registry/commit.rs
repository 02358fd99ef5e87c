//! The last step of a write, and what becomes of an object that is too large for it.

use std::sync::Arc;

use bytes::Bytes;
use coracle_schema::protobuf;
use coracle_storage::{Entry, Error as StorageError, Revision};

use super::{Call, Endpoint, record};

/// An object that could not be sent back in one request must not be built up by patches.
const MAX_BYTES: usize = crate::http::MAX_BODY_BYTES;
/// What etcd takes by default, and so what kube-apiserver stores.
const MAX_PROTOBUF_BYTES: usize = 3 << 19;
/// Room for the marks of a deletion, and for what finalizers have to record before the largest object can go.
const DELETION_BYTES: usize = 64 << 10;

/// The most that a record's JSON may have.
#[derive(Clone, Copy)]
pub(super) struct Limit(usize);

impl Limit {
    pub(super) const NEW: Limit = Limit(MAX_BYTES);

    /// A write that adds nothing is never too large, whatever has stored the object.
    pub(super) fn replacing(entry: &Entry, is_being_deleted: bool) -> Limit {
        let stored = record::body(entry.value()).map_or(0, <[u8]>::len);
        Limit(stored.max(MAX_BYTES + if is_being_deleted { DELETION_BYTES } else { 0 }))
    }

    /// No object is too large to be marked as deleted.
    pub(super) fn marking(entry: &Entry) -> Limit {
        Limit(Limit::replacing(entry, false).0 + DELETION_BYTES)
    }
}

pub(super) fn is_too_large<T>(outcome: &Result<T, StorageError>) -> bool {
    matches!(outcome, Err(StorageError::Oversized { .. } | StorageError::OversizedForEtcd { .. }))
}

impl Endpoint {
    /// Creates a key, or replaces one that is still at `expected`.
    ///
    /// `managedFields` can double an object's size. As in kube-apiserver they are given up if the object fits only
    /// without them, unless the write is an apply, which is about them.
    pub(super) async fn commit(
        &self,
        call: &Call,
        key: &str,
        expected: Option<Revision>,
        mut record: Bytes,
        limit: Limit,
    ) -> Result<Arc<Entry>, StorageError> {
        loop {
            let outcome = match (self.check_size(&record, limit), expected) {
                (Err(error), _) => Err(error),
                (Ok(()), Some(expected)) => {
                    self.collection().update(key, expected, record.clone(), self.served.ttl).await
                }
                (Ok(()), None) => self.collection().create(key, record.clone(), self.served.ttl).await,
            };
            match (is_too_large(&outcome) && !call.is_apply).then(|| record::without_managed_fields(&record)).flatten()
            {
                Some(smaller) => record = smaller,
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
