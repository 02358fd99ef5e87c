//! Counts each pod of a Job exactly once, whenever the server may crash.
//!
//! A pod that has ended is first listed in `uncountedTerminatedPods`, then loses its finalizer, and then moves from the
//! list into a counter. Only pods that have the finalizer are ever listed.

use coracle_cluster::{JobRun, Phase, Pod};
use coracle_kinds::Indexes;
use coracle_schema::{Cursor, Text, Value};
use foldhash::{HashMap, HashSet};

use super::Look;
use super::failure_policy::{self, Action};
use super::verdict::Verdict;

/// Keeps the status small.
const MAX_UNCOUNTED: usize = 500;

#[derive(Default)]
struct Tally {
    counted: i64,
    uncounted: Vec<Text>,
}

/// A failed pod that is not listed yet.
pub(super) struct Failure<'a> {
    pub(super) pod: &'a Pod,
    pub(super) run: &'a JobRun,
    pub(super) action: Action,
}

pub(super) struct Ledger<'a> {
    succeeded: Tally,
    failed: Tally,
    /// Pods with the finalizer that are listed already.
    listed: Vec<&'a Pod>,
    pub(super) successes: Vec<&'a Pod>,
    pub(super) failures: Vec<Failure<'a>>,
    pub(super) completed_indexes: Indexes,
    pub(super) failed_indexes: Indexes,
    /// By index, the place in `failures` of its last pod. That is kept until its successor has taken over its count.
    pub(super) last_attempts: HashMap<i64, usize>,
    is_indexed: bool,
}

impl Tally {
    fn read(status: &Cursor<'_>, field: &str, tracked: &HashSet<&str>) -> Self {
        let listed = status.get("uncountedTerminatedPods").get(field);
        let uncounted: Vec<Text> = listed.strings().filter(|uid| tracked.contains(uid)).map(Text::from).collect();
        Tally { counted: status.get(field).int() + (listed.len() - uncounted.len()) as i64, uncounted }
    }

    fn total(&self) -> i64 {
        self.counted + self.uncounted.len() as i64
    }
}

impl Look<'_> {
    /// `None` unless the pod has one that the Job has too.
    pub(super) fn index_of(&self, pod: &Pod) -> Option<i64> {
        pod.run.as_ref()?.index.filter(|index| self.is_indexed && Some(*index) < self.completions)
    }

    fn is_counted(&self, pod: &Pod) -> bool {
        !self.is_indexed || self.index_of(pod).is_some()
    }
}

impl<'a> Ledger<'a> {
    pub(super) fn open(look: &Look<'a>) -> Self {
        let (status, tracked) = (look.job.get("status"), look.pods.iter().filter(|pod| pod.is_tracked()));
        let uids = tracked.clone().map(|pod| pod.uid.as_str()).collect();
        // An elastic Job may have shrunk.
        let indexes = |field| {
            Indexes::parse(status.get(field).str(), i64::MAX)
                .unwrap_or_default()
                .below(look.completions.unwrap_or_default())
        };
        let mut ledger = Ledger {
            succeeded: Tally::read(&status, "succeeded", &uids),
            failed: Tally::read(&status, "failed", &uids),
            completed_indexes: indexes("completedIndexes"),
            failed_indexes: indexes("failedIndexes"),
            listed: Vec::new(),
            successes: Vec::new(),
            failures: Vec::new(),
            last_attempts: HashMap::default(),
            is_indexed: look.is_indexed,
        };
        let listed: HashSet<Text> =
            ledger.succeeded.uncounted.iter().chain(&ledger.failed.uncounted).cloned().collect();
        for (pod, run) in tracked.filter_map(|pod| Some((&**pod, pod.run.as_deref()?))) {
            if listed.contains(&pod.uid) {
                ledger.listed.push(pod);
            } else if pod.phase == Phase::Succeeded {
                ledger.successes.push(pod);
            } else if pod.phase == Phase::Failed || (pod.is_deleted() && !look.awaits_endings) {
                let action =
                    if look.is_counted(pod) { failure_policy::judge(look.job, pod, run) } else { Action::Ignore };
                ledger.failures.push(Failure { pod, run, action });
            }
        }
        ledger.settle_indexes(look);
        ledger
    }

