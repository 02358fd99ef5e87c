//! The plugin ValidatingAdmissionPolicy: finds the bindings that are about a request, and evaluates their policies.

mod binding;
mod definition;
mod param_access;
mod verdict;

use std::sync::Arc;

use async_trait::async_trait;
use coracle_registry::{ApiError, Request, long_work};
use coracle_runtime::informer::{Informer, Subscription};
use coracle_runtime::metrics::Metrics;
use coracle_schema::{Value, json};
use futures_util::future::{BoxFuture, try_join};

use self::binding::Binding;
use self::definition::Policy;
pub(crate) use self::param_access::ParamAccess;
use self::verdict::Verdict;
use super::Plugin;
use super::matching::{API_VERSION, View};
use crate::access::AuthorizerChain;
use crate::access::admission::Dependencies;
use crate::base::StartError;

const POLICIES: &str = "validatingadmissionpolicies";
const BINDINGS: &str = "validatingadmissionpolicybindings";

struct Policies {
    policies: Informer<Policy>,
    bindings: Informer<Binding>,
    authorizer: Arc<AuthorizerChain>,
    metrics: Arc<Metrics>,
}

pub(super) fn start(given: &Dependencies<'_>) -> Result<Arc<dyn Plugin>, StartError> {
    let endpoint = |plural| given.registry.endpoint(API_VERSION, plural).map_err(|it| StartError::Bootstrap(it.into()));
    let policies = Subscription::new("admission", endpoint(POLICIES)?, |object| Some(Policy::read(&object)));
    let bindings = Subscription::new("admission", endpoint(BINDINGS)?, |object| Some(Binding::read(&object)));
    Ok(Arc::new(Policies {
        policies: policies.essential().start(given.runtime),
        bindings: bindings.essential().start(given.runtime),
        authorizer: given.authorizer.clone(),
        metrics: given.runtime.metrics.clone(),
    }))
}

/// A policy can keep nobody from mending a policy, nor from asking who someone is and what they may do.
fn is_exempt(request: &Request<'_>) -> bool {
    let resource = request.endpoint.resource();
    match resource.api_version.as_str() {
        API_VERSION => [POLICIES, BINDINGS].contains(&resource.plural.as_str()),
        other => ["authentication.k8s.io/v1", "authorization.k8s.io/v1"].contains(&other),
    }
}

#[async_trait]
impl Plugin for Policies {
    fn catch_up(&self, request: &Request<'_>) -> Option<BoxFuture<'_, Result<(), ApiError>>> {
        let both = async { try_join(self.policies.synced(), self.bindings.synced()).await.map(drop) };
        if is_exempt(request) { None } else { Some(Box::pin(both)) }
    }

    fn handles(&self, request: &Request<'_>) -> bool {
        !is_exempt(request)
            && self.policies.items().values().any(|policy| policy.matcher.matching_version(request).is_some())
    }

    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        let matches = |policy: &&Arc<Policy>| policy.matcher.matching_version(request).is_some();
        let policies: Vec<Arc<Policy>> = self.policies.items().values().filter(matches).cloned().collect();
        let (mut verdict, mut namespace) = (Verdict::new(request, &self.metrics), None);
        for policy in &policies {
            self.enforce(policy, request, object, &mut namespace, &mut verdict).await?;
        }
        verdict.conclude()
    }
}

impl Policies {
    /// `namespace` keeps `namespaceObject` from the first policy that needs it.
    async fn enforce(
        &self,
        policy: &Policy,
        request: &Request<'_>,
        object: &Value,
        namespace: &mut Option<Value>,
        verdict: &mut Verdict<'_>,
    ) -> Result<(), ApiError> {
        let bindings: Vec<Arc<Binding>> =
            self.bindings.items().values().filter(|binding| binding.policy == policy.name).cloned().collect();
        if bindings.is_empty() {
            return Ok(());
        }
        long_work::announce(0).await;
        let prepared = async {
            let Some(version) = policy.matcher.select(request, object).await.map_err(|error| error.message)? else {
                return Ok(None);
            };
            let source =
                policy.param_kind.as_ref().map(|kind| kind.resolve(request.endpoint.registry())).transpose()?;
            let view = View::of(request, version, object).await;
            Ok::<_, String>(Some((source, view.map_err(|error| format!("failed to convert object version: {error}"))?)))
        };
        let (source, view) = match prepared.await {
            Ok(Some(prepared)) => prepared,
            Ok(None) => return Ok(()),
            Err(why) => {
                verdict.misconfigured(policy, None, &why);
                return Ok(());
            }
        };
        for binding in &bindings {
            let all_params = binding.params(source.as_ref(), request, object).await.unwrap_or_else(|why| {
                verdict.misconfigured(policy, Some(binding), &why);
                Vec::new()
            });
            for params in &all_params {
                if namespace.is_none() && policy.reads_namespace() {
                    *namespace = Some(namespace_object(request).await?);
                }
                let namespace = namespace.as_ref().unwrap_or(&Value::Null);
                verdict.add(policy, binding, policy.evaluate(&self.authorizer, &view, params, namespace).await?);
            }
        }
        Ok(())
    }
}

/// Null for a request about a cluster-scoped object, which a Namespace is.
async fn namespace_object(request: &Request<'_>) -> Result<Value, ApiError> {
    if !request.endpoint.resource().namespaced {
        return Ok(Value::Null);
    }
    let namespaces = request.endpoint.registry().endpoint("v1", "namespaces")?;
    let mut namespace = namespaces.value(&namespaces.get("", &request.call.namespace, None).await?)?;
    if let Some(metadata) = namespace["metadata"].as_object_mut() {
        metadata.retain(|field, _| !["managedFields", "ownerReferences"].contains(&field.as_str()));
    }
    Ok(json!({"metadata": namespace["metadata"], "spec": namespace["spec"], "status": namespace["status"]}))
}
