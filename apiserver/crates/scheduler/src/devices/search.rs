//! Finds devices for all of a pod's requests on one node, by backtracking.

use std::cell::{Cell, OnceCell, RefCell};

use coracle_kinds::rules::cel::Budget;
use coracle_schema::{Text, Value};

use super::capacity::{consumption, thousandths};
use super::inventory::{Device, Holding, Inventory, Stock};
use super::request::{Alternative, Request};
use crate::digest::Node;

/// What an allocation can list.
const MAX_PER_CLAIM: usize = 32;
/// This bounds the depth of the recursion.
const MAX_PER_POD: usize = 256;
/// Devices tried in combination with others. A search that runs out of steps finds nothing.
const STEPS_PER_NODE: usize = 20_000;
/// Once these are used up, each node gets only enough for a search that seldom turns back.
const STEPS_PER_POD: usize = 200_000;
const FEWEST_STEPS: usize = 2 * MAX_PER_POD;

/// One device for one request.
#[derive(Clone)]
pub struct Pick<'a> {
    pub request: &'a Request<'a>,
    pub alternative: &'a Alternative<'a>,
    pub device: &'a Device<'a>,
    /// Of a device that is shared.
    pub consumed: Vec<(&'a Text, Value)>,
}

pub struct Allocator<'a> {
    inventory: Inventory<'a>,
    budget: RefCell<Budget>,
    steps: Cell<usize>,
    pub error: OnceCell<String>,
}

/// The devices that could each serve an alternative, and how many of them it needs.
type Shortlist<'a> = (Vec<Pick<'a>>, usize);

struct Search<'a> {
    inventory: &'a Inventory<'a>,
    picks: Vec<Pick<'a>>,
    steps: usize,
}

impl<'a> Allocator<'a> {
    pub fn new(inventory: Inventory<'a>) -> Self {
        let budget = RefCell::new(Budget::new(Budget::PER_OBJECT));
        Allocator { inventory, budget, steps: Cell::new(STEPS_PER_POD), error: OnceCell::new() }
    }

    pub fn search<'s>(&'s self, requests: &[&'s Request<'a>], node: &Node) -> Option<Vec<Pick<'s>>> {
        if self.error.get().is_some() || requests.len() > MAX_PER_POD {
            return None;
        }
        let (devices, steps) = (self.inventory.at(node), self.steps.get().clamp(FEWEST_STEPS, STEPS_PER_NODE));
        let mut search = Search { inventory: &self.inventory, picks: Vec::new(), steps };
        let mut lists = Vec::new();
        for request in requests {
            let own = request.alternatives.iter().map(|it| self.shortlist(&search, request, it, &devices));
            let own = own.collect::<Result<Vec<_>, _>>().map_err(|error| self.error.set(error)).ok()?;
            lists.push(own.into_iter().flatten().collect::<Vec<_>>());
        }
        let is_found = lists.iter().all(|own| !own.is_empty()) && search.fill(&lists);
        self.steps.set(self.steps.get().saturating_sub(steps - search.steps));
        is_found.then_some(search.picks)
    }

    fn shortlist<'s>(
        &self,
        search: &Search<'s>,
        request: &'s Request<'s>,
        alternative: &'s Alternative<'s>,
        devices: &[&'s Device<'s>],
    ) -> Result<Option<Shortlist<'s>>, String> {
        let wants_all = alternative.spec["allocationMode"] == "All";
        // Nobody knows what "all" is while a pool is being published.
        if wants_all && devices.iter().any(|device| !device.is_settled) {
            return Ok(None);
        }
        let mut picks = Vec::new();
        for &device in devices.iter().filter(|device| device.is_settled) {
            if alternative.selects(device, &mut self.budget.borrow_mut())?
                && let Some(consumed) = consumption(device.value, &alternative.spec)
            {
                let consumed = if device.is_shareable() { consumed } else { Vec::new() };
                picks.push(Pick { request, alternative, device, consumed });
            }
        }
        let count = if wants_all { picks.len() } else { alternative.spec["count"].as_u64().unwrap_or(1) as usize };
        picks.retain(|pick| {
            pick.device.taints.iter().all(|taint| taint.is_tolerated(&alternative.tolerations)) && search.admits(pick)
        });
        Ok((1..=picks.len().min(MAX_PER_CLAIM)).contains(&count).then_some((picks, count)))
    }
}

