//! Room for what takes much memory, shared fairly between users, whatever their priority.
//!
//! A user gets more only while it holds less than three times what is free. One user can so fill three quarters, a
//! second three quarters of the rest, and a newcomer finds room even if the others never let go. Places in the queue are
//! shared by the same rule. What comes free goes to whoever holds the least.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::oneshot;

const SHARE: usize = 3;

pub(super) struct Room {
    size: usize,
    occupancy: Mutex<Occupancy>,
}

struct Occupancy {
    free: usize,
    free_places: usize,
    waiting: usize,
    tickets: u64,
    /// Only those who hold or want some.
    users: HashMap<Arc<str>, Share>,
}

#[derive(Default)]
struct Share {
    held: usize,
    /// In the order of their tickets.
    queue: VecDeque<Waiter>,
}

struct Waiter {
    ticket: u64,
    weight: usize,
    admitted: oneshot::Sender<()>,
}

/// Some of the room, or a place in the queue for it. Dropping it gives up whichever it is.
pub(in crate::http) struct Claim {
    room: Arc<Room>,
    user: Arc<str>,
    ticket: u64,
    weight: usize,
}

impl Share {
    fn may_take(&self, weight: usize, free: usize) -> bool {
        weight <= free && self.held < free.saturating_mul(SHARE)
    }
}

impl Room {
    pub(super) fn new(size: usize, places: usize) -> Arc<Self> {
        let occupancy =
            Occupancy { free: size, free_places: places, waiting: 0, tickets: 0, users: HashMap::default() };
        Arc::new(Room { size, occupancy: Mutex::new(occupancy) })
    }

    /// `None` if the queue is full. A claim that has to wait comes with the signal that it has been admitted.
    pub(super) fn claim(self: &Arc<Self>, user: &str, weight: usize) -> Option<(Claim, Option<oneshot::Receiver<()>>)> {
        let (user, weight) = (Arc::<str>::from(user), weight.min(self.size));
        let occupancy = &mut *self.occupancy.lock();
        occupancy.tickets += 1;
        let (ticket, share) = (occupancy.tickets, occupancy.users.entry(user.clone()).or_default());
        let signal = if share.queue.is_empty() && share.may_take(weight, occupancy.free) {
            share.held += weight;
            occupancy.free -= weight;
            None
        } else if share.queue.len() < occupancy.free_places.saturating_mul(SHARE) {
            let (admitted, signal) = oneshot::channel();
            share.queue.push_back(Waiter { ticket, weight, admitted });
            occupancy.free_places -= 1;
            occupancy.waiting += 1;
            Some(signal)
        } else {
            occupancy.forget_if_idle(&user);
            return None;
        };
        Some((Claim { room: self.clone(), user, ticket, weight }, signal))
    }
}

impl Occupancy {
    fn forget_if_idle(&mut self, user: &str) {
        if self.users.get(user).is_some_and(|share| share.held == 0 && share.queue.is_empty()) {
            self.users.remove(user);
        }
    }

    fn admit_waiters(&mut self) {
        while self.waiting > 0 {
            let free = self.free;
            let ready = |share: &&mut Share| share.queue.front().is_some_and(|next| share.may_take(next.weight, free));
            let next = self.users.values_mut().filter(ready).min_by_key(|share| (share.held, share.queue[0].ticket));
            let Some((Some(waiter), share)) = next.map(|share| (share.queue.pop_front(), share)) else { return };
            share.held += waiter.weight;
            self.free -= waiter.weight;
            self.free_places += 1;
            self.waiting -= 1;
            let _ = waiter.admitted.send(());
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let occupancy = &mut *self.room.occupancy.lock();
        let Some(share) = occupancy.users.get_mut(&self.user) else { return };
        if let Ok(place) = share.queue.binary_search_by_key(&self.ticket, |waiter| waiter.ticket) {
            share.queue.remove(place);
            occupancy.free_places += 1;
            occupancy.waiting -= 1;
        } else {
            share.held -= self.weight;
            occupancy.free += self.weight;
        }
        occupancy.forget_if_idle(&self.user);
        occupancy.admit_waiters();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_user_takes_neither_all_room_nor_all_places() {
        let room = Room::new(8, 4);
        let greedy: Vec<_> = std::iter::from_fn(|| room.claim("greedy", 1)).collect();
        assert_eq!((greedy.len(), greedy.iter().filter(|(_, signal)| signal.is_none()).count()), (9, 6));
        assert!(room.claim("other", 1).unwrap().1.is_none());
        drop(greedy);
        let occupancy = room.occupancy.lock();
        assert_eq!((occupancy.free, occupancy.free_places, occupancy.users.len()), (8, 4, 0));
    }

    #[test]
    fn what_comes_free_goes_to_whoever_holds_the_fewest() {
        let room = Room::new(2, 8);
        let [first, _second, mut third, mut other] = ["a", "a", "a", "b"].map(|user| room.claim(user, 1).unwrap());
        drop(first);
        assert!(other.1.as_mut().unwrap().try_recv().is_ok());
        assert!(third.1.as_mut().unwrap().try_recv().is_err());
        drop(other);
        assert!(third.1.as_mut().unwrap().try_recv().is_ok());
    }

    #[test]
    fn a_request_heavier_than_the_room_takes_all_of_it() {
        let room = Room::new(2, 0);
        let _heavy = room.claim("a", 25).unwrap();
        assert!(room.claim("b", 1).is_none());
    }
}
