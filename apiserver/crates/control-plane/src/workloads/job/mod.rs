//! Job: runs pods until enough have succeeded, or too many have failed.

mod backoff;
mod failure_policy;
mod ledger;
mod staffing;
mod strays;
mod verdict;

use std::sync::Arc;

use coracle_cluster::{Cluster, Document, Event, Identity, JOB_TRACKING, Plan, Pod, Write, kinds};
use coracle_kinds::Feature;
use coracle_registry::ApiError;
use coracle_runtime::clock::Now;
use coracle_runtime::conditions;
use coracle_schema::{Text, Value};
use jiff::Timestamp;

pub(crate) use self::backoff::Failures;
use self::ledger::Ledger;
use self::verdict::Verdict;
use super::pods;
use crate::memory::Memory;
use crate::{Context, ownership};

const IDENTITY: Identity = Identity::controller("job", "job-controller", "job-controller");
const SUSPENDED: &str = "Suspended";

pub(crate) fn start(context: &Context) {
    let (worker, failures) = (context.worker(IDENTITY), Memory::new());
    ownership::follow(&worker, &kinds::JOBS, &context.cluster.pods());
    worker.on_each(&kinds::JOBS).start(move |cluster, key| gather(cluster, key, failures.clone()));
    strays::start(context);
}

/// Its condition `Complete` or `Failed`, and the time of that.
pub(crate) fn ending(job: &Document) -> Option<(&'static str, Timestamp)> {
    let kind = ["Complete", "Failed"].into_iter().find(|kind| job.holds(kind))?;
    let time = coracle_schema::Cursor::untyped(conditions::find(&job.value, kind)).get("lastTransitionTime").time();
    Some((kind, time.unwrap_or(job.created)))
}

fn is_managed_here(job: &Document) -> bool {
    job.get("spec.managedBy").opt_str().is_none_or(|manager| manager == "kubernetes.io/job-controller")
}

fn untrack(pod: &Pod) -> Write {
    Write::remove_finalizer(pod, JOB_TRACKING)
}

async fn gather(cluster: Cluster, key: Text, failures: Memory<Failures>) -> Result<Plan, ApiError> {
    let Some(job) = cluster.get(&kinds::JOBS, &key).await?.filter(is_managed_here) else {
        failures.forget(&key);
        return Ok(Plan::default());
    };
    let pods = match ownership::members(&job, &cluster.pods(), |_| true).await? {
        Ok(pods) => pods,
        Err(first) => return Ok(first),
    };
    // A namespace deletes its Jobs only after their pods.
    let holds_a_deletion = pods.iter().any(|pod| pod.is_deleted() && pod.is_tracked());
    let namespace = if holds_a_deletion { cluster.get(&kinds::NAMESPACES, job.namespace()).await? } else { None };
    if job.is_deleted() || ending(&job).is_some() || namespace.is_some_and(|namespace| namespace.is_deleted()) {
        failures.forget(&key);
        return Ok(Plan::of(pods.iter().filter(|pod| pod.is_tracked()).map(|pod| untrack(pod))));
    }
    let unstarts = cluster.has(Feature::MutableSchedulingDirectivesForSuspendedJobs);
    Ok(failures.with(&job, |failures| reconcile(&job, &pods, failures, unstarts, cluster.now())))
}

/// One look at a Job that has not finished.
struct Look<'a> {
    job: &'a Document,
    pods: &'a [Arc<Pod>],
    completions: Option<i64>,
    is_indexed: bool,
    is_suspended: bool,
    limit_per_index: Option<i64>,
    /// Whether a deleted pod is replaced only once it has ended.
    awaits_endings: bool,
    now: Now,
}

