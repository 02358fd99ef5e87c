//! What the cache holds for one collection.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::history::History;
use super::objects::Objects;
use super::watchers::Watchers;
use crate::Revision;
use crate::backend::{Change, Committed};
use crate::describe::Describer;
use crate::item::Item;

/// How long a collection that did not fit is left to the backend before it is tried again.
const RETRY: Duration = Duration::from_secs(60);

pub(super) struct CachedCollection {
    pub describer: Arc<Describer>,
    pub contents: Contents,
    pub history: History,
    pub watchers: Watchers,
    /// No write to the collection is later than this.
    pub last_change: Revision,
    /// The same, but for minor updates.
    pub last_major_change: Revision,
}

pub(super) enum Contents {
    /// Nobody has read the collection.
    Unread,
    /// A task is reading the objects. The history collects what they miss meanwhile.
    Loading,
    Loaded(Objects),
    /// The objects did not fit, or could not be read.
    Declined {
        since: Instant,
    },
}

impl CachedCollection {
    pub fn new(describer: Arc<Describer>, present: Revision) -> Self {
        Self {
            describer,
            contents: Contents::Unread,
            history: History::new(present),
            watchers: Watchers::default(),
            last_change: present,
            last_major_change: present,
        }
    }

    /// Forgets everything. `reached` is the last revision that the cache had.
    pub fn start_over(&mut self, reached: Revision, present: Revision) {
        if !matches!(self.contents, Contents::Loading) {
            self.contents = Contents::Unread;
        }
        self.history = History::new(present);
        (self.last_change, self.last_major_change) = (present, present);
        self.watchers.expire(reached, present);
    }

    pub fn objects(&self) -> Option<&Objects> {
        match &self.contents {
            Contents::Loaded(objects) => Some(objects),
            _ => None,
        }
    }

    pub fn object_bytes(&self) -> usize {
        self.objects().map_or(0, Objects::bytes)
    }

    /// The power of two of its usual value. Large values give way first: they cost the least to read again for the room
    /// that they take, and could not use the gaps that small ones leave.
    pub fn value_size(&self) -> usize {
        self.objects().and_then(|objects| objects.mean_length().checked_ilog2()).unwrap_or(0) as usize
    }

    pub fn wants_load(&self) -> bool {
        match self.contents {
            Contents::Unread => true,
            Contents::Loading | Contents::Loaded(_) => false,
            Contents::Declined { since } => since.elapsed() >= RETRY,
        }
    }

    pub fn decline(&mut self) {
        self.contents = Contents::Declined { since: Instant::now() };
    }

    /// Makes room, at the cost of some values or else of all the objects.
    pub fn shed(&mut self) {
        if let Contents::Loaded(objects) = &mut self.contents
            && !objects.shed()
        {
            self.decline();
        }
    }

    /// Describes a change, unless there is nobody to keep it for.
    pub fn describe(&self, Committed { change, attributes, .. }: Committed) -> Option<Change<Item>> {
        if self.watchers.count() == 0 && matches!(self.contents, Contents::Unread | Contents::Declined { .. }) {
            return None;
        }
        let before = change.before.map(|record| {
            let cached = self.objects().and_then(|objects| objects.get(&record.key));
            match cached.filter(|item| item.revision() == record.revision) {
                None => self.describer.lasting_item(record, None),
                Some(Item::Outline(outline)) => self.describer.lasting_item(record, Some(outline.attributes.clone())),
                Some(item) => item.clone(),
            }
        });
        let after = change.after.map(|record| self.describer.lasting_item(record, attributes));
        Some(Change { revision: change.revision, before, after })
    }

    /// Says by how much the objects and the history have grown.
    pub fn apply(&mut self, change: Change<Item>) -> usize {
        let (objects, history) = (self.object_bytes(), self.history.bytes());
        if let Contents::Loaded(objects) = &mut self.contents {
            objects.apply(&change);
        }
        self.history.push(change);
        if !matches!(self.contents, Contents::Loading) {
            self.history.forget_read(|| self.watchers.first_unread());
        }
        self.object_bytes().saturating_sub(objects) + self.history.bytes().saturating_sub(history)
    }

    /// Takes the objects as they were at `revision` and brings them up to date.
    pub fn install(&mut self, mut objects: Objects, revision: Revision) {
        let Some(missed) = self.history.after(revision) else {
            // The history moved on during the load. The next read starts another.
            self.contents = Contents::Unread;
            return;
        };
        missed.for_each(|change| objects.apply(change));
        self.contents = Contents::Loaded(objects);
    }
}
