//! Keeps an autoscaler from swinging: its stabilization windows, and its limits on the rate of change.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use coracle_runtime::clock::Now;
use coracle_schema::Cursor;

use super::{ABLE, Look};

/// The longest period that a policy may have.
const LONGEST_PERIOD: Duration = Duration::from_secs(1800);
/// Without a `behavior`, a step up at most doubles the size, or reaches this.
const FIRST_STEP: i64 = 4;

#[derive(Default)]
pub(super) struct Past {
    proposals: Vec<(Instant, i64)>,
    /// By how much the size was changed.
    changes: Vec<(Instant, i64)>,
}

fn within(records: &[(Instant, i64)], period: Duration, now: Now) -> impl Iterator<Item = i64> {
    records
        .iter()
        .filter(move |(time, _)| now.steady.saturating_duration_since(*time) < period)
        .map(|(_, count)| *count)
}

fn seconds(field: &Cursor<'_>) -> Option<Duration> {
    field.opt_int().map(|seconds| Duration::from_secs(seconds.unsigned_abs()))
}

impl Past {
    /// After a start nothing is known, so the present size counts as just proposed.
    pub(super) fn begin(&mut self, current: i64, now: Now) {
        if self.proposals.is_empty() {
            self.proposals.push((now.steady, current));
        }
    }

    pub(super) fn note_change(&mut self, by: i64, now: Now) {
        self.changes.retain(|(time, _)| now.steady.saturating_duration_since(*time) < LONGEST_PERIOD);
        self.changes.push((now.steady, by));
    }

    /// The size to go to. `default_window` is that for scaling down.
    pub(super) fn temper(
        &mut self,
        look: &mut Look<'_>,
        proposed: i64,
        current: i64,
        bounds: RangeInclusive<i64>,
        default_window: Duration,
    ) -> i64 {
        let (behaviour, now) = (look.stored.get("spec.behavior"), look.now);
        let [up, down] = ["scaleUp", "scaleDown"].map(|way| behaviour.get(way));
        let up_window = seconds(&up.get("stabilizationWindowSeconds")).unwrap_or_default();
        let down_window = seconds(&down.get("stabilizationWindowSeconds")).unwrap_or(default_window);
        let lowest = within(&self.proposals, up_window, now).fold(proposed, i64::min);
        let highest = within(&self.proposals, down_window, now).fold(proposed, i64::max);
        self.proposals.retain(|(time, _)| now.steady.saturating_duration_since(*time) < up_window.max(down_window));
        self.proposals.push((now.steady, proposed));
        let stable = if behaviour.exists() { current.clamp(lowest, highest) } else { highest };
        let (reason, message) = match stable.cmp(&proposed) {
            std::cmp::Ordering::Equal => ("ReadyForNewScale", "recommended size matches current size"),
            std::cmp::Ordering::Less => (
                "ScaleUpStabilized",
                "recent recommendations were lower than current one, applying the lowest recent recommendation",
            ),
            std::cmp::Ordering::Greater => (
                "ScaleDownStabilized",
                "recent recommendations were higher than current one, applying the highest recent recommendation",
            ),
        };
        look.set(ABLE, true, reason, message);

        let (ceiling, floor) = match behaviour.exists() {
            true => (self.reach(&up, current, 1, now).max(current), self.reach(&down, current, -1, now).min(current)),
            false => (FIRST_STEP.max(2 * current), 0),
        };
        let (least, most) = bounds.into_inner();
        let (size, reason, message) = if stable > ceiling && ceiling < most {
            (ceiling, "ScaleUpLimit", "the desired replica count is increasing faster than the maximum scale rate")
        } else if stable > most {
            (most, "TooManyReplicas", "the desired replica count is more than the maximum replica count")
        } else if stable < floor && floor > least {
            (floor, "ScaleDownLimit", "the desired replica count is decreasing faster than the maximum scale rate")
        } else if stable < least {
            (least, "TooFewReplicas", "the desired replica count is less than the minimum replica count")
        } else {
            (stable, "DesiredWithinRange", "the desired count is within the acceptable range")
        };
        look.set("ScalingLimited", size != stable, reason, message);
        size
    }

    /// How far the policies of one direction let the size go. `sign` is 1 for up and -1 for down.
    fn reach(&self, rules: &Cursor<'_>, current: i64, sign: i64, now: Now) -> i64 {
        let reaches = rules.get("policies").items().map(|policy| {
            let period = seconds(&policy.get("periodSeconds")).unwrap_or_default();
            let (start, value) = (current - within(&self.changes, period, now).sum::<i64>(), policy.get("value").int());
            let step = if policy.get("type").str() == "Pods" {
                value
            } else {
                start.saturating_mul(value).saturating_add(99) / 100
            };
            sign * start + step
        });
        match rules.get("selectPolicy").str() {
            "Disabled" => None,
            "Min" => reaches.min(),
            _ => reaches.max(),
        }
        .map_or(current, |furthest| sign * furthest)
    }
}
