//! Keeps as many of a Job's pods running as it needs.

use std::sync::Arc;

use coracle_cluster::{JOB_TRACKING, Plan, Pod, Write};
use coracle_schema::{Text, Value, json};
use foldhash::HashSet;

use super::backoff::{self, Failures};
use super::failure_policy::Action;
use super::ledger::Ledger;
use super::{Look, untrack};
use crate::workloads::{at_most, pods};

const INDEX: &str = "batch.kubernetes.io/job-completion-index";
const INDEX_VARIABLE: &str = "JOB_COMPLETION_INDEX";
const FAILURES: &str = "batch.kubernetes.io/job-index-failure-count";
const IGNORED_FAILURES: &str = "batch.kubernetes.io/job-index-ignored-failure-count";
/// What the server keeps of a `generateName`.
const MAX_PREFIX_BYTES: usize = 58;

impl Look<'_> {
    /// Gives how many pods are added, and the uids of those that are removed.
    pub(super) fn staff(&self, ledger: &Ledger<'_>, failures: &Failures, plan: &mut Plan) -> (usize, HashSet<Text>) {
        let mut active: Vec<&Arc<Pod>> = self.pods.iter().filter(|pod| pod.is_active()).collect();
        let parallelism = if self.is_suspended { 0 } else { self.job.get("spec.parallelism").int() };
        let wanted = at_most(parallelism.min(match self.completions {
            Some(completions) => completions - ledger.succeeded(),
            None if ledger.succeeded() > 0 => active.len() as i64,
            None => parallelism,
        }));

        pods::sort_by_expendability(&mut active, &[], self.now.wall);
        let mut taken = HashSet::default();
        let is_needed =
            |pod: &&Arc<Pod>| !self.is_indexed || self.index_of(pod).is_some_and(|index| taken.insert(index));
        let (mut kept, mut surplus): (Vec<_>, Vec<_>) = active.into_iter().rev().partition(is_needed);
        surplus.extend(kept.drain(wanted.min(kept.len())..));
        surplus.truncate(pods::BURST);
        // A crash between the next two steps leaves a running pod that would not be counted. So does an adoption.
        plan.write_all(
            kept.iter().filter(|pod| !pod.is_tracked()).map(|pod| Write::add_finalizer(pod, JOB_TRACKING).pinned()),
        );
        plan.write_all(surplus.iter().filter(|pod| pod.is_tracked()).map(|pod| untrack(pod).pinned()));
        plan.write_all(surplus.iter().map(|pod| pods::delete(self.job, pod)));
        if !surplus.is_empty() {
            return (0, surplus.iter().map(|pod| pod.uid.clone()).collect());
        }

        let ending: Vec<&Arc<Pod>> =
            self.pods.iter().filter(|pod| self.awaits_endings && pod.is_terminating()).collect();
        let missing = wanted.saturating_sub(kept.len() + ending.len()).min(pods::BURST);
        let retry_time = failures.retry_time().filter(|_| self.limit_per_index.is_none());
        if missing == 0 || retry_time.is_some_and(|time| !plan.is_past(time, self.now)) {
            return (0, HashSet::default());
        }
        let mut pod = pods::from_template(self.job, self.job.get("spec.template").value());
        let finalizers = pod["metadata"]["finalizers"].make_array();
        finalizers.retain(|name| name != JOB_TRACKING);
        finalizers.push(JOB_TRACKING.into());
        taken.extend(ending.iter().filter_map(|pod| self.index_of(pod)));
        let new: Vec<Value> = match self.is_indexed {
            true => self
                .open_indexes(ledger, &taken)
                .filter_map(|index| self.indexed_pod(&pod, index, ledger, plan))
                .take(missing)
                .collect(),
            false => vec![pod; missing],
        };
        let added = new.len();
        plan.write_all(new.into_iter().map(|pod| pods::create(self.job, pod)));
        (added, HashSet::default())
    }

    fn open_indexes(&self, ledger: &Ledger<'_>, taken: &HashSet<i64>) -> impl Iterator<Item = i64> {
        let next = |from: i64| {
            Some(ledger.completed_indexes.next_outside(from)).filter(|index| Some(*index) < self.completions)
        };
        let unfinished = std::iter::successors(next(0), move |index| next(index + 1));
        unfinished.filter(|index| !taken.contains(index) && !ledger.failed_indexes.contains(*index))
    }

    /// `None` while the index waits after a failure.
    fn indexed_pod(&self, pod: &Value, index: i64, ledger: &Ledger<'_>, plan: &mut Plan) -> Option<Value> {
        let mut pod = pod.clone();
        if self.limit_per_index.is_some() {
            let mut counts = [0, 0];
            if let Some(last) = ledger.last_attempts.get(&index).map(|place| &ledger.failures[*place]) {
                counts = last.run.earlier_failures;
                counts[usize::from(last.action == Action::Ignore)] += 1;
                let retry_time = backoff::retry_time(backoff::ended(last.pod, self.now), counts.iter().sum());
                plan.is_past(retry_time, self.now).then_some(())?;
            }
            pod["metadata"]["annotations"][FAILURES] = counts[0].to_string().into();
            if counts[1] > 0 {
                pod["metadata"]["annotations"][IGNORED_FAILURES] = counts[1].to_string().into();
            }
        }
        let (name, suffix) = (self.job.name(), format!("-{index}-"));
        let prefix = &name[..name.floor_char_boundary(MAX_PREFIX_BYTES - suffix.len())];
        pod["metadata"]["generateName"] = format!("{prefix}{suffix}").into();
        pod["spec"]["hostname"] = format!("{name}-{index}").into();
        ["labels", "annotations"].into_iter().for_each(|map| pod["metadata"][map][INDEX] = index.to_string().into());
        let variable = json!({"name": INDEX_VARIABLE, "valueFrom": {"fieldRef": {"fieldPath": format!("metadata.labels['{INDEX}']")}}});
        for list in ["initContainers", "containers"] {
            for variables in pod["spec"][list].make_array().iter_mut().map(|container| container["env"].make_array()) {
                if variables.iter().all(|own| own["name"] != INDEX_VARIABLE) {
                    variables.push(variable.clone());
                }
            }
        }
        Some(pod)
    }
}
