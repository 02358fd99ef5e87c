//! Feeds the cache from one watch on the prefix, and resumes that without a gap on whichever member answers.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::Shared;
use super::client::Call;
use super::keys::Span;
use super::log::Log;
use super::messages::{self, Event, RangeRequest, RangeResponse};
use super::stream::{Break, Stream};
use crate::backend::Committed;
use crate::{Error, Result, Revision};

const PAUSE: Duration = Duration::from_millis(100);
/// How long every collection's events wait for the layout to prepare some of them.
const TO_PREPARE: Duration = Duration::from_secs(3);

impl Shared {
    pub(super) async fn follow(self: Arc<Self>) {
        loop {
            let Err(end) = self.follow_until_break().await;
            match end {
                Break::Failed(error) => *self.watch_failure.lock() = Some(error),
                Break::Compacted { .. } => self.lost.store(true, Ordering::SeqCst),
            }
            self.rounds.hurry();
            if self.lost.load(Ordering::SeqCst) && self.start_over().await.is_ok() {
                tracing::warn!("etcd lacks history that this server needs, or a key has come; every watch starts anew");
                self.lost.store(false, Ordering::SeqCst);
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    async fn follow_until_break(&self) -> Result<Infallible, Break> {
        let (position, mut wanted) = (*self.position.borrow(), self.wanted.subscribe());
        self.check_kept(position).await.map_err(|error| match error {
            Error::Expired { floor, .. } => Break::Compacted { floor: floor.get() },
            other => Break::Failed(other),
        })?;
        let connection = self.client.connection().await.map_err(Break::Failed)?;
        let mut stream = Stream::open(connection, &Span::under(&self.keys.root), position).await?;
        loop {
            let goal = *wanted.borrow_and_update();
            if self.lost.load(Ordering::SeqCst) {
                return Err(Break::Compacted { floor: position });
            }
            tokio::select! {
                events = stream.next(goal) => {
                    let events = events?;
                    self.prepare(&events).await;
                    self.apply(events, stream.position);
                }
                () = self.keys.layout.readable_again() => return Err(Break::Compacted { floor: position }),
                _ = wanted.changed() => {}
            }
            tokio::task::coop::consume_budget().await;
        }
    }

    /// What this fails for is undecodable until [`Layout::readable_again`](super::Layout::readable_again).
    async fn prepare(&self, events: &[Event]) {
        let all = async {
            for event in events {
                let _either = self.keys.prepare_change(event).await;
            }
        };
        let _either = tokio::time::timeout(TO_PREPARE, all).await;
    }

    fn apply(&self, events: Vec<Event>, position: u64) {
        let translate = |event: Event| {
            let (collection, key) = self.keys.locate(&event.kv.key)?;
            let (known, key) = (self.feed.peek(&collection, key).flatten(), Arc::from(key));
            let change = self.keys.change(&collection, key, event, known);
            Some(Committed { collection: collection.into(), change, attributes: None, is_minor: false })
        };
        let changes: Vec<Committed> = events.into_iter().filter_map(translate).collect();
        {
            let mut log = self.log.lock();
            changes.iter().for_each(|committed| log.push(committed.collection.clone(), committed.change.clone()));
        }
        self.feed.advance(changes, Revision::new(position));
        self.position.send_replace(position);
        *self.watch_failure.lock() = None;
    }

    /// Goes on from etcd's present, and forgets all that came before.
    pub(super) async fn start_over(&self) -> Result<()> {
        let (present, objects) = self.count_all().await?;
        *self.log.lock() = Log::new(Revision::new(present), objects);
        self.feed.start_over(Revision::new(present));
        self.wanted.send_replace(present);
        self.position.send_replace(present);
        Ok(())
    }

    /// The present and its objects by collection. It leaps from each collection to the next: a read of one key also
    /// tells how many follow.
    async fn count_all(&self) -> Result<(u64, BTreeMap<Arc<str>, u64>)> {
        let (mut rest, mut present, mut objects) = (Span::under(&self.keys.root), 0, BTreeMap::new());
        let mut passed: Option<(String, u64)> = None;
        loop {
            let request = RangeRequest { limit: 1, keys_only: true, ..rest.request(present) };
            let found: RangeResponse = self.client.call(messages::RANGE, Call::Repeatable, request).await?;
            present = if present == 0 { found.header.revision } else { present };
            objects.extend(passed.take().map(|(name, before)| (name.into(), before.saturating_sub(found.count))));
            let Some(first) = found.kvs.first() else { return Ok((present, objects)) };
            rest.start = if let Some((collection, _)) = self.keys.locate(&first.key) {
                let end = Span::under(&self.keys.directory(&collection)).end;
                passed = Some((collection, found.count));
                end
            } else {
                self.past_stranger(&first.key)
            };
            if rest.is_empty() {
                objects.extend(passed.map(|(name, count)| (name.into(), count)));
                return Ok((present, objects));
            }
        }
    }

    /// Skips a key of no collection, and its siblings too if they lie deep enough to hide none.
    fn past_stranger(&self, key: &[u8]) -> Vec<u8> {
        let parent = str::from_utf8(key).map(|key| key.trim_end_matches(|c| c != '/')).unwrap_or_default();
        match parent.strip_prefix(&self.keys.root) {
            Some(path) if path.matches('/').count() > 1 => Span::under(parent).end,
            _ => Span::single(key).end,
        }
    }
}
