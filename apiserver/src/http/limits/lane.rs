//! A number of seats, shared fairly between users.
//!
//! A user gets another seat only while it holds fewer than three times as many as are free. One user can so fill three
//! quarters of a lane, a second three quarters of the rest, and a newcomer finds a seat even if the others never let
//! go. Places in the queue are shared by the same rule. A seat that comes free goes to whoever holds the fewest.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::oneshot;

const SHARE: usize = 3;

pub(super) struct Lane {
    seats: usize,
    occupancy: Mutex<Occupancy>,
}

struct Occupancy {
    free_seats: usize,
    free_places: usize,
    waiting: usize,
    tickets: u64,
    /// Only those who hold or want a seat.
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
    seated: oneshot::Sender<()>,
}

/// Seats, or a place in the queue for them. Dropping it gives up whichever it is.
pub(in crate::http) struct Claim {
    lane: Arc<Lane>,
    user: Arc<str>,
    ticket: u64,
    weight: usize,
}

impl Share {
    fn may_take(&self, weight: usize, free: usize) -> bool {
        weight <= free && self.held < free.saturating_mul(SHARE)
    }
}

impl Lane {
    pub(super) fn new(seats: usize, places: usize) -> Arc<Self> {
        let occupancy =
            Occupancy { free_seats: seats, free_places: places, waiting: 0, tickets: 0, users: HashMap::default() };
        Arc::new(Lane { seats, occupancy: Mutex::new(occupancy) })
    }

    /// `None` if the queue is full. A claim that has to wait comes with the signal that it has been seated.
    pub(super) fn claim(self: &Arc<Self>, user: &str, weight: usize) -> Option<(Claim, Option<oneshot::Receiver<()>>)> {
        let (user, weight) = (Arc::<str>::from(user), weight.min(self.seats));
        let occupancy = &mut *self.occupancy.lock();
        occupancy.tickets += 1;
        let (ticket, share) = (occupancy.tickets, occupancy.users.entry(user.clone()).or_default());
        let signal = if share.queue.is_empty() && share.may_take(weight, occupancy.free_seats) {
            share.held += weight;
            occupancy.free_seats -= weight;
            None
        } else if share.queue.len() < occupancy.free_places.saturating_mul(SHARE) {
            let (seated, signal) = oneshot::channel();
            share.queue.push_back(Waiter { ticket, weight, seated });
            occupancy.free_places -= 1;
            occupancy.waiting += 1;
            Some(signal)
        } else {
            occupancy.forget_if_idle(&user);
            return None;
        };
        Some((Claim { lane: self.clone(), user, ticket, weight }, signal))
    }
}

impl Occupancy {
    fn forget_if_idle(&mut self, user: &str) {
        if self.users.get(user).is_some_and(|share| share.held == 0 && share.queue.is_empty()) {
            self.users.remove(user);
        }
    }

    fn seat_waiters(&mut self) {
        while self.waiting > 0 {
            let free = self.free_seats;
            let ready = |share: &&mut Share| share.queue.front().is_some_and(|next| share.may_take(next.weight, free));
            let next = self.users.values_mut().filter(ready).min_by_key(|share| (share.held, share.queue[0].ticket));
            let Some((Some(waiter), share)) = next.map(|share| (share.queue.pop_front(), share)) else { return };
            share.held += waiter.weight;
            self.free_seats -= waiter.weight;
            self.free_places += 1;
            self.waiting -= 1;
            let _ = waiter.seated.send(());
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let occupancy = &mut *self.lane.occupancy.lock();
        let Some(share) = occupancy.users.get_mut(&self.user) else { return };
        if let Ok(place) = share.queue.binary_search_by_key(&self.ticket, |waiter| waiter.ticket) {
            share.queue.remove(place);
            occupancy.free_places += 1;
            occupancy.waiting -= 1;
        } else {
            share.held -= self.weight;
            occupancy.free_seats += self.weight;
        }
        occupancy.forget_if_idle(&self.user);
        occupancy.seat_waiters();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_user_takes_neither_all_seats_nor_all_places() {
        let lane = Lane::new(8, 4);
        let greedy: Vec<_> = std::iter::from_fn(|| lane.claim("greedy", 1)).collect();
        assert_eq!((greedy.len(), greedy.iter().filter(|(_, signal)| signal.is_none()).count()), (9, 6));
        assert!(lane.claim("other", 1).unwrap().1.is_none());
        drop(greedy);
        let occupancy = lane.occupancy.lock();
        assert_eq!((occupancy.free_seats, occupancy.free_places, occupancy.users.len()), (8, 4, 0));
    }

    #[test]
    fn a_free_seat_goes_to_whoever_holds_the_fewest() {
        let lane = Lane::new(2, 8);
        let [first, _second, mut third, mut other] = ["a", "a", "a", "b"].map(|user| lane.claim(user, 1).unwrap());
        drop(first);
        assert!(other.1.as_mut().unwrap().try_recv().is_ok());
        assert!(third.1.as_mut().unwrap().try_recv().is_err());
        drop(other);
        assert!(third.1.as_mut().unwrap().try_recv().is_ok());
    }

    #[test]
    fn a_request_heavier_than_the_lane_takes_all_of_it() {
        let lane = Lane::new(2, 0);
        let _heavy = lane.claim("a", 25).unwrap();
        assert!(lane.claim("b", 1).is_none());
    }
}
