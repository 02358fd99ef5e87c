//! The plugins MutatingAdmissionPolicy and ValidatingAdmissionPolicy, and what they have in common: finding the policies,
//! bindings and params that are about a request.

mod binding;
mod definition;
mod mutating;
mod mutation;
mod param_access;
mod validating;
mod validation;
mod verdict;

use std::sync::Arc;

use coracle_kinds::Resource;
use coracle_registry::{ApiError, Request, long_work};
use coracle_runtime::informer::{Informer, Subscription};
use coracle_runtime::metrics::Metrics;
use coracle_schema::{Value, json};
use futures_util::future::{BoxFuture, try_join};

use self::binding::Binding;
use self::definition::{Policy, Rules};
pub(super) use self::mutating::start as mutating;
pub(crate) use self::param_access::ParamAccess;
pub(super) use self::validating::start;
use super::manifests::Manifests;
use super::matching::{API_VERSION, is_review};
use crate::access::AuthorizerChain;
use crate::access::admission::Dependencies;
use crate::base::StartError;

/// The name of a plugin, and the plurals of its policies and bindings.
#[derive(Clone, Copy)]
struct Names {
    plugin: &'static str,
    policies: &'static str,
    bindings: &'static str,
}

const MUTATING: Names = Names {
    plugin: "MutatingAdmissionPolicy",
    policies: "mutatingadmissionpolicies",
    bindings: "mutatingadmissionpolicybindings",
};
const VALIDATING: Names = Names {
    plugin: "ValidatingAdmissionPolicy",
    policies: "validatingadmissionpolicies",
    bindings: "validatingadmissionpolicybindings",
};

/// The policies of one plugin.
struct Policies<R> {
    policies: Informer<Policy<R>>,
    bindings: Informer<Binding>,
    manifests: Option<Manifests<Vec<Bound<R>>>>,
    authorizer: Arc<AuthorizerChain>,
    metrics: Arc<Metrics>,
}

/// A policy with its bindings.
type Bound<R> = (Arc<Policy<R>>, Vec<Arc<Binding>>);

/// One evaluation that is due.
struct Invocation<'a, R> {
    policy: Arc<Policy<R>>,
    binding: Arc<Binding>,
    /// In which the policy wants to see the request.
    version: &'a Resource,
    params: Value,
}

/// What keeps a policy, or one of its bindings, from being evaluated.
struct Misconfigured<R> {
    policy: Arc<Policy<R>>,
    binding: Option<Arc<Binding>>,
    why: String,
}

impl<R> Misconfigured<R> {
    fn message(&self) -> String {
        format!("failed to configure {}: {}", if self.binding.is_some() { "binding" } else { "policy" }, self.why)
    }
}

/// No stored policy can keep anybody from mending a policy.
fn is_about_policies(request: &Request<'_>) -> bool {
    let resource = request.endpoint.resource();
    resource.api_version == API_VERSION
        && [MUTATING, VALIDATING].iter().any(|names| [names.policies, names.bindings].contains(&&*resource.plural))
}

fn bind<'b, R>(policy: &Arc<Policy<R>>, bindings: impl Iterator<Item = &'b Arc<Binding>>) -> Bound<R> {
    (policy.clone(), bindings.filter(|binding| binding.policy == policy.name).cloned().collect())
}

impl<R: Rules> Policies<R> {
    fn start(given: &Dependencies<'_>, names: Names) -> Result<Self, StartError> {
        let endpoint =
            |plural| given.registry.endpoint(API_VERSION, plural).map_err(|it| StartError::Bootstrap(it.into()));
        let (policies, bindings) = (endpoint(names.policies)?, endpoint(names.bindings)?);
        let manifests = Manifests::start(given, names.plugin, &[&policies, &bindings], move |all| {
            let (policies, bindings): (Vec<_>, Vec<_>) = all.iter().partition(|object| object["kind"] == names.plugin);
            let bindings: Vec<_> = bindings.into_iter().map(|binding| Arc::new(Binding::read(binding))).collect();
            policies.into_iter().map(|policy| bind(&Arc::new(Policy::read(policy)), bindings.iter())).collect()
        })?;
        let policies = Subscription::new("admission", policies, |object| Some(Policy::read(&object)));
        let bindings = Subscription::new("admission", bindings, |object| Some(Binding::read(&object)));
        Ok(Policies {
            policies: policies.essential().start(given.runtime),
            bindings: bindings.essential().start(given.runtime),
            manifests,
            authorizer: given.authorizer.clone(),
            metrics: given.runtime.metrics.clone(),
        })
    }

