//! One object at one revision.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use crate::backend::Record;
use crate::quota::Quota;
use crate::{Attributes, Revision};

/// An object as one write left it. Readers that the cache serves share the same `Entry`.
pub struct Entry {
    record: Record,
    attributes: Attributes,
    encodings: Mutex<Vec<Encoding>>,
    /// The part of the cache's budget that pays for `encodings`.
    quota: Arc<Quota>,
}

struct Encoding {
    slot: u8,
    bytes: Bytes,
}

impl Encoding {
    fn weight(bytes: &Bytes) -> usize {
        size_of::<Self>() + bytes.len()
    }
}

impl Entry {
    pub(crate) fn new(record: Record, attributes: Attributes, quota: Arc<Quota>) -> Self {
        Self { record, attributes, encodings: Mutex::default(), quota }
    }

    pub fn key(&self) -> &str {
        &self.record.key
    }

    pub fn value(&self) -> &Bytes {
        &self.record.value
    }

    /// The revision of the write that stored this value.
    pub fn revision(&self) -> Revision {
        self.record.revision
    }

    pub fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    /// Another encoding of this entry, remembered under `slot` while the cache's budget has room.
    ///
    /// `encode` must give the same bytes for the same entry and slot: it may run more than once, and may itself ask
    /// for another slot. A failure is not remembered.
    pub fn encoded<E>(&self, slot: u8, encode: impl FnOnce() -> Result<Bytes, E>) -> Result<Bytes, E> {
        let find = |encodings: &[Encoding]| encodings.iter().find(|e| e.slot == slot).map(|e| e.bytes.clone());
        if let Some(bytes) = find(&self.encodings.lock()) {
            return Ok(bytes);
        }
        let bytes = encode()?;
        let mut encodings = self.encodings.lock();
        if find(&encodings).is_none() && self.quota.take(Encoding::weight(&bytes)) {
            encodings.reserve_exact(1);
            // The copy sheds the spare capacity of the encoder's buffer, which the budget cannot see.
            encodings.push(Encoding { slot, bytes: Bytes::copy_from_slice(&bytes) });
        }
        Ok(bytes)
    }

    pub(crate) fn record(&self) -> &Record {
        &self.record
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        for encoding in self.encodings.get_mut() {
            self.quota.give_back(Encoding::weight(&encoding.bytes));
        }
    }
}

/// Leaves the value out: it may be a secret.
impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry").field("key", &self.key()).field("revision", &self.revision()).finish_non_exhaustive()
    }
}
