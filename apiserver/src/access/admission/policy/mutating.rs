//! MutatingAdmissionPolicy: applies the mutations of each policy that is about a request, one after another.
//!
//! Rules and selectors look at the object as it comes to the plugin. Match conditions and mutations see what the earlier
//! mutations have made of it.

use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use coracle_kinds::Feature;
use coracle_registry::{ApiError, Operation, Request, complete, meta};
use coracle_schema::{Value, json};
use futures_util::future::BoxFuture;

use super::binding::Binding;
use super::definition::Policy;
use super::mutation::{Failure, Mutations};
use super::{Invocation, MUTATING, Misconfigured, NamespaceObject, Policies};
use crate::access::admission::matching::View;
use crate::access::admission::{Dependencies, Plugin, Rounds, manifests};
use crate::base::StartError;

/// A Status has a cause for each failure, up to this many.
const MAX_CAUSES: usize = 100;

/// Empty while the gate is off.
struct Mutating(Option<Policies<Mutations>>);

pub(in crate::access::admission) fn start(given: &Dependencies<'_>) -> Result<Arc<dyn Plugin>, StartError> {
    let is_on = given.registry.release().has(Feature::MutatingAdmissionPolicy);
    manifests::directory(given, MUTATING.plugin, Feature::MutatingAdmissionPolicy)?;
    Ok(Arc::new(Mutating(is_on.then(|| Policies::start(given, MUTATING)).transpose()?)))
}

#[async_trait]
impl Plugin for Mutating {
    fn catch_up(&self, request: &Request<'_>) -> Option<BoxFuture<'_, Result<(), ApiError>>> {
        self.0.as_ref().filter(|_| request.operation != Operation::Delete)?.catch_up(request)
    }

    fn handles(&self, request: &Request<'_>) -> bool {
        request.operation != Operation::Delete && self.0.as_ref().is_some_and(|policies| policies.handles(request))
    }

    async fn mutate_in_round(
        &self,
        request: &Request<'_>,
        object: &mut Value,
        rounds: &mut Rounds,
    ) -> Result<(), ApiError> {
        let Some(policies) = &self.0 else { return Ok(()) };
        complete(request.endpoint.resource(), object).map_err(ApiError::internal)?;
        rounds.policies.begin(object);
        let mut run =
            Run { policies, request, namespace: NamespaceObject::default(), has_applied: false, denials: Vec::new() };
        let invocations = policies.invocations(request, object).await;
        invocations.iter().filter_map(|it| it.as_ref().err()).for_each(|fault| run.misconfigured(fault));
        for invocation in invocations.iter().flatten() {
            if let Some(new) = run.invoke(invocation, object, rounds).await? {
                *object = new;
            }
        }
        // As in the reference, any mutation counts here, even one without effect. So a policy that asks for reinvocation
        // also follows itself.
        if run.has_applied {
            rounds.wants_second = true;
            rounds.policies.object_changed();
        }
        rounds.policies.end(object);
        run.conclude(object)
    }
}

/// The policies' turn in one round.
struct Run<'r> {
    policies: &'r Policies<Mutations>,
    request: &'r Request<'r>,
    namespace: NamespaceObject,
    has_applied: bool,
    /// The reason and the message of each failure under `failurePolicy: Fail`.
    denials: Vec<(&'static str, String)>,
}

impl<'r> Run<'r> {
    /// The object in the request's version, if it is changed.
    async fn invoke(
        &mut self,
        invocation: &Invocation<'r, Mutations>,
        object: &Value,
        rounds: &mut Rounds,
    ) -> Result<Option<Value>, ApiError> {
        let Invocation { policy, binding, version, params } = invocation;
        let mut view = match View::of(self.request, version, object).await {
            Ok(view) => view,
            Err(error) => {
                self.misconfigured(&Misconfigured { policy: policy.clone(), binding: None, why: error.message });
                return Ok(None);
            }
        };
        let authorizer = &self.policies.authorizer;
        let holds = policy.conditions.hold(authorizer, &view, params).await.unwrap_or_else(|why| {
            self.fail(policy, Some(binding), "Invalid", &why);
            false
        });
        let identity = [&policy.name, &binding.name, meta(params, "namespace"), meta(params, "name")].join("/");
        if !holds || (rounds.is_second && !rounds.policies.is_outdated(&identity)) {
            return Ok(None);
        }
        let (before, namespace) = (view.object.clone(), self.namespace.for_policy(policy, self.request).await?.clone());
        let metrics = &self.policies.metrics.admission;
        for mutation in &policy.rules.all {
            let outcome = policy.apply(mutation, authorizer, &view, params, &namespace).await;
            let label = match &outcome {
                Ok(_) => "no_error",
                Err(Failure::Judged { label, .. }) => label,
                Err(Failure::Fatal(_)) => "invalid_error",
            };
            metrics.policy_mutated(&policy.name, &binding.name, label);
            match outcome {
                Ok(new) => (view.object, self.has_applied) = (Cow::Owned(new), true),
                Err(Failure::Judged { why, .. }) => self.fail(policy, Some(binding), "Invalid", &why),
                Err(Failure::Fatal(error)) => return Err(error),
            }
        }
        if policy.rules.reinvocable {
            rounds.policies.has_seen(identity);
        }
        if view.object == before { Ok(None) } else { view.translate_back(&view.object).await.map(Some) }
    }

    fn misconfigured(&mut self, fault: &Misconfigured<Mutations>) {
        self.fail(&fault.policy, fault.binding.as_deref(), "Forbidden", &fault.message());
    }

    fn fail(&mut self, policy: &Policy<Mutations>, binding: Option<&Binding>, reason: &'static str, why: &str) {
        let who = match binding {
            Some(binding) => format!("'{}' with binding '{}'", policy.name, binding.name),
            None => format!("{:?}", policy.name),
        };
        if !policy.fails_open && self.denials.len() < MAX_CAUSES {
            self.denials.push((reason, format!("policy {who} denied request: {why}")));
        }
    }

    /// The code is 403 whatever the reason.
    fn conclude(self, object: &Value) -> Result<(), ApiError> {
        let Some((reason, message)) = self.denials.first() else { return Ok(()) };
        let names = [self.request.name, meta(object, "name"), meta(object, "generateName")];
        let subject =
            self.request.endpoint.subject(names.into_iter().find(|name| !name.is_empty()).unwrap_or("Unknown"));
        let error = ApiError::denied(&json!({"code": 403, "reason": reason}), message.clone()).about(subject);
        Err(self.denials.iter().fold(error, |error, (_, message)| error.with_cause("", message, "")))
    }
}