impl<'a> Search<'a> {
    /// `requests` has the shortlist of each alternative of each request that is still to be served.
    fn fill(&mut self, requests: &[Vec<Shortlist<'a>>]) -> bool {
        let Some((first, later)) = requests.split_first() else { return true };
        first.iter().any(|(candidates, count)| self.take(candidates, *count, later))
    }

    /// Takes candidates only in their order, so that no combination is tried twice.
    fn take(&mut self, candidates: &[Pick<'a>], count: usize, later: &[Vec<Shortlist<'a>>]) -> bool {
        if count == 0 {
            return self.fill(later);
        }
        for (position, pick) in candidates.iter().enumerate().take((candidates.len() + 1).saturating_sub(count)) {
            let Some(steps) = self.steps.checked_sub(1) else { return false };
            self.steps = steps;
            if self.admits(pick) {
                self.picks.push(pick.clone());
                if self.take(&candidates[position + 1..], count - 1, later) {
                    return true;
                }
                self.picks.pop();
            }
        }
        false
    }

    fn admits(&self, pick: &Pick<'a>) -> bool {
        self.picks.len() < MAX_PER_POD
            && self.siblings(pick).count() < MAX_PER_CLAIM
            && self.is_available(pick)
            && pick.request.constraints.items().iter().all(|constraint| self.meets(pick, constraint))
    }

    /// Those of the same claim.
    fn siblings(&self, pick: &Pick<'a>) -> impl Iterator<Item = &Pick<'a>> {
        self.picks.iter().filter(|other| other.request.claim == pick.request.claim)
    }

    fn is_available(&self, pick: &Pick<'a>) -> bool {
        let device = pick.device;
        if pick.alternative.is_for_admin() {
            return device.is_shareable() || self.siblings(pick).all(|other| other.device.number != device.number);
        }
        let holders = || self.picks.iter().filter(|other| !other.alternative.is_for_admin());
        let is_held = device.holding != Holding::Free || holders().any(|other| other.device.number == device.number);
        if is_held && (!device.is_shareable() || device.holding == Holding::Exclusive) {
            return false;
        }
        let mut wanted = pick.capacities().chain(device.counters().filter(|_| !is_held)).peekable();
        if wanted.peek().is_none() {
            return true;
        }
        let mut opened: Vec<_> = holders().map(|it| it.device).filter(|it| it.holding == Holding::Free).collect();
        opened.sort_by_key(|device| device.number);
        opened.dedup_by_key(|device| device.number);
        let taken: Vec<_> =
            holders().flat_map(Pick::capacities).chain(opened.iter().flat_map(|it| it.counters())).collect();
        wanted.all(|(stock, amount)| {
            let used: i128 = taken.iter().filter(|(other, _)| *other == stock).map(|(_, amount)| amount).sum();
            used + amount <= self.inventory.left(stock)
        })
    }

    fn meets(&self, pick: &Pick<'a>, constraint: &Value) -> bool {
        let is_bound = |pick: &Pick| pick.request.is_among(pick.alternative, &constraint["requests"]);
        let (name, must_match) = match constraint["matchAttribute"].as_str() {
            Some(name) => (name, true),
            None => (constraint["distinctAttribute"].as_str().unwrap_or_default(), false),
        };
        let own = pick.device.attribute(name);
        let mut others = self.siblings(pick).filter(|other| is_bound(other));
        !is_bound(pick) || !own.is_null() && others.all(|other| (other.device.attribute(name) == own) == must_match)
    }
}

impl<'a> Pick<'a> {
    fn capacities(&self) -> impl Iterator<Item = (Stock<'a>, i128)> {
        self.consumed
            .iter()
            .map(|(name, amount)| (Stock::Capacity(self.device.number, name.as_str()), thousandths(amount)))
    }
}
