//! The pods that are still to be bound, and whose turn it is. It has one entry for each such pod, and no more.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use coracle_schema::Text;
use foldhash::HashMap;

use crate::changes::Changes;

/// Waiting pods are tried again together, so that the highest priority gets the room that came free. After each such
/// round comes a pause, which grows with the round, so that hopeless pods cannot keep new ones from their turn.
const LEAST_PAUSE: Duration = Duration::from_millis(10);
const PAUSE_PER_POD: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// The highest priority goes first, and then the lowest revision at which a pod was first seen.
pub type Rank = (Reverse<i64>, u64);

#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    Now,
    /// After one of these changes, or at this time.
    After(Changes, Option<Instant>),
}

/// Why a pod has no node yet, for the metrics.
#[derive(Clone, Copy)]
pub enum Wait {
    Active,
    Backoff,
    Unschedulable,
    Gated,
}

struct Place {
    rank: Rank,
    turn: Turn,
    /// `None` during its turn, and once it has a node.
    wait: Option<Wait>,
    /// A pod gets no turn while something is being written for it.
    is_busy: bool,
}

#[derive(Default)]
pub struct Queue {
    places: HashMap<Text, Place>,
    ready: BTreeSet<(Rank, Text)>,
    waiting: HashMap<Text, Changes>,
    deadlines: BTreeSet<(Instant, Text)>,
    /// Since the last round.
    changes: Changes,
    pause_ends: Option<Instant>,
    /// By [`Wait`].
    counts: [usize; 4],
}

impl Turn {
    pub const NEVER: Turn = Turn::After(Changes::NONE, None);
}

impl Queue {
    pub fn add(&mut self, key: &Text, rank: Rank) {
        self.remove(key);
        self.insert(key, Place { rank, turn: Turn::Now, wait: Some(Wait::Active), is_busy: false });
    }

    pub fn remove(&mut self, key: &Text) {
        self.take(key);
        // A burst of pods leaves no large table behind.
        if self.places.is_empty() {
            self.places.shrink_to(64);
            self.waiting.shrink_to(0);
        }
    }

    pub fn set_turn(&mut self, key: &Text, turn: Turn) {
        // A pod that has its node, and comes back for its binding, is not waiting for one.
        let wait = |place: &Place| place.wait.filter(|_| turn == Turn::Now).map(|_| Wait::Active);
        self.take(key).into_iter().for_each(|place| self.insert(key, Place { turn, wait: wait(&place), ..place }));
    }

    /// Sets the turn of a pod that has got no node.
    pub fn put_back(&mut self, key: &Text, turn: Turn, wait: Wait) {
        self.take(key).into_iter().for_each(|place| self.insert(key, Place { turn, wait: Some(wait), ..place }));
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    pub fn counts(&self) -> [usize; 4] {
        self.counts
    }

    pub fn set_busy(&mut self, key: &Text, is_busy: bool) {
        self.take(key).into_iter().for_each(|place| self.insert(key, Place { is_busy, ..place }));
    }

    fn insert(&mut self, key: &Text, place: Place) {
        match place.turn {
            Turn::Now => self.ready.extend((!place.is_busy).then(|| (place.rank, key.clone()))),
            Turn::After(changes, deadline) => {
                self.waiting.extend((changes != Changes::NONE).then(|| (key.clone(), changes)));
                self.deadlines.extend(deadline.map(|deadline| (deadline, key.clone())));
            }
        }
        place.wait.into_iter().for_each(|wait| self.counts[wait as usize] += 1);
        self.places.insert(key.clone(), place);
    }

    fn take(&mut self, key: &Text) -> Option<Place> {
        let place = self.places.remove(key)?;
        place.wait.into_iter().for_each(|wait| self.counts[wait as usize] -= 1);
        self.ready.remove(&(place.rank, key.clone()));
        self.waiting.remove(key);
        if let Turn::After(_, Some(deadline)) = place.turn {
            self.deadlines.remove(&(deadline, key.clone()));
        }
        Some(place)
    }

    /// It stays the first until it is given another turn.
    pub fn first(&self) -> Option<&Text> {
        self.ready.first().map(|(_, key)| key)
    }

    pub fn note(&mut self, changes: Changes) {
        self.changes |= changes.when(!self.waiting.is_empty());
    }

    /// Gives their turn to the pods whose time or change has come.
    pub fn advance(&mut self, now: Instant) {
        while let Some((_, key)) = self.deadlines.first().filter(|(deadline, _)| *deadline <= now).cloned() {
            self.set_turn(&key, Turn::Now);
        }
        if self.changes == Changes::NONE || self.pause_ends.is_some_and(|end| now < end) {
            return;
        }
        let changes = std::mem::take(&mut self.changes);
        let due = self.waiting.iter().filter(|(_, awaited)| awaited.overlap(changes));
        let due: Vec<_> = due.map(|(key, _)| key.clone()).collect();
        self.pause_ends = Some(now + LONGEST_PAUSE.min(LEAST_PAUSE + PAUSE_PER_POD * due.len() as u32));
        due.iter().for_each(|key| self.set_turn(key, Turn::Now));
    }

    /// When [`Self::advance`] has something to do. `None` while nothing changes.
    pub fn next_deadline(&self) -> Option<Instant> {
        let round = self.pause_ends.filter(|_| self.changes != Changes::NONE);
        self.deadlines.first().map(|(deadline, _)| *deadline).into_iter().chain(round).min()
    }
}
