//! Puts a [`Codec`] between a backend and everything above it, which then sees only decoded values.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

use super::{Backend, Change, Chunk, Committed, Feed, Limit, Record, Usage, Write};
use crate::key_range::KeyRange;
use crate::{Codec, Error, Result, Revision};

/// Around a backend or around its feed.
pub(crate) struct Coded<T: ?Sized> {
    codec: Arc<dyn Codec>,
    inner: Arc<T>,
}

pub(crate) fn feed(inner: Arc<dyn Feed>, codec: Option<Arc<dyn Codec>>) -> Arc<dyn Feed> {
    let Some(codec) = codec else { return inner };
    Arc::new(Coded { codec, inner })
}

pub(crate) fn backend(inner: Arc<dyn Backend>, codec: Option<Arc<dyn Codec>>) -> Arc<dyn Backend> {
    let Some(codec) = codec else { return inner };
    Arc::new(Coded { codec, inner })
}

impl<T: ?Sized> Coded<T> {
    fn record(&self, collection: &str, record: Record) -> Record {
        Record { value: self.codec.decode(collection, &record.key, &record.value).unwrap_or(record.value), ..record }
    }

    fn change(&self, collection: &str, Change { revision, before, after }: Change<Record>) -> Change<Record> {
        let [before, after] = [before, after].map(|state| state.map(|record| self.record(collection, record)));
        Change { revision, before, after }
    }
}

impl Coded<dyn Backend> {
    async fn prepare(&self, record: &Record) -> Result<()> {
        let Some(preparation) = self.codec.prepare(&record.value) else { return Ok(()) };
        preparation.await.map_err(Error::backend)
    }

    /// Encoding twice may give different bytes, so a write that changes nothing has to repeat the stored ones.
    async fn encode(&self, write: &Write, value: &Bytes) -> Result<Bytes> {
        let Write { collection, key, expected, .. } = write;
        while expected.is_some() {
            let (range, present) = (KeyRange::single(key.to_string()), self.inner.revision().await?);
            let stored = match self.inner.range(collection, &range, present, Limit::items(1)).await {
                Err(Error::Expired { .. }) => continue,
                chunk => chunk?.items.pop().map(|record| record.value),
            };
            let same = |stored: &Bytes| self.codec.decode(collection, key, stored).as_ref().unwrap_or(stored) == value;
            match stored.filter(|stored| self.codec.is_current(collection, stored) && same(stored)) {
                Some(stored) => return Ok(stored),
                None => break,
            }
        }
        self.codec.encode(collection, key, value).map_err(Error::backend)
    }
}

impl Feed for Coded<dyn Feed> {
    fn advance(&self, changes: Vec<Committed>, present: Revision) {
        let decode = |committed: Committed| Committed {
            change: self.change(&committed.collection, committed.change),
            ..committed
        };
        self.inner.advance(changes.into_iter().map(decode).collect(), present);
    }

    fn raise_floor(&self, floor: Revision) {
        self.inner.raise_floor(floor);
    }

    /// Only the decoded bytes are kept.
    fn peek(&self, _collection: &str, _key: &str) -> Option<Option<Record>> {
        None
    }
}

#[async_trait]
impl Backend for Coded<dyn Backend> {
    async fn revision(&self) -> Result<Revision> {
        self.inner.revision().await
    }

    fn known_revision(&self) -> Option<Revision> {
        self.inner.known_revision()
    }

    async fn range(
        &self,
        collection: &Arc<str>,
        range: &KeyRange,
        at: Revision,
        limit: Limit,
    ) -> Result<Chunk<Record>> {
        let records = self.inner.range(collection, range, at, limit).await?;
        for record in &records.items {
            self.prepare(record).await?;
        }
        Ok(records.map(|record| self.record(collection, record)))
    }

    async fn count(&self, collection: &Arc<str>, range: &KeyRange, at: Revision) -> Result<u64> {
        self.inner.count(collection, range, at).await
    }

    async fn changes(
        &self,
        collection: &Arc<str>,
        range: &KeyRange,
        after: Revision,
        through: Revision,
        limit: Limit,
    ) -> Result<Chunk<Change<Record>>> {
        let changes = self.inner.changes(collection, range, after, through, limit).await?;
        for change in &changes.items {
            for record in change.states() {
                self.prepare(record).await?;
            }
        }
        Ok(changes.map(|change| self.change(collection, change)))
    }

    async fn write(&self, mut write: Write) -> Result<Revision> {
        if self.codec.covers(&write.collection)
            && let Some(mut put) = write.put.take()
        {
            put.value = self.encode(&write, &put.value).await?;
            write.put = Some(put);
        }
        self.inner.write(write).await
    }

    async fn compact(&self, floor: Revision) -> Result<()> {
        self.inner.compact(floor).await
    }

    fn health(&self) -> Result<()> {
        self.inner.health()
    }

    fn usage(&self) -> Usage {
        self.inner.usage()
    }

    fn local(&self) -> Option<crate::LocalStore> {
        self.inner.local()
    }

    async fn close(&self) {
        self.inner.close().await;
    }

    async fn stored(&self, collection: &Arc<str>, range: &KeyRange, limit: Limit) -> Result<Chunk<Record>> {
        self.inner.stored(collection, range, limit).await
    }
}
