//! The plugins MutatingAdmissionWebhook and ValidatingAdmissionWebhook, and what they have in common.

mod answer;
mod hook;
mod mutating;
mod validating;

use std::sync::Arc;
use std::time::Instant;

use coracle_kinds::Feature;
use coracle_registry::{ApiError, Request, meta};
use coracle_runtime::informer::{Informer, Subscription};
use coracle_runtime::metrics::{Metrics, WebhookCall};
use coracle_schema::Value;
use futures_util::future::BoxFuture;

use self::answer::Failure;
use self::hook::Hook;
pub(super) use self::mutating::start as mutating;
pub(super) use self::validating::start as validating;
use super::built_in::Settings;
use super::manifests::Manifests;
use super::matching::{API_VERSION, View, is_review, operation_name};
use crate::access::AuthorizerChain;
use crate::access::admission::Dependencies;
use crate::base::StartError;
use crate::base::values::items;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Mutating,
    Validating,
}

impl Phase {
    /// The label `type` of the reference's metrics.
    fn label(self) -> &'static str {
        if self == Phase::Mutating { "admit" } else { "validating" }
    }
}

/// The webhooks of one phase.
struct Webhooks {
    phase: Phase,
    configurations: Informer<Vec<Arc<Hook>>>,
    manifests: Option<Manifests<Vec<Arc<Hook>>>>,
    sees_reviews: bool,
    authorizer: Arc<AuthorizerChain>,
    metrics: Arc<Metrics>,
}

/// No stored webhook sees the objects that configure admission, so none can stand in the way of its own removal.
fn is_configuration(request: &Request<'_>) -> bool {
    request.endpoint.resource().api_version == API_VERSION
}

impl Webhooks {
    fn start(given: &Dependencies<'_>, phase: Phase, plural: &str) -> Result<Self, StartError> {
        let endpoint =
            given.registry.endpoint(API_VERSION, plural).map_err(|error| StartError::Bootstrap(error.into()))?;
        let plugin = if phase == Phase::Mutating { "MutatingAdmissionWebhook" } else { "ValidatingAdmissionWebhook" };
        let (settings, resolver) = (Settings::read(given.config)?, given.resolver.clone());
        let users = if phase == Phase::Mutating { settings.mutating_users } else { settings.validating_users };
        let hooks_of = Arc::new(move |configuration: &Value| -> Vec<Arc<Hook>> {
            let read = |webhook| Arc::new(Hook::read(meta(configuration, "name"), webhook, &resolver, &users));
            items(&configuration["webhooks"]).map(read).collect()
        });
        let read = hooks_of.clone();
        let manifests =
            Manifests::start(given, plugin, &[&endpoint], move |all| all.iter().flat_map(&*read).collect())?;
        let digest = move |configuration: Value| Some(hooks_of(&configuration));
        Ok(Webhooks {
            phase,
            configurations: Subscription::new("admission", endpoint, digest).essential().start(given.runtime),
            manifests,
            sees_reviews: !given.registry.release().has(Feature::ExcludeAdmissionWebhookVirtualResources),
            authorizer: given.authorizer.clone(),
            metrics: given.runtime.metrics.clone(),
        })
    }

    fn is_exempt(&self, request: &Request<'_>) -> bool {
        !self.sees_reviews && is_review(request)
    }

    fn catch_up(&self, request: &Request<'_>) -> Option<BoxFuture<'_, Result<(), ApiError>>> {
        if self.is_exempt(request) || is_configuration(request) {
            return None;
        }
        Some(Box::pin(self.configurations.synced()))
    }

    fn handles(&self, request: &Request<'_>) -> bool {
        !self.candidates(request).is_empty()
    }

    /// The webhooks whose rules match, each with its place among all: those from files, then the stored ones, both by the
    /// name of their configuration.
    fn candidates(&self, request: &Request<'_>) -> Vec<(usize, Arc<Hook>)> {
        if self.is_exempt(request) {
            return Vec::new();
        }
        let (from_files, configurations) =
            (self.manifests.as_ref().map(Manifests::current), self.configurations.items());
        let stored = configurations.values().filter(|_| !is_configuration(request));
        let all = from_files.iter().chain(stored).flat_map(|hooks| hooks.iter()).enumerate();
        all.filter(|(_, hook)| hook.matcher.matching_version(request).is_some())
            .map(|(at, hook)| (at, hook.clone()))
            .collect()
    }

    /// What to show a webhook, if its selectors and conditions match.
    async fn view<'a>(
        &self,
        hook: &Hook,
        request: &Request<'a>,
        object: &'a Value,
    ) -> Result<Option<View<'a>>, ApiError> {
        let Some(version) = hook.matcher.select(request, object).await? else { return Ok(None) };
        let view = View::of(request, version, object).await?;
        match hook.conditions.hold(&self.authorizer, &view, &Value::Null).await {
            Ok(holds) => Ok(holds.then_some(view)),
            Err(why) => {
                self.metrics.admission.condition_failed(
                    &hook.name,
                    self.phase.label(),
                    operation_name(request.operation),
                );
                if !hook.fails_open {
                    return Err(ApiError::forbidden(request.endpoint.subject(request.name), why));
                }
                // The error can quote the object, which may be a Secret.
                hook.log_failure("a match condition cannot be evaluated");
                Ok(None)
            }
        }
    }

    /// Calls a webhook, and gives the patch with which it allows the request. `place` names the call in audit events.
    async fn call(&self, hook: &Hook, view: &View<'_>, place: &str) -> Result<Option<Value>, ApiError> {
        let (call, started) = (view.request.call, Instant::now());
        let outcome = hook.ask(view, self.phase).await;
        let mut counted = WebhookCall {
            name: &hook.name,
            phase: self.phase.label(),
            operation: operation_name(view.request.operation),
            elapsed: started.elapsed(),
            code: 200,
            rejection: None,
        };
        let outcome = match outcome.map(|answer| answer.deliver(&hook.name, call)) {
            Ok(Ok(patch)) => Ok(patch),
            Ok(Err(denial)) => {
                (counted.code, counted.rejection) = (denial.reason.code(), Some("no_error"));
                Err(denial)
            }
            Err(Failure { code, why }) if hook.fails_open => {
                counted.code = code;
                let phase = if self.phase == Phase::Mutating { "mutation" } else { "validating" };
                call.annotate(&format!("failed-open.{phase}.webhook.admission.k8s.io/{place}"), &hook.name);
                self.metrics.admission.failed_open(&hook.name, self.phase.label());
                hook.log_failure(&why);
                Ok(None)
            }
            Err(Failure { code, why }) => {
                (counted.code, counted.rejection) = (code, Some("calling_webhook_error"));
                Err(ApiError::internal(format_args!("failed calling webhook {:?}: {why}", hook.name)))
            }
        };
        call.waited_for_webhook(started);
        self.metrics.admission.webhook_called(&counted);
        outcome
    }
}