/// `unstarts` says whether a suspended Job loses its start time.
pub(crate) fn reconcile(job: &Document, pods: &[Arc<Pod>], failures: &mut Failures, unstarts: bool, now: Now) -> Plan {
    let spec = job.get("spec");
    let look = Look {
        completions: spec.get("completions").opt_int(),
        is_indexed: spec.get("completionMode").str() == "Indexed",
        is_suspended: spec.get("suspend").bool(),
        limit_per_index: spec.get("backoffLimitPerIndex").opt_int(),
        awaits_endings: spec.get("podFailurePolicy").exists() || spec.get("podReplacementPolicy").str() == "Failed",
        job,
        pods,
        now,
    };
    let (mut plan, mut next, mut ledger) = (Plan::default(), job.value.clone(), Ledger::open(&look));
    failures.note(&ledger, now);
    let active: Vec<&Arc<Pod>> = pods.iter().filter(|pod| pod.is_active()).collect();
    if !look.is_suspended && next["status"]["startTime"].is_null() {
        next["status"]["startTime"] = now.text().into();
    }

    let Some(verdict) = look.verdict(&ledger, &mut plan) else {
        let event = look.note_suspension(&mut next, unstarts);
        let (added, removed) = look.staff(&ledger, failures, &mut plan);
        let released = ledger.record(&look, None, &mut next);
        let remaining: Vec<_> = active.iter().copied().filter(|pod| !removed.contains(&pod.uid)).collect();
        let without_changes = look.bookkeeping(next.clone(), &active, 0, &released, None);
        plan.append(look.bookkeeping(next, &remaining, added, &released, event));
        plan.otherwise(|_| without_changes);
        return plan;
    };
    // The verdict is stored before any pod is deleted for it, so that a crash cannot change it.
    let released = ledger.record(&look, Some(&verdict), &mut next);
    let is_over = ledger.is_settled() && pods.iter().all(|pod| pod.has_ended());
    let event = look.conclude(&verdict, is_over, &mut next);
    plan.append(look.bookkeeping(next, &active, 0, &released, event));
    // A pod that is still tracked would be counted as a failure for being deleted.
    let is_clear = |pod: &&&Arc<Pod>| !pod.is_tracked() || released.iter().any(|other| other.uid == pod.uid);
    plan.write_all(active.iter().filter(is_clear).map(|pod| pods::delete(job, pod)));
    plan
}

impl Look<'_> {
    fn set_condition(&self, job: &mut Value, kind: &str, holds: bool, reason: &str, message: &str) {
        if conditions::is_true(job, kind) != holds {
            let mut condition = conditions::new(kind, holds, reason, message);
            condition["lastProbeTime"] = self.now.text().into();
            conditions::put_at(job, condition, self.now.wall);
        }
    }

    fn note_suspension(&self, next: &mut Value, unstarts: bool) -> Option<Event> {
        if self.is_suspended == self.job.holds(SUSPENDED) {
            return None;
        }
        let (reason, short, message) = match self.is_suspended {
            true => ("JobSuspended", "Suspended", "Job suspended"),
            false => ("JobResumed", "Resumed", "Job resumed"),
        };
        self.set_condition(next, SUSPENDED, self.is_suspended, reason, message);
        if unstarts || !self.is_suspended {
            next["status"]["startTime"] = (!self.is_suspended).then(|| self.now.text()).into();
        }
        Some(Event::normal(self.job, short, message))
    }

    /// The final condition follows the verdict's once every pod has ended and been counted.
    fn conclude(
        &self,
        Verdict { is_success, reason, message }: &Verdict,
        is_over: bool,
        next: &mut Value,
    ) -> Option<Event> {
        let [first, last] = if *is_success { [verdict::MET, "Complete"] } else { [verdict::DOOMED, "Failed"] };
        self.set_condition(next, first, true, reason, message);
        if !is_over {
            return None;
        }
        self.set_condition(next, last, true, reason, message);
        if next["status"]["startTime"].is_null() && self.completions != Some(0) {
            next["status"]["startTime"] = self.now.text().into();
        }
        if !is_success {
            return Some(Event::warning(self.job, verdict::known_reason(reason), message));
        }
        // The clock may have been set back since the start.
        let end = self.job.get("status.startTime").time().unwrap_or(self.now.wall).max(self.now.wall);
        next["status"]["completionTime"] = coracle_schema::time::format(end).into();
        Some(Event::normal(self.job, "Completed", "Job completed"))
    }

    /// Stores the status, and only then lets go of the pods that it accounts for.
    fn bookkeeping(
        &self,
        mut next: Value,
        active: &[&Arc<Pod>],
        added: usize,
        released: &[&Pod],
        event: Option<Event>,
    ) -> Plan {
        let running = self.pods.iter().filter(|pod| !pod.has_ended()).count();
        next["status"]["active"] = (active.len() + added).into();
        next["status"]["ready"] = active.iter().filter(|pod| pod.is_ready).count().into();
        next["status"]["terminating"] = (running - active.len()).into();
        let mut plan = Plan::of(Write::status(self.job, next));
        event.into_iter().for_each(|event| plan.event(event));
        plan.write_all(released.iter().map(|pod| untrack(pod)));
        plan
    }
}
