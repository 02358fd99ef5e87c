//! One object at one revision.

use std::fmt;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use parking_lot::Mutex;

use crate::backend::Record;
use crate::packing::{Packed, Packer};
use crate::{Attributes, Revision};

/// An object as one write left it. Readers that the cache serves share its attributes and its encodings.
pub struct Entry {
    body: Arc<Body>,
    /// A packed value, once this reader has asked for it.
    unpacked: OnceLock<Bytes>,
}

/// All that is known of an object without its value.
#[derive(Clone)]
pub(crate) struct Outline {
    pub key: Arc<str>,
    pub revision: Revision,
    /// The length of the value.
    pub length: usize,
    pub attributes: Attributes,
}

/// What the readers of an object share.
pub(crate) struct Body {
    pub outline: Outline,
    pub value: Packed,
    encodings: Mutex<Vec<Encoding>>,
    packer: Arc<Packer>,
}

struct Encoding {
    slot: u8,
    bytes: Packed,
}

impl Encoding {
    fn weight(&self) -> usize {
        size_of::<Self>() + self.bytes.weight()
    }
}

impl Body {
    pub fn new(record: Record, attributes: Attributes, packed: Option<Packed>, packer: Arc<Packer>) -> Arc<Self> {
        let value = packed.unwrap_or(Packed::Plain(record.value));
        let outline = Outline { key: record.key, revision: record.revision, length: value.len(), attributes };
        Arc::new(Self { outline, value, encodings: Mutex::default(), packer })
    }
}

impl Entry {
    pub(crate) fn new(body: Arc<Body>) -> Arc<Self> {
        Arc::new(Self { body, unpacked: OnceLock::new() })
    }

    /// For a reader that has the value of a packed body already.
    pub(crate) fn unpacked(body: Arc<Body>, value: Bytes) -> Arc<Self> {
        Arc::new(Self { body, unpacked: value.into() })
    }

    pub fn key(&self) -> &str {
        &self.body.outline.key
    }

    pub fn value(&self) -> &Bytes {
        match &self.body.value {
            Packed::Plain(bytes) => bytes,
            packed => self.unpacked.get_or_init(|| packed.unpack()),
        }
    }

    /// The length of [`Self::value`], which this does not have to unpack.
    pub fn value_len(&self) -> usize {
        self.body.outline.length
    }

    /// The revision of the write that stored this value.
    pub fn revision(&self) -> Revision {
        self.body.outline.revision
    }

    pub fn attributes(&self) -> &Attributes {
        &self.body.outline.attributes
    }

    /// Another encoding of this entry, remembered under `slot` while the cache's budget has room.
    ///
    /// `encode` must give the same bytes for the same entry and slot: it may run more than once, and may itself ask
    /// for another slot. A failure is not remembered.
    pub fn encoded<E>(&self, slot: u8, encode: impl FnOnce() -> Result<Bytes, E>) -> Result<Bytes, E> {
        let Body { encodings, packer, .. } = &*self.body;
        if let Some(known) = encodings.lock().iter().find(|known| known.slot == slot) {
            return Ok(known.bytes.unpack());
        }
        let bytes = encode()?;
        if packer.quota.is_spent() {
            return Ok(bytes);
        }
        // The copy sheds the spare capacity of the encoder's buffer, which the budget cannot see.
        let packed = packer.pack(Some(slot), &bytes).unwrap_or_else(|| Packed::Plain(Bytes::copy_from_slice(&bytes)));
        let (encoding, mut encodings) = (Encoding { slot, bytes: packed }, encodings.lock());
        if encodings.iter().all(|known| known.slot != slot) && packer.quota.take(encoding.weight()) {
            encodings.reserve_exact(1);
            encodings.push(encoding);
        }
        Ok(bytes)
    }

    /// The length of the encoding that is remembered under `slot`, which this does not have to unpack.
    pub fn encoded_len(&self, slot: u8) -> Option<usize> {
        self.body.encodings.lock().iter().find(|known| known.slot == slot).map(|known| known.bytes.len())
    }

    pub(crate) fn body(&self) -> &Body {
        &self.body
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        for encoding in self.encodings.get_mut() {
            self.packer.quota.give_back(encoding.weight());
        }
    }
}

/// Leaves the value out: it may be a secret.
impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry").field("key", &self.key()).field("revision", &self.revision()).finish_non_exhaustive()
    }
}
