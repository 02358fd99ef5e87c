//! How long a Job waits after failures before it makes another pod.

use coracle_cluster::Pod;
use coracle_runtime::clock::{Now, seconds_after};
use coracle_schema::Text;
use jiff::Timestamp;

use super::ledger::Ledger;

const FIRST_SECONDS: i64 = 10;
const LONGEST_SECONDS: i64 = 600;
/// This many failures give the longest pause.
const MOST_FAILURES: usize = 7;

/// The latest failures since the last success, each with its pod's uid. Their pods may be gone.
#[derive(Default)]
pub(crate) struct Failures {
    latest: Vec<(Timestamp, Text)>,
    last_success: Option<Timestamp>,
}

/// A kubelet's clock may be ahead.
pub(super) fn ended(pod: &Pod, now: Now) -> Timestamp {
    let reported = pod.run.as_ref().and_then(|run| run.ended).or(pod.readiness_changed);
    reported.unwrap_or(pod.created).min(now.wall)
}

pub(super) fn retry_time(last_failure: Timestamp, failures: i64) -> Timestamp {
    seconds_after(last_failure, LONGEST_SECONDS.min(FIRST_SECONDS << (failures.clamp(1, MOST_FAILURES as i64) - 1)))
}

impl Failures {
    pub(super) fn note(&mut self, ledger: &Ledger<'_>, now: Now) {
        self.last_success = ledger
            .successes
            .iter()
            .map(|pod| ended(pod, now))
            .chain(self.last_success)
            .max()
            .map(|time| time.min(now.wall));
        for pod in ledger.failures.iter().map(|failure| failure.pod) {
            if self.latest.iter().all(|(_, uid)| *uid != pod.uid) {
                self.latest.push((ended(pod, now), pod.uid.clone()));
            }
        }
        self.latest.iter_mut().for_each(|(time, _)| *time = now.wall.min(*time));
        self.latest.retain(|(time, _)| Some(*time) > self.last_success);
        self.latest.sort();
        self.latest.drain(..self.latest.len().saturating_sub(MOST_FAILURES));
    }

    pub(super) fn retry_time(&self) -> Option<Timestamp> {
        self.latest.last().map(|(time, _)| retry_time(*time, self.latest.len() as i64))
    }
}
