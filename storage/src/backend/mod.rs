//! What the store needs from a database.
//!
//! A backend answers reads at a revision, takes compare-and-swap writes and reports every committed change to a
//! [`Feed`]. Nothing above it assumes that the feed is ahead of a write's answer or that this process is the only
//! writer, so a networked database fits as well as an embedded one.

mod chunk;
pub(crate) mod coded;
pub(crate) mod etcd;
pub(crate) mod rocks;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

pub(crate) use self::chunk::{Chunk, Limit};
use crate::item::Item;
use crate::key_range::KeyRange;
use crate::{Attributes, Put, Result, Revision};

#[async_trait]
pub(crate) trait Backend: Send + Sync {
    /// A revision that includes every acknowledged write. The feed reaches it without further writes.
    /// Where [`allows_stale`](crate::allows_stale), it may be an earlier one instead of a long wait.
    async fn revision(&self) -> Result<Revision>;

    /// [`Self::revision`], if that needs no waiting and would succeed.
    fn known_revision(&self) -> Option<Revision> {
        None
    }

    /// The first records of `range` as they were at `at`. `Expired` if that is below the floor.
    async fn range(&self, collection: &Arc<str>, range: &KeyRange, at: Revision, limit: Limit)
    -> Result<Chunk<Record>>;

    /// How many keys `range` held at `at`. `Expired` if that is below the floor.
    async fn count(&self, collection: &Arc<str>, range: &KeyRange, at: Revision) -> Result<u64>;

    /// The first changes to `range` that are later than `after` and no later than `through`. `Expired` if a change to
    /// the collection that is later than `after` has been dropped.
    async fn changes(
        &self,
        collection: &Arc<str>,
        range: &KeyRange,
        after: Revision,
        through: Revision,
        limit: Limit,
    ) -> Result<Chunk<Change<Record>>>;

    /// Answers once the write is durable, with its revision, or with the key's if the write changes nothing.
    async fn write(&self, write: Write) -> Result<Revision>;

    /// Raises the floor to `floor`, which is not ahead of the store, and drops what only older states need.
    async fn compact(&self, floor: Revision) -> Result<()>;

    fn health(&self) -> Result<()>;

    fn usage(&self) -> Usage;

    fn local(&self) -> Option<rocks::LocalStore> {
        None
    }

    async fn close(&self);

    /// The first records of `range` at the present, with their values in the form in which they are stored.
    async fn stored(&self, collection: &Arc<str>, range: &KeyRange, limit: Limit) -> Result<Chunk<Record>> {
        self.range(collection, range, self.revision().await?, limit).await
    }
}

/// Follows a backend. Calls come one at a time, and only for what is durable.
pub(crate) trait Feed: Send + Sync {
    /// `changes`, in order, are all that happened between the last call and `present`. The first call has none.
    fn advance(&self, changes: Vec<Committed>, present: Revision);

    fn raise_floor(&self, floor: Revision);

    /// The last state of a key that the feed has had, byte for byte, if it is at hand.
    fn peek(&self, collection: &str, key: &str) -> Option<Option<Record>>;
}

/// Follows a backend whose history it may lose track of.
pub(crate) trait Follower: Feed {
    /// The changes that lead to `present` are unknown, and it may even be earlier than before.
    fn start_over(&self, present: Revision);
}

/// A key's value as one write left it.
#[derive(Clone)]
pub(crate) struct Record {
    pub key: Arc<str>,
    pub revision: Revision,
    pub value: Bytes,
}

impl Record {
    pub fn size(&self) -> usize {
        self.key.len() + self.value.len()
    }
}

/// What one write did to its key. At least one of the two states exists. In etcd, changes can share a revision.
#[derive(Clone)]
pub(crate) struct Change<T> {
    pub revision: Revision,
    pub before: Option<T>,
    pub after: Option<T>,
}

impl<T> Change<T> {
    pub fn states(&self) -> impl Iterator<Item = &T> {
        self.before.iter().chain(&self.after)
    }
}

impl Change<Item> {
    pub fn key(&self) -> Option<&str> {
        self.states().next().map(|item| &**item.key())
    }
}

pub(crate) struct Committed {
    pub collection: Arc<str>,
    pub change: Change<Record>,
    /// Those of the new value, if the backend still has them from the write.
    pub attributes: Option<Attributes>,
    /// See [`Put::is_minor`]. `false` if that is not known.
    pub is_minor: bool,
}

#[derive(Clone)]
pub(crate) struct Write {
    pub collection: Arc<str>,
    pub key: Arc<str>,
    /// The key's revision. `None` demands that the key does not exist.
    pub expected: Option<Revision>,
    /// `None` deletes the key.
    pub put: Option<Put>,
}

pub(crate) struct Usage {
    pub disk_bytes: u64,
    /// By collection.
    pub objects: BTreeMap<Arc<str>, u64>,
}
