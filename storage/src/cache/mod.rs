//! The watch cache. It follows the backend's feed, tells watchers of changes and answers the reads that it can.
//!
//! It never decides that a revision is too old. It forgets whatever is at or below the floor and declines reads that
//! it cannot answer in full, so every such error comes from the backend. "Off" is a budget of zero.

mod cached_collection;
mod history;
mod load;
mod objects;
mod watchers;

use std::collections::vec_deque;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::{RwLock, RwLockUpgradableReadGuard};
use tokio::sync::{Notify, watch};

use self::cached_collection::{CachedCollection, Contents};
pub(crate) use self::load::{load, load_all};
use self::objects::Objects;
pub(crate) use self::watchers::Watcher;
use crate::backend::{Change, Chunk, Committed, Feed, Follower, Limit, Record, Usage};
use crate::describe::Describer;
use crate::item::Item;
use crate::key_range::KeyRange;
use crate::quota::Quota;
use crate::{CollectionStats, Describe, Error, Result, Revision, Selection, Stats};

/// The most changes that the cache undoes to show an earlier state. Beyond that, the backend is quicker.
const MAX_UNDO: usize = 4096;

/// A collection that takes more than this fraction of a limit gives way before the others do.
const LARGE_SHARE: usize = 8;

pub(crate) struct Cache {
    state: RwLock<State>,
    /// Every change up to here is applied, and its watchers are told. It moves only while `state` is write-locked.
    revision: watch::Sender<Revision>,
    object_limit: usize,
    history_limit: usize,
    encodings: Arc<Quota>,
    loading: tokio::sync::Mutex<()>,
    /// Told when there are new collections, or emptied ones.
    unread: Notify,
}

struct State {
    collections: HashMap<Arc<str>, CachedCollection>,
    /// By how much the collections can grow before either of their limits could be reached.
    room: usize,
    floor: Revision,
    closed: bool,
}

impl State {
    /// The present objects, and the changes that lie between `at` and them.
    fn view(&self, name: &str, at: Revision) -> Option<(&Objects, vec_deque::Iter<'_, Change<Item>>)> {
        let cached_collection = self.collections.get(name)?;
        cached_collection.history.note_page(at);
        cached_collection.objects().zip(cached_collection.history.after(at).filter(|latest| latest.len() <= MAX_UNDO))
    }
}

impl Cache {
    /// The budget has fixed shares, so that no use can starve another. A quarter of it is not given out: that is for the
    /// gaps which the allocator leaves between values, and for what readers keep of each object.
    pub fn new(budget: usize) -> Self {
        Self {
            state: RwLock::new(State {
                collections: HashMap::default(),
                room: 0,
                floor: Revision::FIRST,
                closed: false,
            }),
            revision: watch::Sender::new(Revision::FIRST),
            object_limit: budget / 16 * 7,
            history_limit: budget / 8,
            encodings: Arc::new(Quota::new(budget / 16 * 3)),
            loading: tokio::sync::Mutex::new(()),
            unread: Notify::new(),
        }
    }

    pub fn add(&self, name: Arc<str>, describe: Arc<dyn Describe>) -> Arc<Describer> {
        let describer = Arc::new(Describer::new(describe, self.encodings.clone()));
        let mut state = self.state.write();
        state.collections.insert(name, CachedCollection::new(describer.clone(), self.revision()));
        self.unread.notify_one();
        describer
    }

    pub fn revision(&self) -> Revision {
        *self.revision.borrow()
    }

    /// Waits until the cache has applied `revision`.
    pub async fn reach(&self, revision: Revision) {
        if self.revision() < revision {
            // Waiting fails only without a sender, and `self` is one.
            let _ = self.revision.subscribe().wait_for(|reached| *reached >= revision).await;
        }
    }

    pub fn last_change(&self, name: &str) -> Option<Revision> {
        Some(self.state.read().collections.get(name)?.last_change)
    }

