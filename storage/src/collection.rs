//! The objects of one resource: reading and writing single keys, and choosing between the cache and the backend.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use crate::backend::{Change, Chunk, Limit, Record, Write};
use crate::describe::Describer;
use crate::item::Item;
use crate::key_range::KeyRange;
use crate::list::Remainders;
use crate::store::Core;
use crate::{Describe, Entry, Error, Put, Result, Revision, Selection};

/// The most that a key and its value may take together.
const MAX_RECORD_BYTES: usize = 16 << 20;

/// A named set of keys, sorted by bytes. Clones are cheap and share everything.
///
/// A write that has been queued is committed and shown to watchers even if its future is dropped.
#[derive(Clone)]
pub struct Collection {
    pub(crate) core: Arc<Core>,
    pub(crate) name: Arc<str>,
    pub(crate) remainders: Arc<Remainders>,
    pub(crate) describer: Arc<Describer>,
}

impl Collection {
    pub(crate) fn new(core: Arc<Core>, name: &str, describe: Arc<dyn Describe>) -> Self {
        let name = Arc::<str>::from(name);
        let describer = core.cache.add(name.clone(), describe);
        Self { core, name, remainders: Arc::default(), describer }
    }

    /// The present state of `key`.
    pub async fn get(&self, key: &str, not_older_than: Option<Revision>) -> Result<Option<Arc<Entry>>> {
        loop {
            let present = self.core.at_least(not_older_than, None).await?;
            let item = match self.core.cache.get(&self.name, key) {
                Some(item) => item,
                None => {
                    let wanted = Selection::key(key);
                    // Boxed, since the future of every get would otherwise be as large as this one.
                    match Box::pin(self.scan(&wanted, &wanted.range, present, Limit::items(1))).await {
                        // A compaction overtook the read.
                        Err(Error::Expired { .. }) => continue,
                        scan => scan?.items.pop(),
                    }
                }
            };
            return item.map(|item| item.entry()).transpose();
        }
    }

    /// A revision that covers every acknowledged write to this collection, and does not move with writes to others.
    /// A copy that has reached it is up to date.
    pub async fn last_change(&self) -> Result<Revision> {
        let present = self.core.present().await?;
        Ok(self.core.cache.last_change(&self.name).unwrap_or(present))
    }

    /// The same for a copy that follows [`Selection::major_changes`].
    pub async fn last_major_change(&self) -> Result<Revision> {
        let present = self.core.present().await?;
        Ok(self.core.cache.last_major_change(&self.name).unwrap_or(present))
    }

    /// [`Self::put`] for a new key.
    pub async fn create(&self, key: &str, value: Bytes, ttl: Option<Duration>) -> Result<Arc<Entry>> {
        self.put(key, None, Put::copying(&value, ttl)).await
    }

    /// [`Self::put`] for a key that exists.
    pub async fn update(
        &self,
        key: &str,
        expected: Revision,
        value: Bytes,
        ttl: Option<Duration>,
    ) -> Result<Arc<Entry>> {
        self.put(key, Some(expected), Put::copying(&value, ttl)).await
    }

    /// Deletes a key that is still at `expected`, and returns the revision of the deletion.
    pub async fn delete(&self, key: &str, expected: Revision) -> Result<Revision> {
        let write = Write { collection: self.name.clone(), key: key.into(), expected: Some(expected), put: None };
        self.core.backend.write(write).await
    }

    /// Stores a new key, or replaces the value and the `ttl` of one that is still at `expected`. If the value is the
    /// stored one, nothing is written and the key keeps its revision and its expiry.
    pub async fn put(&self, key: &str, expected: Option<Revision>, mut put: Put) -> Result<Arc<Entry>> {
        let size = key.len() + put.value.len();
        if size > MAX_RECORD_BYTES {
            return Err(Error::Oversized { size, limit: MAX_RECORD_BYTES });
        }
        let mut record = Record { key: key.into(), revision: Revision::new(0), value: put.value.clone() };
        // Describing here keeps unreadable values out of the store, and the work off the single writer.
        let describe = || Ok(self.describer.item(record.clone(), None).entry()?.attributes().clone());
        debug_assert!(put.attributes.is_none() || put.attributes == Some(describe()?), "wrong attributes for {key}");
        let attributes = put.attributes.take().map_or_else(describe, Ok::<_, Error>)?;
        let put = Some(Put { attributes: Some(attributes.clone()), ..put });
        let write = Write { collection: self.name.clone(), key: record.key.clone(), expected, put };
        record.revision = self.core.backend.write(write).await?;
        match self.core.cache.get(&self.name, key).flatten().filter(|item| item.revision() == record.revision) {
            Some(Item::Packed(body)) => Ok(Entry::unpacked(body, record.value)),
            shared => shared.unwrap_or_else(|| self.describer.item(record, Some(attributes))).entry(),
        }
    }

    pub(crate) async fn count(&self, range: &KeyRange, at: Revision) -> Result<u64> {
        match self.core.cache.count(&self.name, range, at) {
            Some(count) => Ok(count as u64),
            None => self.core.backend.count(&self.name, range, at).await,
        }
    }

    /// The first changes to `range` that are later than `after` and no later than `through`.
    pub(crate) async fn changes(
        &self,
        range: &KeyRange,
        after: Revision,
        through: Revision,
        limit: Limit,
    ) -> Result<Chunk<Change<Item>>> {
        tokio::task::coop::consume_budget().await;
        if let Some(chunk) = self.core.cache.changes(&self.name, range, after, through, limit) {
            return Ok(chunk);
        }
        let chunk = self.core.backend.changes(&self.name, range, after, through, limit).await?;
        let describe = |record: Option<Record>| record.map(|record| self.describer.item(record, None));
        Ok(chunk.map(|Change { revision, before, after }| Change {
            revision,
            before: describe(before),
            after: describe(after),
        }))
    }
}
