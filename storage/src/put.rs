//! A value on its way into the store, and what its writer knows about it.

use std::time::Duration;

use bytes::Bytes;

use crate::Attributes;

#[derive(Clone, Default)]
pub struct Put {
    /// The cache may keep this buffer and accounts for its length, so it should have no spare capacity.
    pub value: Bytes,
    /// The store deletes the key this much later.
    pub ttl: Option<Duration>,
    /// What [`Describe`](crate::Describe) would read out of the value, if that is at hand.
    pub attributes: Option<Attributes>,
    /// Whether watches of [`Selection::major_changes`](crate::Selection::major_changes) may sleep through this update.
    pub is_minor: bool,
    /// Whether the writer expects the value to be the stored one. The store then looks before it queues the write.
    pub seems_unchanged: bool,
}

impl Put {
    /// For a buffer that may have spare capacity.
    pub(crate) fn copying(value: &[u8], ttl: Option<Duration>) -> Self {
        Put { value: Bytes::copy_from_slice(value), ttl, ..Put::default() }
    }

    pub(crate) fn precedes_deletion(&self) -> bool {
        self.attributes.as_ref().is_some_and(Attributes::is_being_deleted)
    }
}
