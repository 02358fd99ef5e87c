//! A Deployment's status: its counts, and whether it is getting anywhere.

use coracle_cluster::Document;
use coracle_runtime::clock::{Now, seconds_after};
use coracle_runtime::conditions;
use coracle_schema::{Cursor, Value, json};

use super::Rollout;
use super::set::Set;
use crate::workloads::replica_set::FAILURE;

pub(super) const PROGRESSING: &str = "Progressing";
const DONE: &str = "NewReplicaSetAvailable";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";
const PAUSED: &str = "DeploymentPaused";
const MOVED: &str = "ReplicaSetUpdated";

pub(super) fn has_deadline(deployment: &Document) -> bool {
    deployment.get("spec.progressDeadlineSeconds").opt_int().is_some_and(|seconds| seconds != i64::from(i32::MAX))
}

fn renew_condition(deployment: &mut Value, kind: &str, status: &str, reason: &str, message: &str, now: Now) {
    let condition =
        json!({"type": kind, "status": status, "reason": reason, "message": message, "lastUpdateTime": now.text()});
    conditions::put_at(deployment, condition, now.wall);
}

/// Leaves a condition alone that has this status for this reason already.
pub(super) fn set_condition(deployment: &mut Value, kind: &str, status: &str, reason: &str, message: &str, now: Now) {
    let present = conditions::find(deployment, kind);
    if present["status"] != status || present["reason"] != reason {
        renew_condition(deployment, kind, status, reason, message, now);
    }
}

fn counted(deployment: &Value, field: &str) -> i64 {
    deployment["status"][field].as_i64().unwrap_or_default()
}

impl Rollout<'_> {
    pub(super) fn progress(&self) -> &Value {
        conditions::find(&self.next, PROGRESSING)
    }

    /// The time of a pause does not count against the deadline.
    pub(super) fn note_pause(&mut self, is_paused: bool) {
        let reason = &self.progress()["reason"];
        if has_deadline(self.deployment) && *reason != TIMED_OUT && is_paused != (*reason == PAUSED) {
            let (reason, message) = if is_paused {
                (PAUSED, "Deployment is paused")
            } else {
                ("DeploymentResumed", "Deployment is resumed")
            };
            set_condition(&mut self.next, PROGRESSING, "Unknown", reason, message, self.now);
        }
    }

    pub(super) fn count(&mut self, counts_terminating: bool) {
        let [replicas, ready, available, terminating] =
            ["replicas", "readyReplicas", "availableReplicas", "terminatingReplicas"]
                .map(|field| self.sum(|set| set.status(field)));
        let counts = [
            ("observedGeneration", self.deployment.generation),
            ("replicas", replicas),
            ("updatedReplicas", self.newest.map_or(0, |place| self.sets[place].status("replicas"))),
            ("readyReplicas", ready),
            ("availableReplicas", available),
            ("unavailableReplicas", (self.sum(Set::replicas) - available).max(0)),
        ];
        counts.into_iter().for_each(|(field, count)| self.next["status"][field] = count.min(i32::MAX.into()).into());
        self.next["status"]["terminatingReplicas"] = counts_terminating.then_some(terminating).into();
        let (status, reason, message) = match available >= self.replicas - self.unavailable {
            true => ("True", "MinimumReplicasAvailable", "Deployment has minimum availability."),
            false => ("False", "MinimumReplicasUnavailable", "Deployment does not have minimum availability."),
        };
        set_condition(&mut self.next, "Available", status, reason, message, self.now);
    }

    pub(super) fn is_complete(&self) -> bool {
        let counts = ["replicas", "updatedReplicas", "availableReplicas"].map(|field| counted(&self.next, field));
        self.newest.is_some() && counts == [self.replicas; 3]
    }

    fn has_moved(&self) -> bool {
        let [before, after] = [&self.deployment.value, &self.next];
        let outdated = |deployment| counted(deployment, "replicas") - counted(deployment, "updatedReplicas");
        let rises = |field: &str| counted(after, field) > counted(before, field);
        outdated(after) < outdated(before)
            || ["updatedReplicas", "readyReplicas", "availableReplicas"].into_iter().any(rises)
    }

    pub(super) fn judge_progress(&mut self) {
        self.show_failure();
        if !has_deadline(self.deployment) {
            return conditions::remove(&mut self.next, PROGRESSING);
        }
        // Once a rollout is done, pods that come and go are no new one.
        let is_uniform = counted(&self.next, "replicas") == counted(&self.next, "updatedReplicas");
        if is_uniform && self.progress()["reason"] == DONE {
            return;
        }
        let subject = match self.newest {
            Some(place) => format!("ReplicaSet {:?}", self.sets[place].stored.name()),
            None => format!("Deployment {:?}", self.deployment.name()),
        };
        let now = self.now;
        if self.is_complete() {
            let message = format!("{subject} has successfully progressed.");
            return set_condition(&mut self.next, PROGRESSING, "True", DONE, &message, now);
        }
        if self.has_moved() {
            renew_condition(&mut self.next, PROGRESSING, "True", MOVED, &format!("{subject} is progressing."), now);
        }
        let (progress, seconds) =
            (Cursor::untyped(self.progress()), self.deployment.get("spec.progressDeadlineSeconds").int());
        let since = progress.get("lastUpdateTime").time().filter(|_| progress.get("reason").str() != DONE);
        // The stored time has lost the fraction of its second.
        if since.is_some_and(|since| self.plan.is_past(seconds_after(since, seconds + 1), now)) {
            let message = format!("{subject} has timed out progressing.");
            set_condition(&mut self.next, PROGRESSING, "False", TIMED_OUT, &message, now);
        }
    }

    fn show_failure(&mut self) {
        let sets = self.newest.into_iter().chain(self.older());
        let mut failures = sets.map(|place| conditions::find(&self.sets[place].stored.value, FAILURE));
        match failures.find(|failure| !failure.is_null()) {
            Some(failure) => {
                let [status, reason, message] =
                    ["status", "reason", "message"].map(|it| failure[it].as_str().unwrap_or_default());
                set_condition(&mut self.next, FAILURE, status, reason, message, self.now);
            }
            None => conditions::remove(&mut self.next, FAILURE),
        }
    }
}
