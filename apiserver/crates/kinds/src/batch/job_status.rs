//! The `status` subresource of a Job. Other controllers than Kubernetes' own may write it, so it is checked closely.
//!
//! Most rules apply only when something that they read changes, so that a stored fault does not block every update.

use std::collections::HashSet;

use coracle_schema::{Cursor, Editor};

use super::indexes::Indexes;
use super::job_spec::is_indexed;
use crate::{CauseType, Context, FieldErrors, Strategy, workload};

const COMPLETE: &str = "Complete";
const FAILED: &str = "Failed";
/// The conditions that come before those two, while the last pods end.
const CRITERIA_MET: &str = "SuccessCriteriaMet";
const FAILURE_TARGET: &str = "FailureTarget";
const SUSPENDED: &str = "Suspended";

/// Whether the Job has a true condition of this type.
pub(super) fn holds(job: &Cursor<'_>, condition: &str) -> bool {
    has_condition(job, condition, "True")
}

fn has_condition(job: &Cursor<'_>, condition: &str, status: &str) -> bool {
    let is_it = |one: Cursor<'_>| one.get("type").str() == condition && one.get("status").str() == status;
    job.get("status.conditions").items().any(is_it)
}

fn is_finished(job: &Cursor<'_>) -> bool {
    holds(job, COMPLETE) || holds(job, FAILED)
}

pub(super) struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
    }

    fn validate_update(&self, job: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        let update = Update { job, old };
        update.validate_counts(errors);
        update.validate_conditions(errors);
        update.validate_times(errors);
        update.validate_finished(errors);
        update.validate_indexes(errors);
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec"]
    }
}

struct Update<'a> {
    job: &'a Cursor<'a>,
    old: &'a Cursor<'a>,
}

