//! MutatingAdmissionWebhook: calls the webhooks that match one after another, and applies their patches.

use std::sync::Arc;

use async_trait::async_trait;
use coracle_registry::{ApiError, Request, complete};
use coracle_schema::{Value, json, patch};
use futures_util::future::BoxFuture;

use super::{Hook, Phase, Webhooks};
use crate::access::admission::matching::View;
use crate::access::admission::{Dependencies, Plugin, Rounds};
use crate::base::StartError;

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
        rounds.webhooks.begin(object);
        for (index, hook) in self.0.candidates(request) {
            let identity = format!("{}/{}", hook.configuration, hook.name);
            if rounds.is_second && !rounds.webhooks.is_outdated(&identity) {
                continue;
            }
            let Some(view) = self.0.view(&hook, request, object).await? else { continue };
            let place = format!("round_{}_index_{index}", u8::from(rounds.is_second));
            let outcome = match self.0.call(&hook, &view, &place).await {
                Ok(Some(patch)) => patched(&hook, &view, &patch).await,
                other => other,
            };
            let mutated = matches!(outcome, Ok(Some(_)));
            let (configuration, webhook) = (json!(hook.configuration), json!(hook.name));
            let note = format!(r#"{{"configuration":{configuration},"webhook":{webhook},"mutated":{mutated}}}"#);
            request.call.annotate(&format!("mutation.webhook.admission.k8s.io/{place}"), &note);
            if let Some(new) = outcome? {
                (*object, rounds.wants_second) = (new, true);
                rounds.webhooks.object_changed();
            }
            if hook.reinvocable {
                rounds.webhooks.has_seen(identity);
            }
        }
        rounds.webhooks.end(object);
        Ok(())
    }
}

/// The object in the request's version, or `None` if the patch changes nothing. A patch that does not fit refuses
/// the request, whatever the failure policy: the webhook did answer, and its change would be lost.
async fn patched(hook: &Hook, view: &View<'_>, operations: &Value) -> Result<Option<Value>, ApiError> {
    let (before, name) = (&*view.object, &hook.name);
    if before.is_null() {
        return Err(ApiError::internal(format_args!(
            "admission webhook {name:?} attempted to modify the object, which is not supported for this operation"
        )));
    }
    let unfit =
        |why: String| ApiError::internal(format_args!("the patch of admission webhook {name:?} does not apply: {why}"));
    let mut object = before.clone();
    patch::json(&mut object, operations).map_err(|error| unfit(error.to_string()))?;
    let object = view.complete(object, &format!("webhook {name:?}")).map_err(unfit)?;
    if object == *before { Ok(None) } else { view.translate_back(&object).await.map(Some) }
}