    pub fn last_major_change(&self, name: &str) -> Option<Revision> {
        Some(self.state.read().collections.get(name)?.last_major_change)
    }

    /// The present state of a key, or `None` if the cache does not have it.
    pub fn get(&self, name: &str, key: &str) -> Option<Option<Item>> {
        let item = self.state.read().collections.get(name)?.objects()?.get(key).cloned();
        (!matches!(item, Some(Item::Outline(_)))).then_some(item)
    }

    /// The first objects of `range` at `at`, if the cache knows. Those that `wanted` rules out may be passed over.
    pub fn scan(
        &self,
        name: &str,
        wanted: &Selection,
        range: &KeyRange,
        at: Revision,
        limit: Limit,
    ) -> Option<Chunk<Item>> {
        let state = self.state.read();
        let (objects, latest) = state.view(name, at)?;
        Some(limit.take(objects.before(latest, range, objects.narrowing(wanted)).cloned(), Item::size))
    }

    pub fn count(&self, name: &str, range: &KeyRange, at: Revision) -> Option<usize> {
        let state = self.state.read();
        let (objects, latest) = state.view(name, at)?;
        Some(objects.before(latest, range, None).count())
    }

    /// What [`Backend::changes`](crate::backend::Backend::changes) would answer, if the cache knows.
    pub fn changes(
        &self,
        name: &str,
        range: &KeyRange,
        after: Revision,
        through: Revision,
        limit: Limit,
    ) -> Option<Chunk<Change<Item>>> {
        let state = self.state.read();
        let changes =
            state.collections.get(name)?.history.after(after)?.take_while(|change| change.revision <= through);
        let changes = changes.filter(|change| change.key().is_some_and(|key| range.contains(key)));
        Some(limit.take_changes(changes.cloned(), |change| change.states().map(Item::size).sum()))
    }

    /// Adds a watcher. It is told of the changes after the returned revision.
    pub fn subscribe(&self, name: &str, selection: &Selection) -> Result<(Arc<Watcher>, Revision)> {
        let state = &mut *self.state.write();
        let cached_collection = state.collections.get_mut(name).filter(|_| !state.closed).ok_or(Error::Closed)?;
        Ok((cached_collection.watchers.add(selection), self.revision()))
    }

    pub fn unsubscribe(&self, name: &str, watcher: &Watcher) {
        if let Some(cached_collection) = self.state.write().collections.get_mut(name) {
            cached_collection.watchers.remove(watcher);
        }
    }

    /// Whether the caller is to run [`load`] for this collection.
    pub fn begin_load(&self, name: &str) -> bool {
        if self.object_limit == 0 || !self.state.read().collections.get(name).is_some_and(CachedCollection::wants_load)
        {
            return false;
        }
        let mut state = self.state.write();
        let Some(cached_collection) =
            state.collections.get_mut(name).filter(|cached_collection| cached_collection.wants_load())
        else {
            return false;
        };
        cached_collection.contents = Contents::Loading;
        true
    }

    fn finish_load(&self, name: &str, objects: Option<Objects>, revision: Revision) {
        let mut state = self.state.write();
        match (state.collections.get_mut(name), objects) {
            // The backend went back in time during the load.
            (Some(cached_collection), _) if revision > self.revision() => cached_collection.contents = Contents::Unread,
            (Some(cached_collection), Some(objects)) => cached_collection.install(objects, revision),
            (Some(cached_collection), None) => cached_collection.decline(),
            (None, _) => {}
        }
        self.trim(&mut state);
    }

