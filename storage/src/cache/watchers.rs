//! Finds the watchers that a change concerns, without looking at the others.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::backend::Change;
use crate::item::Item;
use crate::key_range::KeyRange;
use crate::{Error, Result, Revision, Selection};

/// The property of an object by which a watcher is filed.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Facet {
    /// The same for all objects.
    Nothing,
    Namespace,
    Key,
    Field(String),
}

fn namespace(key: &str) -> Option<&str> {
    key.split_once('/').map(|(namespace, _)| namespace)
}

impl Facet {
    /// The narrowest facet that a selection fixes, and its value.
    fn of(selection: &Selection) -> (Self, &str) {
        let prefix = selection.range.prefix();
        match (&selection.index, namespace(prefix)) {
            _ if selection.range.is_single() => (Self::Key, prefix),
            (Some((field, value)), _) => (Self::Field(field.clone()), value),
            (None, Some(namespace)) => (Self::Namespace, namespace),
            (None, None) => (Self::Nothing, ""),
        }
    }

    /// `None` if the item cannot be decoded, so that it could have any value.
    fn value<'a>(&self, item: &'a Item) -> Option<&'a str> {
        match self {
            Self::Nothing => Some(""),
            Self::Namespace => Some(namespace(item.key()).unwrap_or_default()),
            Self::Key => Some(item.key()),
            Self::Field(name) => Some(item.attributes()?.field(name).unwrap_or_default()),
        }
    }
}

/// What the cache knows of one watch. Its size does not depend on how far the watch lags.
pub(crate) struct Watcher {
    id: u64,
    facet: Facet,
    value: String,
    range: KeyRange,
    major_only: bool,
    news: Mutex<News>,
    wake: Notify,
}

#[derive(Default)]
struct News {
    /// The first and the last change that concern the watch and that it has not asked about.
    pending: Option<(Revision, Revision)>,
    /// The first of those that it asked about last, until it asks again.
    reading: Option<Revision>,
    closed: bool,
    /// Why the changes from the first pending one on are unknown.
    lost: Option<Error>,
}

impl Watcher {
    pub fn first_pending(&self) -> Option<Revision> {
        self.news.lock().pending.map(|(first, _)| first)
    }

    /// Waits for changes, and returns the revisions of the first and the last.
    pub async fn take_pending(&self) -> Result<(Revision, Revision)> {
        loop {
            {
                let mut news = self.news.lock();
                if let Some(error) = &news.lost {
                    return Err(error.clone());
                }
                news.reading = news.pending.map(|(first, _)| first);
                if let Some(pending) = news.pending.take() {
                    return Ok(pending);
                }
                if news.closed {
                    return Err(Error::Closed);
                }
            }
            self.wake.notified().await;
        }
    }

    fn first_unread(&self) -> Option<Revision> {
        let news = self.news.lock();
        news.reading.or(news.pending.map(|(first, _)| first))
    }

    pub(super) fn wake(&self) {
        self.wake.notify_one();
    }

    /// Returns whether this is the only pending change, in which case the watch may be asleep.
    fn tell(&self, revision: Revision) -> bool {
        let pending = &mut self.news.lock().pending;
        let first = pending.map_or(revision, |(first, _)| first);
        pending.replace((first, revision)).is_none()
    }
}

type Group = HashMap<u64, Arc<Watcher>>;

/// The watchers of one collection.
#[derive(Default)]
pub(super) struct Watchers {
    facets: HashMap<Facet, HashMap<String, Group>>,
    count: usize,
    last_id: u64,
}

impl Watchers {
    pub fn count(&self) -> usize {
        self.count
    }

    fn all(&self) -> impl Iterator<Item = &Arc<Watcher>> {
        self.facets.values().flat_map(HashMap::values).flat_map(HashMap::values)
    }

    /// The oldest change that a watcher has been told of and may have yet to read.
    pub fn first_unread(&self) -> Option<Revision> {
        self.all().filter_map(|watcher| watcher.first_unread()).min()
    }

    pub fn add(&mut self, selection: &Selection) -> Arc<Watcher> {
        let (facet, value) = Facet::of(selection);
        self.last_id += 1;
        self.count += 1;
        let group = self.facets.entry(facet.clone()).or_default().entry(value.to_owned()).or_default();
        let watcher = Arc::new(Watcher {
            id: self.last_id,
            facet,
            value: value.to_owned(),
            range: selection.range.clone(),
            major_only: selection.major_only,
            news: Mutex::default(),
            wake: Notify::new(),
        });
        group.insert(watcher.id, watcher.clone());
        watcher
    }

    pub fn remove(&mut self, watcher: &Watcher) {
        let Some(groups) = self.facets.get_mut(&watcher.facet) else { return };
        let Some(group) = groups.get_mut(&watcher.value) else { return };
        self.count -= usize::from(group.remove(&watcher.id).is_some());
        if group.is_empty() {
            groups.remove(&watcher.value);
        }
        if groups.is_empty() {
            self.facets.remove(&watcher.facet);
        }
    }

    /// Tells the watchers that `change` concerns, and adds those that need waking to `asleep`.
    pub fn tell(&self, change: &Change<Item>, is_minor: bool, asleep: &mut Vec<Arc<Watcher>>) {
        for (facet, groups) in &self.facets {
            let mut seen = None;
            for item in change.states() {
                let value = facet.value(item);
                if seen.replace(value) == Some(value) {
                    continue;
                }
                let tell = |group: &Group| {
                    let concerned = group.values().filter(|watcher| !(is_minor && watcher.major_only));
                    let concerned = concerned.filter(|watcher| watcher.range.contains(item.key()));
                    asleep.extend(concerned.filter(|watcher| watcher.tell(change.revision)).cloned());
                };
                match value {
                    Some(value) => groups.get(value).into_iter().for_each(tell),
                    None => groups.values().for_each(tell),
                }
            }
        }
    }

    /// Ends every watch, none of which may claim to have got beyond `reached`.
    pub fn expire(&self, reached: Revision, present: Revision) {
        for watcher in self.all() {
            let mut news = watcher.news.lock();
            news.pending.get_or_insert((reached.next(), reached.next()));
            news.lost = Some(Error::Expired { requested: reached, floor: present });
            watcher.wake();
        }
    }

    pub fn close(&self) {
        for watcher in self.all() {
            watcher.news.lock().closed = true;
            watcher.wake();
        }
    }
}
