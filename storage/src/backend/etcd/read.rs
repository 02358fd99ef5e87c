//! Reads that go through to etcd.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;
use tonic::Code;

use super::client::{Call, Fault};
use super::keys::Span;
use super::messages::{self, KeyValue, RangeRequest, RangeResponse};
use super::stream::{Break, Stream};
use super::{COMPACTED, Shared, log};
use crate::backend::{Change, Chunk, Limit, Record};
use crate::key_range::KeyRange;
use crate::{Error, Result, Revision};

/// etcd limits an answer by keys and not by bytes, so the first step is one that even the largest values fit in.
const FIRST_STEP: usize = 32;
const TO_REPLAY: Duration = Duration::from_secs(30);
/// How often a replay starts again after its member has failed.
const REPLAY_ATTEMPTS: usize = 3;
/// How tonic refuses an answer that is too long.
const TOO_LONG: Code = Code::OutOfRange;

impl Shared {
    async fn read(&self, request: RangeRequest) -> Result<RangeResponse, Fault> {
        let requested = Revision::new(request.revision);
        let expired = || Fault::Other(Error::Expired { requested, floor: self.log.lock().floor });
        if request.revision != 0 && requested < self.log.lock().floor {
            // A caller may try again at once, and must let the feed move on in between.
            tokio::task::yield_now().await;
            return Err(expired());
        }
        match self.client.call(messages::RANGE, Call::Repeatable, request).await {
            Err(Fault::Refused(status)) if status.message() == COMPACTED => {
                self.find_floor(requested).await;
                Err(expired())
            }
            answer => answer,
        }
    }

    /// `Expired` if `revision` is compacted. etcd would still start a watch right after it, but the events of that
    /// next revision may be incomplete.
    pub(super) async fn check_kept(&self, revision: u64) -> Result<()> {
        let request = Span::single(self.keys.root.as_bytes()).request(revision.max(1));
        Ok(self.read(request).await.map(drop)?)
    }

    /// etcd names its floor only to a watch that starts below it, as one at `gone` does.
    pub(super) async fn find_floor(&self, gone: Revision) {
        let ask = async {
            let connection = self.client.connection().await.map_err(Break::Failed)?;
            Stream::open(connection, &Span::under(&self.keys.root), 0).await?.next(0).await
        };
        self.raise_floor(match timeout(Duration::from_secs(2), ask).await {
            Ok(Err(Break::Compacted { floor })) => Revision::new(floor),
            _ => gone,
        });
    }

    /// The first keys of `range` at `at`, where 0 is the present, each with its key in the collection.
    pub(super) async fn fetch(
        &self,
        collection: &str,
        range: &KeyRange,
        mut at: u64,
        limit: Limit,
    ) -> Result<Chunk<(Arc<str>, KeyValue)>> {
        let (mut rest, skip) = (self.keys.span(collection, range), self.keys.directory(collection).len());
        let (mut chunk, mut bytes, mut step) = (Chunk { items: Vec::new(), more: !rest.is_empty() }, 0, FIRST_STEP);
        while chunk.more && chunk.items.len() < limit.items && bytes < limit.bytes {
            step = step.min(limit.items - chunk.items.len());
            let found = match self.read(RangeRequest { limit: step as u64, ..rest.request(at) }).await {
                Err(Fault::Refused(status)) if status.code() == TOO_LONG && step > 1 => {
                    step = step.div_ceil(4);
                    continue;
                }
                found => found?,
            };
            at = if at == 0 { found.header.revision } else { at };
            chunk.more = found.more;
            for stored in found.kvs {
                let key = stored.key.get(skip..).and_then(|key| str::from_utf8(key).ok());
                let key = key.ok_or_else(|| Error::backend(format!("\"{}\" is no text", stored.key.escape_ascii())))?;
                bytes += stored.key.len() + stored.value.len();
                rest.start = Span::single(&stored.key).end;
                chunk.items.push((key.into(), stored));
            }
            step = limit.bytes.saturating_sub(bytes) / (bytes / chunk.items.len().max(1)).max(1) + 1;
        }
        Ok(chunk)
    }

    pub(super) async fn count(&self, collection: &str, range: &KeyRange, at: Revision) -> Result<u64> {
        let span = self.keys.span(collection, range);
        if span.is_empty() {
            return Ok(0);
        }
        Ok(self.read(RangeRequest { count_only: true, ..span.request(at.get()) }).await?.count)
    }

    pub(super) async fn changes(
        &self,
        collection: &str,
        range: &KeyRange,
        after: Revision,
        through: Revision,
        limit: Limit,
    ) -> Result<Chunk<Change<Record>>> {
        let expired = || {
            let log = self.log.lock();
            Error::Expired { requested: after, floor: log.floor.min(log.mark(collection)) }
        };
        {
            let log = self.log.lock();
            if after >= log.mark(collection) {
                return Ok(log.changes(collection, range, after, through, limit));
            }
        }
        let span = self.keys.span(collection, range);
        let mut attempts = 0;
        loop {
            match self.check_kept(after.get()).await {
                Err(Error::Expired { .. }) => return Err(expired()),
                checked => checked?,
            };
            attempts += 1;
            match timeout(TO_REPLAY, self.replay(collection, &span, after.get(), through.get(), limit)).await {
                Ok(Ok(chunk)) => return Ok(chunk),
                Ok(Err(Break::Compacted { floor })) => {
                    self.raise_floor(Revision::new(floor));
                    return Err(expired());
                }
                Ok(Err(Break::Failed(error))) if attempts == REPLAY_ATTEMPTS => return Err(error),
                Ok(Err(Break::Failed(_))) => {}
                Err(_) => return Err(Error::unavailable(format!("it took over {TO_REPLAY:?} to replay its history"))),
            }
        }
    }

    async fn replay(
        &self,
        collection: &str,
        span: &Span,
        after: u64,
        through: u64,
        limit: Limit,
    ) -> Result<Chunk<Change<Record>>, Break> {
        let _place = self.replays.acquire().await;
        let mut stream = Stream::open(self.client.connection().await.map_err(Break::Failed)?, span, after).await?;
        let (mut items, mut bytes, skip) = (Vec::new(), 0, self.keys.directory(collection).len());
        // Each replay costs etcd a pass over its history, so nothing that has arrived is thrown away.
        while stream.position < through && items.len() < limit.items && bytes < limit.bytes {
            let events = stream.next(through).await?.into_iter();
            for event in events.filter(|event| event.kv.mod_revision <= through && span.contains(&event.kv.key)) {
                let Ok(key) = str::from_utf8(&event.kv.key[skip..]).map(Arc::from) else { continue };
                self.keys.prepare_change(&event).await.map_err(Break::Failed)?;
                let change = self.keys.change(collection, key, event, None);
                bytes += log::size(&change);
                items.push(change);
            }
        }
        Ok(Chunk { items, more: stream.position < through })
    }
}