    /// Gets back within the budget, at the cost of the collections that take the most.
    fn trim(&self, state: &mut State) {
        type Measure = fn(&CachedCollection) -> usize;
        let mut trim = |limit: usize, bytes: Measure, rank: Measure, shed: fn(&mut CachedCollection)| {
            let mut total: usize = state.collections.values().map(bytes).sum();
            let order = |it: &&mut CachedCollection| ((bytes(it) > limit / LARGE_SHARE).then(|| rank(it)), bytes(it));
            while total > limit
                && let Some(chosen) = state.collections.values_mut().max_by_key(order)
            {
                total -= bytes(chosen);
                shed(chosen);
                total += bytes(chosen);
            }
            limit.saturating_sub(total)
        };
        let history: Measure = |it| it.history.bytes();
        let for_history = trim(self.history_limit, history, history, |it| it.history.forget_oldest());
        let for_objects = trim(
            self.object_limit,
            CachedCollection::object_bytes,
            CachedCollection::value_size,
            CachedCollection::shed,
        );
        state.room = for_objects.min(for_history);
    }

    pub fn stats(&self, usage: &Usage) -> Stats {
        let state = self.state.read();
        let held: usize = state
            .collections
            .values()
            .map(|cached_collection| cached_collection.object_bytes() + cached_collection.history.bytes())
            .sum();
        let collections = state.collections.iter().map(|(name, cached_collection)| CollectionStats {
            name: name.to_string(),
            objects: usage.objects.get(name).copied().unwrap_or_default(),
            watchers: cached_collection.watchers.count(),
            cached: cached_collection.objects().is_some(),
        });
        let mut collections: Vec<_> = collections.collect();
        collections.sort_by(|left, right| left.name.cmp(&right.name));
        Stats {
            revision: self.revision(),
            floor: state.floor,
            disk_bytes: usage.disk_bytes,
            cache_bytes: held + self.encodings.used(),
            collections,
        }
    }

    pub fn close(&self) {
        let mut state = self.state.write();
        state.closed = true;
        state.collections.values().for_each(|cached_collection| cached_collection.watchers.close());
    }
}

impl Feed for Cache {
    fn advance(&self, changes: Vec<Committed>, present: Revision) {
        // Readers go on while the changes are described, but no watcher or load can slip in between the two steps.
        let state = self.state.upgradable_read();
        let described = changes.into_iter().filter_map(|committed| {
            let (name, revision, is_minor) =
                (committed.collection.clone(), committed.change.revision, committed.is_minor);
            let change = state.collections.get(&name)?.describe(committed);
            Some((name, revision, is_minor, change))
        });
        let described: Vec<_> = described.collect();

        let mut state = RwLockUpgradableReadGuard::upgrade(state);
        let (mut asleep, mut growth) = (Vec::new(), 0);
        for (name, revision, is_minor, change) in described {
            let Some(cached_collection) = state.collections.get_mut(&name) else { continue };
            cached_collection.last_change = revision;
            if !is_minor {
                cached_collection.last_major_change = revision;
            }
            match change {
                Some(change) => {
                    cached_collection.watchers.tell(&change, is_minor, &mut asleep);
                    growth += cached_collection.apply(change);
                }
                None => cached_collection.history.forget_through(revision),
            }
        }
        match state.room.checked_sub(growth) {
            Some(room) => state.room = room,
            None => self.trim(&mut state),
        }
        self.revision.send_replace(present);
        drop(state);
        asleep.iter().for_each(|watcher| watcher.wake());
    }

    fn raise_floor(&self, floor: Revision) {
        let mut state = self.state.write();
        state.floor = floor;
        state.collections.values_mut().for_each(|cached_collection| cached_collection.history.forget_through(floor));
    }

    fn peek(&self, collection: &str, key: &str) -> Option<Option<Record>> {
        Some(self.get(collection, key)?.and_then(|item| item.record()))
    }
}

impl Follower for Cache {
    fn start_over(&self, present: Revision) {
        let mut state = self.state.write();
        state.floor = Revision::FIRST;
        state
            .collections
            .values_mut()
            .for_each(|cached_collection| cached_collection.start_over(self.revision(), present));
        self.revision.send_replace(present);
        self.unread.notify_one();
    }
}
