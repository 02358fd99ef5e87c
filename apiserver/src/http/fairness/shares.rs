//! How the server's seats are divided between the priority levels, and lent by those that do not need theirs.

use serde::Deserialize;

use super::schema::Metadata;

/// How much of its past demand a level is still credited with after a period. Half is gone in five minutes.
const DECAY: f64 = 0.977;

/// What is kept of a PriorityLevelConfiguration.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Configuration {
    pub(super) metadata: Metadata,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    limited: Option<Shares>,
    exempt: Shares,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Shares {
    nominal_concurrency_shares: u32,
    lendable_percent: u32,
    borrowing_limit_percent: Option<u32>,
    limit_response: Response,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    queuing: Option<Queuing>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Queuing {
    pub(super) queues: u32,
    pub(super) hand_size: u32,
    pub(super) queue_length_limit: u32,
}

/// In seats: what a level keeps however much it lends, its own, and the most that it has by borrowing.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Bounds {
    pub(super) lower: usize,
    pub(super) nominal: usize,
    pub(super) upper: usize,
    pub(super) is_exempt: bool,
}

/// The most seats that a level's requests have held and waited for at once.
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    this_period: usize,
    last_period: usize,
    smoothed: f64,
}

impl Configuration {
    fn shares(&self) -> &Shares {
        self.spec.limited.as_ref().unwrap_or(&self.spec.exempt)
    }

    pub(super) fn weight(&self) -> u64 {
        self.shares().nominal_concurrency_shares.into()
    }

    pub(super) fn queuing(&self) -> Option<Queuing> {
        self.shares().limit_response.queuing
    }

    /// Where the levels of a server with so many `seats` have `all_weights` together.
    pub(super) fn bounds(&self, seats: usize, all_weights: u64) -> Bounds {
        let nominal = (seats as f64 * self.weight() as f64 / all_weights.max(1) as f64).ceil() as usize;
        let part = |percent: u32| (nominal as f64 * f64::from(percent) / 100.0).round() as usize;
        Bounds {
            lower: nominal.saturating_sub(part(self.shares().lendable_percent)),
            nominal,
            upper: nominal.saturating_add(self.shares().borrowing_limit_percent.map_or(seats, part)),
            is_exempt: self.spec.limited.is_none(),
        }
    }
}

impl Demand {
    pub(super) fn note(&mut self, seats: usize) {
        self.this_period = self.this_period.max(seats);
    }

    pub(super) fn peak(&self) -> usize {
        self.this_period.max(self.last_period)
    }

    /// Ends some periods. Only the first of them saw requests arrive, and so many seats are wanted at `present`.
    pub(super) fn age(&mut self, periods: u32, present: usize) {
        if periods > 0 {
            self.smoothed = self.smoothed.max(self.this_period as f64) * DECAY.powf(periods.into());
            self.last_period = if periods == 1 { self.this_period } else { present };
            self.this_period = present;
        }
    }
}

/// The limit of each level. It has as many of its own seats as it has lately wanted, and never under its lower bound.
/// The rest are dealt in proportion to demand, or to the lower bound of a level that wants less than that.
pub(super) fn divide(seats: usize, levels: &[(Bounds, Demand)]) -> Vec<usize> {
    let floor = |(bounds, demand): &(Bounds, Demand)| match bounds.is_exempt {
        true => bounds.lower.max(demand.peak()),
        false => bounds.lower.max(bounds.nominal.min(demand.peak())),
    };
    let share = |level: &(Bounds, Demand), factor: f64| {
        let (floor, (bounds, demand)) = (floor(level) as f64, level);
        let wanted = demand.smoothed.max(demand.peak() as f64).max(floor);
        if bounds.is_exempt { floor } else { (wanted * factor).min(bounds.upper as f64).max(floor) }
    };
    // The sum grows with the factor, so halving the interval finds the one that uses up the seats.
    let (mut low, mut high) = (0.0, seats as f64);
    for _ in 0..64 {
        let middle = (low + high) / 2.0;
        let fits = levels.iter().map(|level| share(level, middle)).sum::<f64>() <= seats as f64;
        (low, high) = if fits { (middle, high) } else { (low, middle) };
    }
    levels.iter().map(|level| share(level, low).round() as usize).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each level is its bounds and its demand.
    #[track_caller]
    fn check(levels: [[usize; 4]; 2], expected: [usize; 2]) {
        let levels = levels.map(|[lower, nominal, upper, this_period]| {
            (Bounds { lower, nominal, upper, is_exempt: false }, Demand { this_period, ..Demand::default() })
        });
        assert_eq!(divide(100, &levels), expected);
    }

    #[test]
    fn seats_follow_demand_within_the_bounds() {
        check([[10, 50, 150, 0], [10, 50, 150, 0]], [50, 50]);
        check([[10, 50, 150, 0], [10, 50, 150, 500]], [10, 90]);
        check([[50, 50, 150, 0], [10, 50, 150, 500]], [50, 50]);
        check([[10, 50, 150, 0], [10, 50, 60, 500]], [40, 60]);
        check([[10, 50, 150, 30], [10, 50, 150, 500]], [30, 70]);
        check([[10, 50, 150, 80], [10, 50, 150, 500]], [50, 50]);
    }

    #[test]
    fn demand_is_forgotten() {
        let mut demand = Demand::default();
        demand.note(100);
        demand.age(1, 0);
        assert_eq!(demand.peak(), 100);
        demand.age(300, 0);
        assert!(demand.peak() == 0 && demand.smoothed < 1.0);
    }
}
