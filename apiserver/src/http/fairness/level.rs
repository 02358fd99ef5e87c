//! A priority level: its seats, and the queues in which requests wait for one.
//!
//! Each flow is dealt a hand of the queues, and joins the shortest. A flow that floods the level so fills only its own
//! hand. A seat that comes free goes to the head of a queue whose flow holds the fewest, and among those to each queue
//! in turn.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::shares::{Bounds, Demand, Queuing};

/// However many queues a level is given.
const MAX_WAITING: usize = 12_800;
/// This fraction of a level's seats, as far as they are borrowed, is kept for flows that hold fewer than that. A
/// newcomer so finds room beside a flow that never lets go.
const RESERVE_SHARE: usize = 8;

#[derive(Default)]
pub(super) struct Level(Mutex<Occupancy>);

#[derive(Default)]
struct Occupancy {
    bounds: Bounds,
    /// `None` if what finds no seat is refused.
    queuing: Option<Queuing>,
    limit: usize,
    executing: usize,
    waiting: usize,
    demand: Demand,
    tickets: u64,
    /// The seats of each flow that has any.
    held: HashMap<u64, usize>,
    /// Only those in which somebody waits.
    queues: HashMap<u32, Queue>,
}

struct Queue {
    /// In the order of their tickets.
    waiters: VecDeque<Waiter>,
    /// The newest ticket when it was made, or last had its turn.
    served: u64,
}

struct Waiter {
    ticket: u64,
    flow: Flow,
    seated: oneshot::Sender<()>,
}

#[derive(Clone, Copy)]
pub(super) struct Flow {
    pub(super) hash: u64,
    /// Whether its schema has other flows, for which it leaves the reserve.
    pub(super) has_siblings: bool,
}

/// A seat, or a place in a queue. Dropping it gives up whichever it is.
pub(super) struct Claim {
    level: Arc<Level>,
    flow: u64,
    /// The queue that it joined, and its ticket.
    place: Option<(u32, u64)>,
}

/// Why a request gets no seat, in the order of [`Refusal::LABELS`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::http) enum Refusal {
    ConcurrencyLimit,
    QueueFull,
    TimeOut,
    Memory,
}

impl Refusal {
    pub(super) const LABELS: [&str; 4] = ["concurrency-limit", "queue-full", "time-out", "memory"];
}

/// A level at one moment.
pub(super) struct Snapshot {
    pub(super) bounds: Bounds,
    pub(super) limit: usize,
    pub(super) executing: usize,
    pub(super) waiting: usize,
    pub(super) queues: usize,
    pub(super) peak_demand: usize,
}

impl Level {
    pub(super) fn configure(&self, bounds: Bounds, queuing: Option<Queuing>) {
        let occupancy = &mut *self.0.lock();
        (occupancy.bounds, occupancy.queuing) = (bounds, queuing);
    }

    pub(super) fn set_limit(&self, limit: usize) {
        let occupancy = &mut *self.0.lock();
        occupancy.limit = limit;
        occupancy.seat_waiters();
    }

    /// Its demand, after so many periods have ended.
    pub(super) fn demand(&self, periods: u32) -> (Bounds, Demand) {
        let occupancy = &mut *self.0.lock();
        occupancy.demand.age(periods, occupancy.executing + occupancy.waiting);
        (occupancy.bounds, occupancy.demand)
    }

    /// Whether a request would find no seat only because the level has lent some. If so, it now wants them all back.
    pub(super) fn recalls_loans(&self) -> bool {
        let occupancy = &mut *self.0.lock();
        let recalls = occupancy.executing >= occupancy.limit && occupancy.limit < occupancy.bounds.nominal;
        if recalls {
            occupancy.demand.note(occupancy.bounds.nominal);
        }
        recalls
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        let Occupancy { bounds, limit, executing, waiting, ref queues, demand, .. } = *self.0.lock();
        Snapshot { bounds, limit, executing, waiting, queues: queues.len(), peak_demand: demand.peak() }
    }

