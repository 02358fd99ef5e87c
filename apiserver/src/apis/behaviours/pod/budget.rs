//! What a PodDisruptionBudget says about evicting a pod. The disruption controller fills its status; this spends it.

use coracle_kinds::selector::LabelSelector;
use coracle_registry::{ApiError, Call, Exempt, Reason, Selectors, Subject, meta};
use coracle_runtime::conditions;
use coracle_schema::{Cursor, Editor, Value, json, time};
use coracle_storage::At;

/// Evictions that the controller has not confirmed pile up in the budget's status. Past this many, it is not running.
const MAX_UNCONFIRMED: usize = 2000;
const NOT_NOW: &str = "does not allow evicting pods currently";

pub(super) struct Budget {
    budgets: Exempt,
    object: Value,
}

impl Budget {
    /// The budget that selects `pod`, if there is one.
    pub(super) async fn of(pods: &Exempt, pod: &Value) -> Result<Option<Budget>, ApiError> {
        let budgets = pods.registry().endpoint("policy/v1", "poddisruptionbudgets")?.exempt(pods.exemption());
        let listing = budgets.list(meta(pod, "namespace"), &Selectors::default(), At::Present, None).await?;
        let mut found = None;
        for item in &listing.items {
            let object = budgets.value(item)?;
            // An absent selector selects no pod, and an empty one all.
            let Some(selector) = Cursor::new(&object, &budgets.resource().ty).get("spec.selector").present() else {
                continue;
            };
            // An old budget may have values that no label can have. It protects nothing.
            let Ok(selector) = LabelSelector::from_object(&selector) else { continue };
            if selector.matches(|key| pod["metadata"]["labels"][key].as_str()) && found.replace(object).is_some() {
                let message = "This pod has more than one PodDisruptionBudget, which the eviction subresource does not \
                    support.";
                return Err(ApiError::new(Reason::Unknown, message));
            }
        }
        Ok(found.map(|object| Budget { budgets, object }))
    }

    /// Whether a pod that is not ready may go without counting against the budget.
    pub(super) fn spares_unready_pods(&self) -> bool {
        let budget = Cursor::new(&self.object, &self.budgets.resource().ty);
        let desired = budget.get("status.desiredHealthy").int();
        budget.get("spec.unhealthyPodEvictionPolicy").str() == "AlwaysAllow"
            || (desired > 0 && budget.get("status.currentHealthy").int() >= desired)
    }

    /// Takes one disruption for the pod that `call` names. The check and the write are one step, so racing evictions
    /// never take more than there is.
    pub(super) async fn spend(&self, call: &Call) -> Result<(), ApiError> {
        let own = Call::system(&call.namespace, meta(&self.object, "name"));
        let own = Call { subresource: "status".to_owned(), dry_run: call.dry_run, ..own };
        let spent = self.budgets.edit(&own, |budget| {
            let mut budget = Editor::new(budget, &self.budgets.resource().ty);
            let left = allowance(&budget.view())? - 1;
            budget.set("status.disruptionsAllowed", left);
            budget.insert("status.disruptedPods", &call.name, time::format(jiff::Timestamp::now()));
            if left == 0 {
                let exhausted = json!({
                    "type": "DisruptionAllowed",
                    "status": "False",
                    "reason": "InsufficientPods",
                    "observedGeneration": budget.get("status.observedGeneration").int(),
                });
                conditions::put(budget.value_mut(), exhausted);
            }
            Ok(())
        });
        spent.await.map(drop)
    }

    /// The refusal that asks the client to come back once the controller has caught up.
    pub(super) fn unsettled(&self) -> ApiError {
        unsettled(meta(&self.object, "name"))
    }
}

/// The disruptions that are left, if there are any.
fn allowance(budget: &Cursor<'_>) -> Result<i64, ApiError> {
    let (name, status) = (budget.get("metadata.name").str(), budget.get("status"));
    if status.get("observedGeneration").int() < budget.get("metadata.generation").int() {
        return Err(unsettled(name));
    }
    if status.get("disruptedPods").len() > MAX_UNCONFIRMED {
        let why = "DisruptedPods map too big - too many evictions not confirmed by PDB controller";
        let error = ApiError::forbidden(Subject { group: "policy", kind: "poddisruptionbudget", name }, why);
        let why = format!("{NOT_NOW}: too many pending evictions not confirmed by PDB controller");
        return Err(with_cause(error, name, &why));
    }
    match status.get("disruptionsAllowed").int() {
        left @ 1.. => Ok(left),
        _ => Err(refusal(name, &why_exhausted(&status))),
    }
}

fn why_exhausted(status: &Cursor<'_>) -> String {
    let (desired, current) = (status.get("desiredHealthy").int(), status.get("currentHealthy").int());
    let condition = status.get("conditions").items().find(|it| it.get("type").str() == "DisruptionAllowed");
    let explained = condition.filter(|it| it.get("status").str() == "False" && !it.get("message").is_empty());
    match explained.map(|it| (it.get("reason").str(), it.get("message").str())) {
        Some(("SyncFailed", message)) => format!("{NOT_NOW} because it failed sync: {message}"),
        _ if current <= desired => format!("needs {desired} healthy pods and has {current} currently"),
        Some((reason, message)) => format!("{NOT_NOW} ({reason}): {message}"),
        None => NOT_NOW.to_owned(),
    }
}

fn unsettled(name: &str) -> ApiError {
    refusal(name, "is still being processed by the server.").with_retry_after(10)
}

fn refusal(name: &str, why: &str) -> ApiError {
    let error =
        ApiError::new(Reason::TooManyRequests, "Cannot evict pod as it would violate the pod's disruption budget.");
    with_cause(error, name, why)
}

fn with_cause(error: ApiError, name: &str, why: &str) -> ApiError {
    error.with_cause("DisruptionBudget", &format!("The disruption budget {name} {why}"), "")
}