    fn catch_up(&self, request: &Request<'_>) -> Option<BoxFuture<'_, Result<(), ApiError>>> {
        let both = async { try_join(self.policies.synced(), self.bindings.synced()).await.map(drop) };
        if is_review(request) || is_about_policies(request) { None } else { Some(Box::pin(both)) }
    }

    fn handles(&self, request: &Request<'_>) -> bool {
        !self.candidates(request).is_empty()
    }

    /// The policies whose rules match and that have a binding: those from files, then the stored ones, both by name.
    fn candidates(&self, request: &Request<'_>) -> Vec<Bound<R>> {
        let mut found = Vec::new();
        if is_review(request) {
            return found;
        }
        let matches = |policy: &Policy<R>| policy.matcher.matching_version(request).is_some();
        if let Some(manifests) = &self.manifests {
            found.extend(manifests.current().iter().filter(|(policy, _)| matches(policy)).cloned());
        }
        if !is_about_policies(request) {
            let policies = self.policies.items();
            let matching = policies.values().filter(|policy| matches(policy));
            found.extend(matching.map(|policy| bind(policy, self.bindings.items().values())));
        }
        found.retain(|(_, bindings)| !bindings.is_empty());
        found
    }

    /// In the order of policies, bindings and params.
    async fn invocations<'a>(
        &self,
        request: &Request<'a>,
        object: &Value,
    ) -> Vec<Result<Invocation<'a, R>, Misconfigured<R>>> {
        let mut all = Vec::new();
        for (policy, bindings) in self.candidates(request) {
            long_work::announce(0).await;
            let misconfigured = |binding, why| Err(Misconfigured { policy: policy.clone(), binding, why });
            let prepared =
                policy.matcher.select(request, object).await.map_err(|error| error.message).and_then(|version| {
                    let kind = policy.param_kind.as_ref().filter(|_| version.is_some());
                    Ok((version, kind.map(|kind| kind.resolve(request.endpoint.registry())).transpose()?))
                });
            let (version, source) = match prepared {
                Ok((Some(version), source)) => (version, source),
                Ok((None, _)) => continue,
                Err(why) => {
                    all.push(misconfigured(None, why));
                    continue;
                }
            };
            for binding in bindings {
                match binding.params(source.as_ref(), request, object).await {
                    Ok(found) => all.extend(found.into_iter().map(|params| {
                        Ok(Invocation { policy: policy.clone(), binding: binding.clone(), version, params })
                    })),
                    Err(why) => all.push(misconfigured(Some(binding), why)),
                }
            }
        }
        all
    }
}

/// `namespaceObject`, which is read for the first policy that names it.
#[derive(Default)]
struct NamespaceObject(Value);

impl NamespaceObject {
    /// Null for a request about a cluster-scoped object, which a Namespace is.
    async fn for_policy<R: Rules>(&mut self, policy: &Policy<R>, request: &Request<'_>) -> Result<&Value, ApiError> {
        if self.0.is_null() && request.endpoint.resource().namespaced && policy.reads_namespace() {
            let namespaces = request.endpoint.registry().endpoint("v1", "namespaces")?;
            let mut namespace = namespaces.value(&namespaces.get("", &request.call.namespace, None).await?)?;
            if let Some(metadata) = namespace["metadata"].as_object_mut() {
                metadata.retain(|field, _| !["managedFields", "ownerReferences"].contains(&field.as_str()));
            }
            self.0 =
                json!({"metadata": namespace["metadata"], "spec": namespace["spec"], "status": namespace["status"]});
        }
        Ok(&self.0)
    }
}
