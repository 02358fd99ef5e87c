//! Counts what an evaluation spends.
//!
//! *Cost* is Kubernetes' measure, which users plan with. It misses some real effort: comparing two deep objects or
//! joining two long lists costs 1. So *work* is counted beside it, about one unit for each byte that is allocated.

use super::Error;

const MAX_COST: u64 = 1_000_000;
const MAX_WORK: u64 = 64 << 20;
const MAX_TOTAL_WORK: u64 = 4 * MAX_WORK;
/// The work of making, copying or visiting one value.
const VALUE_WORK: usize = 32;

/// What is left for all the expressions that are evaluated for one object.
#[derive(Debug, Clone)]
pub struct Budget {
    cost: u64,
    work: u64,
}

impl Budget {
    /// For the rules of a custom resource, or of one binding of a policy.
    pub const PER_OBJECT: u64 = 10_000_000;
    /// For one list of match conditions.
    pub const MATCH_CONDITIONS: u64 = 2_500_000;

    pub fn new(cost: u64) -> Budget {
        Budget { cost, work: MAX_TOTAL_WORK }
    }

    pub fn remaining(&self) -> u64 {
        self.cost
    }

    pub(super) fn settle(&mut self, meter: &Meter) -> Result<(), Error> {
        let left = self.cost.checked_sub(meter.cost).zip(self.work.checked_sub(meter.work.min(MAX_WORK)));
        (self.cost, self.work) = left.unwrap_or_default();
        left.map(drop).ok_or(Error::OutOfBudget)
    }
}

/// What one expression has spent.
#[derive(Default)]
pub(super) struct Meter {
    cost: u64,
    work: u64,
}

impl Meter {
    pub(super) fn charge(&mut self, cost: u64) -> Result<(), Error> {
        self.cost = self.cost.saturating_add(cost);
        if self.cost > MAX_COST { Err(Error::CostLimit) } else { Ok(()) }
    }

    /// Call this before allocating.
    pub(super) fn bytes(&mut self, count: usize) -> Result<(), Error> {
        self.work = self.work.saturating_add(count as u64);
        if self.work > MAX_WORK { Err(Error::CostLimit) } else { Ok(()) }
    }

    pub(super) fn values(&mut self, count: usize) -> Result<(), Error> {
        self.bytes(count.saturating_mul(VALUE_WORK))
    }

    /// For text that is read and not copied.
    pub(super) fn scan(&mut self, length: usize) -> Result<(), Error> {
        self.bytes(length / VALUE_WORK)
    }
}
