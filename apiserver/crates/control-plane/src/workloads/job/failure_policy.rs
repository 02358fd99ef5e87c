//! What a Job's `podFailurePolicy` makes of a failed pod.

use coracle_cluster::{Document, JobRun, Pod};
use coracle_schema::Cursor;

#[derive(PartialEq, Eq)]
pub(super) enum Action {
    Count,
    Ignore,
    FailIndex,
    /// With the message for the Job's condition.
    FailJob(String),
}

/// The first rule that matches decides.
pub(super) fn judge(job: &Document, pod: &Pod, run: &JobRun) -> Action {
    let mut rules = job.get("spec.podFailurePolicy.rules").items().enumerate();
    let matched = rules.find_map(|(index, rule)| Some((index, evidence(&rule, pod, run)?, rule.get("action").str())));
    match matched {
        Some((index, evidence, "FailJob")) => {
            Action::FailJob(format!("{evidence} matching FailJob rule at index {index}"))
        }
        Some((_, _, "FailIndex")) => Action::FailIndex,
        Some((_, _, "Ignore")) => Action::Ignore,
        _ => Action::Count,
    }
}

fn evidence(rule: &Cursor<'_>, pod: &Pod, run: &JobRun) -> Option<String> {
    if let Some(codes) = rule.get("onExitCodes").present() {
        let (container, code) = run.exit_codes.iter().find(|(container, code)| {
            codes.get("containerName").opt_str().is_none_or(|name| container == name)
                && codes.get("values").items().any(|listed| listed.int() == *code)
                    == (codes.get("operator").str() == "In")
        })?;
        return Some(format!("Container {container} for pod {} failed with exit code {code}", pod.key));
    }
    let patterns = rule.get("onPodConditions").items();
    let (kind, _) = run.conditions.iter().find(|(kind, status)| {
        patterns.clone().any(|pattern| kind == pattern.get("type").str() && status == pattern.get("status").str())
    })?;
    Some(format!("Pod {} has condition {kind}", pod.key))
}