    fn settle_indexes(&mut self, look: &Look<'_>) {
        for index in self.successes.iter().filter_map(|pod| look.index_of(pod)) {
            if !self.failed_indexes.contains(index) {
                self.completed_indexes.insert(index);
            }
        }
        let Some(limit) = look.limit_per_index else { return };
        let mut failures: Vec<_> = self.failures.iter().enumerate().collect();
        failures.sort_by_key(|(_, failure)| failure.run.earlier_failures.iter().sum::<i64>());
        for (place, Failure { pod, run, action }) in failures {
            let Some(index) = look.index_of(pod).filter(|index| !self.completed_indexes.contains(*index)) else {
                continue;
            };
            if *action == Action::FailIndex || (*action != Action::Ignore && run.earlier_failures[0] >= limit) {
                self.failed_indexes.insert(index);
            }
            self.last_attempts.insert(index, place);
        }
        let running: HashSet<i64> =
            look.pods.iter().filter(|pod| pod.is_active()).filter_map(|pod| look.index_of(pod)).collect();
        self.last_attempts.retain(|index, _| !running.contains(index) && !self.failed_indexes.contains(*index));
    }

    pub(super) fn succeeded(&self) -> i64 {
        if self.is_indexed {
            self.completed_indexes.count()
        } else {
            self.succeeded.total() + self.successes.len() as i64
        }
    }

    pub(super) fn failed(&self) -> i64 {
        self.failed.total() + self.failures.iter().filter(|failure| failure.action != Action::Ignore).count() as i64
    }

    /// After [`Self::record`]: whether the counters are final.
    pub(super) fn is_settled(&self) -> bool {
        self.succeeded.uncounted.is_empty() && self.failed.uncounted.is_empty()
    }

    /// Writes the counts into `job`, and gives the pods that may lose their finalizer once that is stored.
    pub(super) fn record(&mut self, look: &Look<'a>, verdict: Option<&Verdict>, job: &mut Value) -> Vec<&'a Pod> {
        let held: HashSet<usize> = self.last_attempts.values().copied().filter(|_| verdict.is_none()).collect();
        let failures = self.failures.iter().enumerate().filter(|(place, _)| !held.contains(place));
        // Each with whether it counts as a success, if it counts.
        let mut ended: Vec<(&Pod, Option<bool>)> =
            self.successes.iter().map(|pod| (*pod, (!look.is_indexed).then_some(true))).collect();
        ended.extend(failures.map(|(_, failure)| (failure.pod, (failure.action != Action::Ignore).then_some(false))));
        if let Some(Verdict { is_success, .. }) = verdict {
            let seen: HashSet<&Text> =
                ended.iter().map(|(pod, _)| *pod).chain(self.listed.iter().copied()).map(|pod| &pod.uid).collect();
            let cut_short = look.pods.iter().filter(|pod| pod.is_tracked() && !seen.contains(&pod.uid));
            ended.extend(
                cut_short
                    .map(|pod| (&**pod, (!is_success && look.is_counted(pod)).then_some(false)))
                    .collect::<Vec<_>>(),
            );
        }

        let mut released = self.listed.clone();
        for (pod, outcome) in ended {
            match outcome {
                Some(_) if self.succeeded.uncounted.len() + self.failed.uncounted.len() >= MAX_UNCOUNTED => continue,
                Some(true) => self.succeeded.uncounted.push(pod.uid.clone()),
                Some(false) => self.failed.uncounted.push(pod.uid.clone()),
                None => {}
            }
            released.push(pod);
        }
        let status = &mut job["status"];
        for (field, tally) in [("succeeded", &self.succeeded), ("failed", &self.failed)] {
            status[field] = tally.counted.into();
            status["uncountedTerminatedPods"][field] = tally.uncounted.as_slice().into();
        }
        if look.is_indexed {
            status["succeeded"] = self.completed_indexes.count().into();
            status["completedIndexes"] = self.completed_indexes.to_string().into();
            status["failedIndexes"] = look.limit_per_index.map(|_| self.failed_indexes.to_string()).into();
        }
        released
    }
}