impl<'a> Update<'a> {
    fn new_value(&self, field: &str) -> Cursor<'a> {
        self.job.get("status").get(field)
    }

    fn old_value(&self, field: &str) -> Cursor<'a> {
        self.old.get("status").get(field)
    }

    fn changes(&self, field: &str) -> bool {
        !self.new_value(field).same(&self.old_value(field))
    }

    fn flips(&self, condition: &str) -> bool {
        holds(self.job, condition) != holds(self.old, condition)
    }

    fn validate_counts(&self, errors: &mut FieldErrors) {
        let (spec, status) = (self.job.get("spec"), self.job.get("status"));
        workload::validate_non_negative(&status, &["active", "succeeded", "failed", "ready", "terminating"], errors);
        let mut seen = HashSet::new();
        for uid in
            ["succeeded", "failed"].iter().flat_map(|list| status.get("uncountedTerminatedPods").get(list).items())
        {
            if uid.is_empty() {
                errors.invalid(&uid, "must not be empty");
            } else if !seen.insert(uid.str()) {
                errors.duplicate(&uid);
            }
        }
        let ready = status.get("ready");
        if (self.changes("ready") || self.changes("active")) && ready.opt_int() > Some(status.get("active").int()) {
            errors.invalid(&ready, "cannot set more ready pods than active");
        }
        // An elastic Job forgets the successes of the indexes that it is scaled down by.
        let elastic = is_indexed(&spec) && spec.get("completions").same(&spec.get("parallelism"));
        for counter in ["failed"].into_iter().chain((!elastic).then_some("succeeded")) {
            if status.get(counter).int() < self.old_value(counter).int() {
                errors.invalid(&status.get(counter), format_args!("cannot decrease the {counter} counter"));
            }
        }
    }

    fn validate_conditions(&self, errors: &mut FieldErrors) {
        let (has, had) = (|name| holds(self.job, name), |name| holds(self.old, name));
        let comes_with = |one, other| has(one) && has(other) && (self.flips(one) || self.flips(other));
        let faults = [
            (comes_with(COMPLETE, FAILED), "set Complete=True and Failed=true conditions"),
            (comes_with(COMPLETE, FAILURE_TARGET), "set Complete=True and FailureTarget=true conditions"),
            (
                has(FAILED) && !has(FAILURE_TARGET) && (self.flips(FAILED) || self.changes("failedIndexes")),
                "set Failed=True condition without the FailureTarget=true condition",
            ),
            (
                has(COMPLETE) && !has(CRITERIA_MET) && (self.flips(COMPLETE) || self.flips(CRITERIA_MET)),
                "set Complete=True condition without the SuccessCriteriaMet=true condition",
            ),
            (has(CRITERIA_MET) && has(FAILED), "set SuccessCriteriaMet=True and Failed=true conditions"),
            (has(CRITERIA_MET) && has(FAILURE_TARGET), "set SuccessCriteriaMet=True and FailureTarget=true conditions"),
            (
                has(COMPLETE) && !has(CRITERIA_MET) && self.job.get("spec.successPolicy").exists(),
                "set Complete=True for Job with SuccessPolicy unless SuccessCriteriaMet=True",
            ),
            (had(FAILED) && !has(FAILED), "disable the terminal Failed=True condition"),
            (had(COMPLETE) && !has(COMPLETE), "disable the terminal Complete=True condition"),
            (had(FAILURE_TARGET) && !has(FAILURE_TARGET), "disable the terminal FailureTarget=True condition"),
            (had(CRITERIA_MET) && !has(CRITERIA_MET), "disable the SuccessCriteriaMet=True condition"),
            (
                had(COMPLETE) && !had(CRITERIA_MET) && has(CRITERIA_MET),
                "set SuccessCriteriaMet=True for Job already has Complete=true conditions",
            ),
        ];
        for (_, what) in faults.into_iter().filter(|(found, _)| *found) {
            errors.add(CauseType::Invalid, "status.conditions", None, format_args!("cannot {what}"));
        }
    }

    fn validate_times(&self, errors: &mut FieldErrors) {
        let (start, end) = (self.new_value("startTime"), self.new_value("completionTime"));
        let (start_moves, end_moves) = (self.changes("startTime"), self.changes("completionTime"));
        if end_moves || self.flips(COMPLETE) {
            if holds(self.job, COMPLETE) {
                errors.require_with(&end, "completionTime is required for Complete jobs");
            } else if end.exists() {
                errors.invalid(&end, "cannot set completionTime when there is no Complete=True condition");
            }
        }
        if (start_moves || end_moves) && end.exists() && end.time() < start.time() {
            errors.invalid(&end, "must be equal to or after `startTime`");
        }
        if self.old_value("completionTime").exists() && end.exists() {
            errors.immutable(&end, &self.old_value("completionTime"));
        }
        // The controller starts the clock anew in the write that reports the end of a suspension.
        let resumes = holds(self.old, SUSPENDED) && has_condition(self.job, SUSPENDED, "False");
        if start_moves && self.old_value("startTime").exists() && !self.job.get("spec.suspend").bool() && !resumes {
            errors.invalid(&start, "field is immutable for unsuspended job once set");
        }
    }

    fn validate_finished(&self, errors: &mut FieldErrors) {
        let checked = |field| {
            let due = is_finished(self.job) && (!is_finished(self.old) || self.changes(field));
            due.then(|| self.new_value(field))
        };
        for field in ["active", "terminating"] {
            if let Some(count) = checked(field).filter(|count| count.int() > 0) {
                errors.invalid(&count, format_args!("{field}>0 is invalid for finished job"));
            }
        }
        // With nothing to do, a suspended Job completes without having started.
        let may_skip_start =
            self.job.get("spec.suspend").bool() && self.job.get("spec.completions").opt_int() == Some(0);
        if let Some(start) = checked("startTime").filter(|_| !may_skip_start) {
            errors.require_with(&start, "startTime is required for finished job");
        }
        if let Some(pods) = checked("uncountedTerminatedPods").filter(|pods| !pods.is_empty()) {
            errors.invalid(&pods, "must be empty for finished job");
        }
    }

    fn validate_indexes(&self, errors: &mut FieldErrors) {
        let spec = self.job.get("spec");
        let (completed, failed) = (self.new_value("completedIndexes"), self.new_value("failedIndexes"));
        let (completed_changes, failed_changes) = (self.changes("completedIndexes"), self.changes("failedIndexes"));
        if completed_changes && !completed.is_empty() && !is_indexed(&spec) {
            errors.invalid(&completed, "cannot set non-empty completedIndexes when non-indexed completion mode");
        }
        if failed_changes && failed.exists() && !spec.get("backoffLimitPerIndex").exists() {
            errors.invalid(&failed, "cannot set non-null failedIndexes when backoffLimitPerIndex is null");
        }
        let Some(completions) = spec.get("completions").opt_int() else { return };
        if completed_changes {
            Indexes::check(&completed, "completedIndexes", completions, errors);
        }
        if failed_changes && spec.get("backoffLimitPerIndex").exists() {
            Indexes::check(&failed, "failedIndexes", completions, errors);
        }
        if let [Ok(one), Ok(other)] = [&completed, &failed].map(|field| Indexes::parse(field.str(), completions))
            && let Some(index) = one.first_shared(&other).filter(|_| completed_changes || failed_changes)
        {
            errors.invalid(&failed, format_args!("failedIndexes and completedIndexes overlap at index: {index}"));
        }
    }
}
