//! Watches: a cursor into a collection's history.

use std::sync::Arc;

use tokio::time::Instant;

use crate::backend::{Change, Limit};
use crate::cache::Watcher;
use crate::item::Item;
use crate::key_range::KeyRange;
use crate::store::PATIENCE;
use crate::{Collection, Entry, Error, Result, Revision, Selection};

/// A watcher whose client has stalled holds one of these, encoded.
const BATCH: Limit = Limit { items: 256, bytes: 32 << 10 };

/// Where a watch begins.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Start {
    /// Every change after this revision.
    After(Revision),
    /// Every change from now on.
    Present,
    /// `Added` for each present object, then `InitialStateEnd`, then every change.
    InitialState { not_older_than: Option<Revision> },
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// The object was created or entered the selection.
    Added(Arc<Entry>),
    Modified(Arc<Entry>),
    /// The write at `revision` deleted the object or took it out of the selection. `entry` is its state before.
    Deleted {
        entry: Arc<Entry>,
        revision: Revision,
    },
    /// The events so far are the state at this revision.
    InitialStateEnd(Revision),
}

/// A stream of changes, in order and once each. It holds no queue: a slow reader catches up from history.
pub struct Watch {
    collection: Collection,
    selection: Selection,
    watcher: Arc<Watcher>,
    /// The selection's changes up to here are found by reading history. `watcher` is told of the later ones.
    horizon: Revision,
    state: State,
}

enum State {
    /// The start names a revision that the store has yet to reach.
    Ahead { start: Start, deadline: Instant },
    /// Sending the objects that were in `rest` at `revision`.
    Initial { revision: Revision, rest: KeyRange },
    /// Everything up to `cursor` has been sent.
    Following { cursor: Revision },
    /// Over for good.
    Failed(Error),
}

impl Start {
    fn oldest(self) -> Option<Revision> {
        match self {
            Self::After(revision) => Some(revision),
            Self::Present => None,
            Self::InitialState { not_older_than } => not_older_than,
        }
    }

    fn state(self, present: Revision, selection: &Selection) -> State {
        match self {
            _ if self.oldest() > Some(present) => State::Ahead { start: self, deadline: Instant::now() + PATIENCE },
            Self::After(cursor) => State::Following { cursor },
            Self::Present => State::Following { cursor: present },
            Self::InitialState { .. } => State::Initial { revision: present, rest: selection.range.clone() },
        }
    }
}

impl Collection {
    /// Starts a watch. "The present" is the time of this call. A start that is too old or too far ahead is reported by
    /// [`Watch::next`], since a client must get it as an event.
    pub async fn watch(&self, selection: Selection, start: Start) -> Result<Watch> {
        let state = start.state(self.core.present().await?, &selection);
        let (watcher, horizon) = self.core.cache.subscribe(&self.name, &selection)?;
        Ok(Watch { collection: self.clone(), selection, watcher, horizon, state })
    }
}

impl Watch {
    /// Waits for the next events: at least one, and a bounded number. Dropping the future loses none.
    /// An error ends the watch, and every later call repeats it.
    pub async fn next(&mut self) -> Result<Vec<Event>> {
        loop {
            let mut events = Vec::new();
            if let Err(error) = self.step(&mut events).await {
                self.state = State::Failed(error.clone());
                if events.is_empty() {
                    return Err(error);
                }
            }
            if !events.is_empty() {
                return Ok(events);
            }
        }
    }

    /// Whether the watch is past its start and its initial state, and has not failed.
    pub fn is_following(&self) -> bool {
        matches!(self.state, State::Following { .. })
    }

    /// The highest revision from which a new watch would miss nothing that this one has yet to return: the one for a
    /// bookmark. `None` until the initial state is complete, while the start is ahead of the store, and after an error.
    pub fn progress(&self) -> Option<Revision> {
        let State::Following { cursor } = self.state else { return None };
        if cursor < self.horizon {
            return Some(cursor);
        }
        // In this order: watchers are told of a change before the cache's revision includes it.
        let present = self.collection.core.cache.revision();
        Some(cursor.max(self.watcher.first_pending().map_or(present, Revision::previous)))
    }

    /// No await follows a change to `self` or `events`, which is what makes `next` safe to cancel.
    /// The rare steps are boxed, so that a thousand watchers of one change touch little memory.
    async fn step(&mut self, events: &mut Vec<Event>) -> Result<()> {
        match &mut self.state {
            State::Ahead { start, deadline } => {
                let present = Box::pin(self.collection.core.at_least(start.oldest(), Some(*deadline))).await?;
                self.state = start.state(present, &self.selection);
            }
            State::Initial { revision, rest } => {
                let scan = Box::pin(self.collection.scan(&self.selection, rest, *revision, BATCH)).await?;
                for item in &scan.items {
                    events.extend(selected(&self.selection, Some(item))?.map(Event::Added));
                }
                match scan.last {
                    Some(last) if scan.more => rest.skip_past(&last),
                    _ => {
                        events.push(Event::InitialStateEnd(*revision));
                        self.state = State::Following { cursor: *revision };
                    }
                }
            }
            State::Following { cursor } if *cursor < self.horizon => {
                let chunk = self.collection.changes(&self.selection.range, *cursor, self.horizon, BATCH).await?;
                for change in &chunk.items {
                    events.extend(event(&self.selection, change)?);
                }
                *cursor = chunk.items.last().filter(|_| chunk.more).map_or(self.horizon, |last| last.revision);
            }
            State::Following { cursor } => {
                // Skipping what lies before `first` keeps a quiet watch alive while history is dropped behind it.
                let (first, last) = self.watcher.take_pending().await?;
                *cursor = first.previous().max(*cursor);
                self.horizon = last;
            }
            State::Failed(error) => return Err(error.clone()),
        }
        Ok(())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.collection.core.cache.unsubscribe(&self.collection.name, &self.watcher);
    }
}

fn selected(selection: &Selection, item: Option<&Item>) -> Result<Option<Arc<Entry>>> {
    let admitted = item.filter(|item| selection.admits(item));
    Ok(admitted.map(Item::entry).transpose()?.filter(|entry| selection.passes(entry)))
}

fn event(selection: &Selection, change: &Change<Item>) -> Result<Option<Event>> {
    Ok(match (selected(selection, change.before.as_ref())?, selected(selection, change.after.as_ref())?) {
        (None, Some(entry)) => Some(Event::Added(entry)),
        (Some(_), Some(entry)) => Some(Event::Modified(entry)),
        (Some(entry), None) => Some(Event::Deleted { entry, revision: change.revision }),
        (None, None) => None,
    })
}