    /// A seat, if one is free and nobody waits for it.
    pub(super) fn seat(self: &Arc<Self>, flow: Flow) -> Option<Claim> {
        self.0.lock().take_free_seat(flow).then(|| Claim { level: self.clone(), flow: flow.hash, place: None })
    }

    /// A claim that may have to wait comes with the signal that it has been seated.
    pub(super) fn claim(self: &Arc<Self>, flow: Flow) -> Result<(Claim, Option<oneshot::Receiver<()>>), Refusal> {
        let occupancy = &mut *self.0.lock();
        let (place, signal) = match occupancy.take_free_seat(flow) {
            true => (None, None),
            false => occupancy.enqueue(flow).map(|(place, signal)| (Some(place), Some(signal)))?,
        };
        Ok((Claim { level: self.clone(), flow: flow.hash, place }, signal))
    }
}

/// Different queues, always the same for one flow.
fn hand(flow: u64, queuing: Queuing) -> Vec<u32> {
    let (mut dealer, mut hand) = (fastrand::Rng::with_seed(flow), Vec::new());
    while hand.len() < queuing.hand_size.min(queuing.queues) as usize {
        let card = dealer.u32(..queuing.queues);
        hand.extend((!hand.contains(&card)).then_some(card));
    }
    hand
}

impl Occupancy {
    fn held_by(&self, flow: Flow) -> usize {
        self.held.get(&flow.hash).copied().unwrap_or(0)
    }

    fn has_seat_for(&self, flow: Flow) -> bool {
        if self.bounds.is_exempt {
            return true;
        }
        // A level without seats still serves one request at a time.
        let free = self.limit.max(1).saturating_sub(self.executing);
        let reserve = match flow.has_siblings && self.queuing.is_some() {
            true => (self.limit / RESERVE_SHARE).min(self.limit.saturating_sub(self.bounds.nominal)),
            false => 0,
        };
        free > reserve || free > 0 && self.held_by(flow) < reserve
    }

    fn take_free_seat(&mut self, flow: Flow) -> bool {
        let is_free = self.waiting == 0 && self.has_seat_for(flow);
        if is_free {
            self.occupy(flow);
            self.demand.note(self.executing);
        }
        is_free
    }

    fn occupy(&mut self, flow: Flow) {
        self.executing += 1;
        *self.held.entry(flow.hash).or_default() += 1;
    }

    fn enqueue(&mut self, flow: Flow) -> Result<((u32, u64), oneshot::Receiver<()>), Refusal> {
        let queuing = self.queuing.ok_or(Refusal::ConcurrencyLimit)?;
        let length = |number: &u32| self.queues.get(number).map_or(0, |queue| queue.waiters.len());
        let shortest = hand(flow.hash, queuing).into_iter().min_by_key(length);
        let number =
            shortest.filter(|it| length(it) < queuing.queue_length_limit as usize && self.waiting < MAX_WAITING);
        let (number, (seated, signal)) = (number.ok_or(Refusal::QueueFull)?, oneshot::channel());
        self.tickets += 1;
        let ticket = self.tickets;
        let queue = self.queues.entry(number).or_insert_with(|| Queue { waiters: VecDeque::new(), served: ticket });
        queue.waiters.push_back(Waiter { ticket, flow, seated });
        self.waiting += 1;
        self.demand.note(self.executing + self.waiting);
        self.seat_waiters();
        Ok(((number, ticket), signal))
    }

    /// `None` if that ticket waits no longer.
    fn dequeue(&mut self, number: u32, ticket: u64) -> Option<Waiter> {
        let waiters = &mut self.queues.get_mut(&number)?.waiters;
        let waiter = waiters.remove(waiters.binary_search_by_key(&ticket, |waiter| waiter.ticket).ok()?)?;
        if waiters.is_empty() {
            self.queues.remove(&number);
        }
        self.waiting -= 1;
        Some(waiter)
    }

