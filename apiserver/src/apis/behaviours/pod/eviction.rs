//! Deletes a pod if its PodDisruptionBudget allows that.

use coracle_kinds::FieldErrors;
use coracle_registry::{ApiError, Call, DeleteOptions, Exempt, Reason, meta, read_dry_run};
use coracle_runtime::conditions;
use coracle_schema::{Cursor, Value, json};

use super::amend;
use super::budget::Budget;

const CONDITION: &str = "DisruptionTarget";
/// How often a pod that keeps changing, or whose budget vanishes, is judged anew.
const ATTEMPTS: usize = 20;

pub(super) async fn evict(pods: &Exempt, mut call: Call, options: &Value) -> Result<(), ApiError> {
    let mut errors = FieldErrors::default();
    let parsed = DeleteOptions::from_value(options);
    parsed.validate(&mut errors);
    call.dry_run |= read_dry_run(&options["dryRun"], &mut errors);
    ApiError::check_options("DeleteOptions", &errors)?;

    for _ in 0..ATTEMPTS {
        if attempt(pods, &call, &parsed).await? {
            return Ok(());
        }
    }
    Err(ApiError::conflict(pods.subject(&call.name), "the pod keeps changing; please try again"))
}

/// Returns false if the pod or its budget changed in a way that calls for a new verdict.
async fn attempt(pods: &Exempt, call: &Call, options: &DeleteOptions) -> Result<bool, ApiError> {
    let pod = pods.value(&pods.get(&call.namespace, &call.name, None).await?)?;
    // A namesake that replaces the pod from here on has not been judged.
    let uid = options.uid.clone().unwrap_or_else(|| meta(&pod, "uid").to_owned());
    let options = &DeleteOptions { uid: Some(uid), ..options.clone() };
    let phase = pod["status"]["phase"].as_str().unwrap_or_default();
    // No budget counts a pod that has ended or is on its way out.
    if matches!(phase, "Succeeded" | "Failed") || !meta(&pod, "deletionTimestamp").is_empty() {
        return remove(pods, call, options).await.map(|()| true);
    }
    if phase == "Pending" {
        return remove_unchanged(pods, call, options, &pod).await;
    }
    match Budget::of(pods, &pod).await? {
        None => {}
        Some(budget) if !is_ready(&pod) && budget.spares_unready_pods() => {
            return match remove_unchanged(pods, call, options, &pod).await {
                Ok(false) => Err(budget.unsettled()),
                Err(error) if error.reason == Reason::Conflict && options.resource_version.is_none() => {
                    Err(budget.unsettled())
                }
                outcome => outcome,
            };
        }
        Some(budget) => match budget.spend(call).await {
            Err(error) if error.reason == Reason::NotFound => return Ok(false),
            outcome => outcome?,
        },
    }
    remove(pods, call, options).await.map(|()| true)
}

fn is_ready(pod: &Value) -> bool {
    let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == "Ready").is_some_and(|ready| ready["status"] == "True")
}

/// Removes a pod that is exempt only as long as it stays as `seen`: it may become ready at any moment.
/// Returns false if it has changed. A client's own precondition on the version fails as it would anywhere.
async fn remove_unchanged(pods: &Exempt, call: &Call, options: &DeleteOptions, seen: &Value) -> Result<bool, ApiError> {
    pods.check_deletable(call, options, seen)?;
    let pinned = DeleteOptions { resource_version: Some(meta(seen, "resourceVersion").to_owned()), ..options.clone() };
    match remove(pods, call, &pinned).await {
        Err(error) if error.reason == Reason::Conflict && options.resource_version.is_none() => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

/// Says in the pod's status why it goes, so that a Job does not count that as its failure. Then deletes it.
async fn remove(pods: &Exempt, call: &Call, options: &DeleteOptions) -> Result<(), ApiError> {
    let marked = amend(pods, call, |pod| {
        pods.check_deletable(call, options, pod.view().value())?;
        let is_earlier_mark = |condition: &Cursor<'_>| condition.get("type").str() == CONDITION;
        let earlier = pod.get("status.conditions").items().find(is_earlier_mark);
        let condition = json!({
            "type": CONDITION,
            "status": "True",
            "reason": "EvictionByEvictionAPI",
            "message": "Eviction API: evicting",
            "observedGeneration": earlier.map_or(0, |earlier| earlier.get("observedGeneration").int()),
        });
        conditions::put(pod.value_mut(), condition);
        Ok(())
    });
    let marked = pods.value(&marked.await?)?;
    let options = DeleteOptions {
        resource_version: options.resource_version.as_ref().map(|_| meta(&marked, "resourceVersion").to_owned()),
        ..options.clone()
    };
    pods.delete(call, &options).await.map(drop)
}
