//! MutatingAdmissionWebhook: calls the webhooks that match one after another, and applies their patches.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use coracle_registry::{ApiError, Request, complete};
use coracle_schema::{Value, json, managed, patch};
use futures_util::future::BoxFuture;

use super::{Hook, Phase, Webhooks};
use crate::access::admission::matching::View;
use crate::access::admission::{Dependencies, Plugin};
use crate::base::StartError;

/// What the first round of mutation leaves for the second. There is no third.
///
/// In the second, a webhook is called only if it asks for reinvocation and the object has changed since its call.
#[derive(Default)]
pub(crate) struct Rounds {
    second: bool,
    /// What the webhooks made of the object in the first round, if they changed it.
    outcome: Option<Value>,
    /// The webhooks that ask for reinvocation, by configuration and name: those that have seen the object as it is,
    current: Vec<(String, String)>,
    /// and those that have not.
    outdated: HashSet<(String, String)>,
}

impl Rounds {
    /// Whether to run the chain again.
    pub(in crate::access::admission) fn advance(&mut self) -> bool {
        !std::mem::replace(&mut self.second, true) && self.outcome.is_some()
    }

    fn object_changed(&mut self) {
        self.outdated.extend(self.current.drain(..));
    }
}

struct Mutating(Webhooks);

pub(in crate::access::admission) fn start(given: &Dependencies<'_>) -> Result<Arc<dyn Plugin>, StartError> {
    Ok(Arc::new(Mutating(Webhooks::start(given, Phase::Mutating, "mutatingwebhookconfigurations")?)))
}

#[async_trait]
impl Plugin for Mutating {
    fn catch_up(&self, request: &Request<'_>) -> Option<BoxFuture<'_, Result<(), ApiError>>> {
        self.0.catch_up(request)
    }

    fn handles(&self, request: &Request<'_>) -> bool {
        self.0.handles(request)
    }

    async fn mutate_in_round(
        &self,
        request: &Request<'_>,
        object: &mut Value,
        rounds: &mut Rounds,
    ) -> Result<(), ApiError> {
        complete(request.endpoint.resource(), object).map_err(ApiError::internal)?;
        if rounds.outcome.take().is_some_and(|outcome| outcome != *object) {
            rounds.object_changed();
        }
        let mut changed = false;
        for (index, hook) in self.0.candidates(request) {
            let identity = (hook.configuration.clone(), hook.name.clone());
            if rounds.second && !rounds.outdated.contains(&identity) {
                continue;
            }
            let Some(view) = self.0.view(&hook, request, object).await? else { continue };
            let place = format!("round_{}_index_{index}", u8::from(rounds.second));
            let outcome = match self.0.call(&hook, &view, &place).await {
                Ok(Some(patch)) => patched(&hook, &view, &patch).await,
                other => other,
            };
            let mutated = matches!(outcome, Ok(Some(_)));
            let (configuration, webhook) = (json!(hook.configuration), json!(hook.name));
            let note = format!(r#"{{"configuration":{configuration},"webhook":{webhook},"mutated":{mutated}}}"#);
            request.call.annotate(&format!("mutation.webhook.admission.k8s.io/{place}"), &note);
            if let Some(new) = outcome? {
                (*object, changed) = (new, true);
                rounds.object_changed();
            }
            if hook.reinvocable {
                rounds.current.push(identity);
            }
        }
        rounds.outcome = (changed && !rounds.second).then(|| object.clone());
        Ok(())
    }
}

/// The object in the request's version, or `None` if the patch changes nothing. A patch that does not fit refuses
/// the request, whatever the failure policy: the webhook did answer, and its change would be lost.
async fn patched(hook: &Hook, view: &View<'_>, operations: &Value) -> Result<Option<Value>, ApiError> {
    let (before, endpoint, name) = (&*view.object, view.request.endpoint, &hook.name);
    if before.is_null() {
        return Err(ApiError::internal(format_args!(
            "admission webhook {name:?} attempted to modify the object, which is not supported for this operation"
        )));
    }
    let unfit = |why: &dyn std::fmt::Display| {
        ApiError::internal(format_args!("the patch of admission webhook {name:?} does not apply: {why}"))
    };
    let mut object = before.clone();
    patch::json(&mut object, operations).map_err(|error| unfit(&error))?;
    for field in ["apiVersion", "kind"] {
        if object[field].as_str().is_some_and(|changed| before[field] != changed) {
            return Err(unfit(&format_args!("{field} must stay {}", before[field])));
        }
        object[field] = before[field].clone();
    }
    complete(view.version, &mut object).map_err(|error| unfit(&error))?;
    let owners = &before["metadata"]["managedFields"];
    if object["metadata"]["managedFields"] != *owners && !managed::has_valid_entries(&object) {
        object["metadata"]["managedFields"] = owners.clone();
        view.request.call.warn(format!(
            ".metadata.managedFields was in an invalid state after admission; this could be caused by an outdated \
             mutating admission controller; please fix your requests: the change by webhook {name:?} is ignored"
        ));
    }
    if object == *before {
        return Ok(None);
    }
    Ok(Some(endpoint.translate(&object, view.version, endpoint.resource()).await?.into_owned()))
}
