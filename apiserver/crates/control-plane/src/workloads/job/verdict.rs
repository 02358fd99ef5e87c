//! Whether a Job has succeeded or failed, though its pods may still be running.

use coracle_cluster::Plan;
use coracle_kinds::Indexes;
use coracle_runtime::clock::seconds_after;
use coracle_runtime::conditions;
use coracle_schema::Cursor;

use super::failure_policy::Action;
use super::ledger::Ledger;
use super::{Look, SUSPENDED};

pub(super) const MET: &str = "SuccessCriteriaMet";
pub(super) const DOOMED: &str = "FailureTarget";
const BY_POLICY: &str = "PodFailurePolicy";
const BACKOFF: (&str, &str) = ("BackoffLimitExceeded", "Job has reached the specified backoff limit");
const DEADLINE: (&str, &str) = ("DeadlineExceeded", "Job was active longer than specified deadline");
const TOO_MANY_INDEXES: (&str, &str) =
    ("MaxFailedIndexesExceeded", "Job has exceeded the specified maximal number of failed indexes");
const SOME_INDEXES: (&str, &str) = ("FailedIndexes", "Job has failed indexes");

pub(super) struct Verdict {
    pub(super) is_success: bool,
    pub(super) reason: String,
    pub(super) message: String,
}

/// That of the Event for a failure. Anybody may have stored the condition, with any reason.
pub(super) fn known_reason(reason: &str) -> &'static str {
    let known = [BY_POLICY, BACKOFF.0, DEADLINE.0, TOO_MANY_INDEXES.0, SOME_INDEXES.0];
    known.into_iter().find(|known| *known == reason).unwrap_or("Failed")
}

fn verdict(is_success: bool, (reason, message): (&str, &str)) -> Verdict {
    Verdict { is_success, reason: reason.to_owned(), message: message.to_owned() }
}

impl Look<'_> {
    pub(super) fn verdict(&self, ledger: &Ledger<'_>, plan: &mut Plan) -> Option<Verdict> {
        if let Some(kind) = [MET, DOOMED].into_iter().find(|kind| self.job.holds(kind)) {
            let stored = Cursor::untyped(conditions::find(&self.job.value, kind));
            return Some(verdict(kind == MET, (stored.get("reason").str(), stored.get("message").str())));
        }
        let fatal = ledger.failures.iter().find_map(|failure| match &failure.action {
            Action::FailJob(message) => Some((BY_POLICY, message.as_str())),
            _ => None,
        });
        let failure = fatal.or_else(|| self.exceeded_limit(ledger, plan));
        failure.map(|why| verdict(false, why)).or_else(|| self.success(ledger))
    }

    fn exceeded_limit(&self, ledger: &Ledger<'_>, plan: &mut Plan) -> Option<(&'static str, &'static str)> {
        let spec = self.job.get("spec");
        let restarts_in_place = spec.get("template.spec.restartPolicy").str() == "OnFailure";
        let running = self.pods.iter().filter(|pod| restarts_in_place && !pod.has_ended());
        let restarts: i64 = running.filter_map(|pod| pod.run.as_ref()).map(|run| run.restarts).sum();
        let limit = spec.get("backoffLimit").int();
        if ledger.failed() > limit || restarts >= limit.max(1) {
            return Some(BACKOFF);
        }
        // A Job that is being resumed is about to get a new start time.
        let is_running = !self.is_suspended && !self.job.holds(SUSPENDED);
        let started = self.job.get("status.startTime").time().unwrap_or(self.now.wall);
        let allowed = spec.get("activeDeadlineSeconds").opt_int().filter(|_| is_running);
        if allowed.is_some_and(|seconds| plan.is_past(seconds_after(started, seconds), self.now)) {
            return Some(DEADLINE);
        }
        let failed = ledger.failed_indexes.count();
        if spec.get("maxFailedIndexes").opt_int().is_some_and(|most| failed > most) {
            return Some(TOO_MANY_INDEXES);
        }
        (failed > 0 && Some(failed + ledger.succeeded()) >= self.completions).then_some(SOME_INDEXES)
    }

    fn success(&self, ledger: &Ledger<'_>) -> Option<Verdict> {
        let is_met = |rule: Cursor<'_>| {
            let named = rule.get("succeededIndexes").opt_str().and_then(|text| Indexes::parse(text, i64::MAX).ok());
            let named = named.map(|indexes| indexes.below(self.completions.unwrap_or_default()));
            let done = named.as_ref().map_or(ledger.succeeded(), |named| named.count_shared(&ledger.completed_indexes));
            done > 0
                && rule
                    .get("succeededCount")
                    .opt_int()
                    .or(named.map(|named| named.count()))
                    .is_some_and(|needed| done >= needed)
        };
        if let Some(index) = self.job.get("spec.successPolicy.rules").items().position(is_met) {
            return Some(verdict(true, ("SuccessPolicy", &format!("Matched rules at index {index}"))));
        }
        // Without a number of completions, the pods share a queue, and one success says that it is empty.
        let is_done =
            ledger.succeeded() >= self.completions.unwrap_or(1) && !self.pods.iter().any(|pod| pod.is_active());
        is_done.then(|| verdict(true, ("CompletionsReached", "Reached expected number of succeeded pods")))
    }
}