    fn seat_waiters(&mut self) {
        while self.waiting > 0 && self.executing < self.limit.max(1) {
            let heads = self.queues.iter().filter_map(|(number, queue)| Some((*number, queue, queue.waiters.front()?)));
            let heads = heads.filter(|(_, _, head)| self.has_seat_for(head.flow));
            let next = heads.min_by_key(|(_, queue, head)| (self.held_by(head.flow), queue.served));
            let Some((number, ticket)) = next.map(|(number, _, head)| (number, head.ticket)) else { return };
            let Some(waiter) = self.dequeue(number, ticket) else { return };
            self.tickets += 1;
            self.queues.get_mut(&number).into_iter().for_each(|queue| queue.served = self.tickets);
            self.occupy(waiter.flow);
            let _ = waiter.seated.send(());
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let occupancy = &mut *self.level.0.lock();
        if self.place.and_then(|(number, ticket)| occupancy.dequeue(number, ticket)).is_none() {
            occupancy.executing -= 1;
            match occupancy.held.get_mut(&self.flow) {
                Some(held) if *held > 1 => *held -= 1,
                _ => drop(occupancy.held.remove(&self.flow)),
            }
        }
        occupancy.seat_waiters();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUEUING: Queuing = Queuing { queues: 64, hand_size: 2, queue_length_limit: 3 };

    fn level(nominal: usize, limit: usize, queuing: Option<Queuing>) -> Arc<Level> {
        let level = Arc::<Level>::default();
        level.configure(Bounds { nominal, ..Bounds::default() }, queuing);
        level.set_limit(limit);
        level
    }

    fn flow(hash: u64) -> Flow {
        Flow { hash, has_siblings: true }
    }

    fn is_seated((_, signal): &mut (Claim, Option<oneshot::Receiver<()>>)) -> bool {
        signal.take_if(|signal| signal.try_recv().is_ok());
        signal.is_none()
    }

    #[test]
    fn a_flood_fills_only_its_own_hand_and_the_next_seat_goes_to_another() {
        let level = level(2, 2, Some(QUEUING));
        let mut flood: Vec<_> = std::iter::from_fn(|| level.claim(flow(1)).ok()).collect();
        assert_eq!((flood.len(), level.claim(flow(1)).err()), (2 + 2 * 3, Some(Refusal::QueueFull)));
        let mut other = level.claim(flow(2)).unwrap();
        assert!(!is_seated(&mut other));
        flood.remove(0);
        assert!(is_seated(&mut other) && !is_seated(&mut flood[1]));
        drop((flood, other));
        let occupancy = level.0.lock();
        assert_eq!(
            (occupancy.executing, occupancy.waiting, occupancy.held.len(), occupancy.queues.len()),
            (0, 0, 0, 0)
        );
    }

    #[test]
    fn with_one_seat_the_queues_take_turns() {
        let level = level(1, 1, Some(QUEUING));
        let mut claims: Vec<_> = [1, 1, 1, 1, 1, 1, 1, 2].map(|hash| level.claim(flow(hash)).unwrap()).into();
        let mut order = Vec::new();
        while let Some(seated) = claims.iter_mut().position(is_seated) {
            order.push(claims.remove(seated).0.flow);
        }
        assert_eq!(order, [1, 1, 1, 2, 1, 1, 1, 1]);
    }

    #[test]
    fn a_flow_that_never_lets_go_leaves_some_borrowed_seats_to_others() {
        for (nominal, taken) in [(16, 16), (15, 15), (4, 14)] {
            let level = level(nominal, 16, Some(QUEUING));
            let mut flood: Vec<_> = std::iter::from_fn(|| level.claim(flow(1)).ok()).collect();
            assert_eq!(flood.iter_mut().map(is_seated).filter(|seated| *seated).count(), taken);
            assert_eq!(is_seated(&mut level.claim(flow(2)).unwrap()), taken < 16);
        }
    }

    #[test]
    fn a_level_without_queues_refuses_and_one_without_seats_serves_one() {
        let level = level(0, 0, None);
        let _only = level.claim(flow(1)).unwrap();
        assert_eq!(level.claim(flow(2)).err(), Some(Refusal::ConcurrencyLimit));
    }
}
