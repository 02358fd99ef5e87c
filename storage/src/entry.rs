//! One object at one revision.

use std::fmt;
use std::sync::{Arc, OnceLock, Weak};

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

/// Names one of the things that readers derive from an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    /// An entry remembers one encoding of each form.
    pub form: u8,
    /// Stands for the rules by which it was made. An encoding under other rules takes its place.
    pub edition: u32,
}

/// Equal for the entries of one object at one revision that share a place in the cache. It keeps no value alive.
#[derive(Clone)]
pub struct EntryId(Weak<Body>);

impl PartialEq for EntryId {
    fn eq(&self, other: &Self) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

struct Encoding {
    slot: Slot,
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

    pub fn id(&self) -> EntryId {
        EntryId(Arc::downgrade(&self.body))
    }

    /// The same entry, without the unpacked copy of the value that this one may hold.
    pub fn repacked(&self) -> Arc<Self> {
        Self::new(self.body.clone())
    }

    /// Another encoding of this entry, remembered under `slot` while the cache's budget has room.
    ///
    /// `encode` must give the same bytes for the same entry and slot: it may run more than once, and may itself ask
    /// for another slot. A failure is not remembered.
    pub fn encoded<E>(&self, slot: Slot, encode: impl FnOnce() -> Result<Bytes, E>) -> Result<Bytes, E> {
        self.remembered(slot).map_or_else(|| encode().inspect(|bytes| self.remember(slot, bytes)), Ok)
    }

    pub fn remembered(&self, slot: Slot) -> Option<Bytes> {
        self.body.encodings.lock().iter().find(|known| known.slot == slot).map(|known| known.bytes.unpack())
    }

    /// The length of what [`Self::remembered`] gives, which this does not have to unpack.
    pub fn remembered_len(&self, slot: Slot) -> Option<usize> {
        self.body.encodings.lock().iter().find(|known| known.slot == slot).map(|known| known.bytes.len())
    }

    /// Does nothing if the cache's budget has no room.
    pub fn remember(&self, slot: Slot, bytes: &[u8]) {
        let Body { encodings, packer, .. } = &*self.body;
        let is_outdated = |known: &mut Encoding| known.slot.form == slot.form && known.slot != slot;
        encodings.lock().extract_if(.., is_outdated).for_each(|outdated| packer.quota.give_back(outdated.weight()));
        if packer.quota.is_spent() {
            return;
        }
        // The copy sheds the spare capacity of the encoder's buffer, which the budget cannot see.
        let packed = packer.pack(Some(slot.form), bytes);
        let encoding = Encoding { slot, bytes: packed.unwrap_or_else(|| Packed::Plain(Bytes::copy_from_slice(bytes))) };
        let mut encodings = encodings.lock();
        if encodings.iter().all(|known| known.slot != slot) && packer.quota.take(encoding.weight()) {
            encodings.reserve_exact(1);
            encodings.push(encoding);
        }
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
