//! ValidatingAdmissionPolicy: evaluates every policy that is about a request, and reports the first denial.

use std::sync::Arc;

use async_trait::async_trait;
use coracle_registry::{ApiError, Request};
use coracle_schema::Value;
use futures_util::future::BoxFuture;

use super::validation::Validations;
use super::verdict::Verdict;
use super::{Invocation, Misconfigured, NamespaceObject, Policies, VALIDATING};
use crate::access::admission::matching::View;
use crate::access::admission::{Dependencies, Plugin};
use crate::base::StartError;

pub(in crate::access::admission) fn start(given: &Dependencies<'_>) -> Result<Arc<dyn Plugin>, StartError> {
    Ok(Arc::new(Policies::<Validations>::start(given, VALIDATING)?))
}

#[async_trait]
impl Plugin for Policies<Validations> {
    fn catch_up(&self, request: &Request<'_>) -> Option<BoxFuture<'_, Result<(), ApiError>>> {
        Policies::catch_up(self, request)
    }

    fn handles(&self, request: &Request<'_>) -> bool {
        Policies::handles(self, request)
    }

    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        let (mut verdict, mut namespace) = (Verdict::new(request, &self.metrics), NamespaceObject::default());
        // A conversion may call a webhook, so the last one is kept.
        let mut last: Option<View<'_>> = None;
        for invocation in self.invocations(request, object).await {
            let Invocation { policy, binding, version, params } = match invocation {
                Ok(invocation) => invocation,
                Err(fault) => {
                    verdict.misconfigured(&fault);
                    continue;
                }
            };
            let view = match last.take().filter(|view| view.version.api_version == version.api_version) {
                Some(view) => Ok(view),
                None => View::of(request, version, object).await,
            };
            match view {
                Ok(view) => {
                    let namespace = namespace.for_policy(&policy, request).await?;
                    let findings = policy.evaluate(&self.authorizer, last.insert(view), &params, namespace).await?;
                    verdict.add(&policy, &binding, findings);
                }
                Err(error) => {
                    let why = format!("failed to convert object version: {error}");
                    verdict.misconfigured(&Misconfigured { policy, binding: None, why });
                }
            }
        }
        verdict.conclude()
    }
}
