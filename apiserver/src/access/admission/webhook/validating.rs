//! ValidatingAdmissionWebhook: calls all the webhooks that match, at once.

use std::sync::Arc;

use async_trait::async_trait;
use coracle_registry::{ApiError, Request};
use coracle_schema::Value;
use futures_util::future::{BoxFuture, join_all};

use super::{Phase, Webhooks};
use crate::access::admission::{Dependencies, Plugin};
use crate::base::StartError;

struct Validating(Webhooks);

pub(in crate::access::admission) fn start(given: &Dependencies<'_>) -> Result<Arc<dyn Plugin>, StartError> {
    Ok(Arc::new(Validating(Webhooks::start(given, Phase::Validating, "validatingwebhookconfigurations")?)))
}

#[async_trait]
impl Plugin for Validating {
    fn catch_up(&self, request: &Request<'_>) -> Option<BoxFuture<'_, Result<(), ApiError>>> {
        self.0.catch_up(request)
    }

    fn handles(&self, request: &Request<'_>) -> bool {
        self.0.handles(request)
    }

    /// Of several refusals the first in order is reported, so that the answer does not depend on timing.
    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        let mut calls = Vec::new();
        for (_, hook) in self.0.candidates(request) {
            if let Some(view) = self.0.view(&hook, request, object).await? {
                let place = format!("round_0_index_{}", calls.len());
                calls.push(async move { self.0.call(&hook, &view, &place).await.map(drop) });
            }
        }
        join_all(calls).await.into_iter().collect()
    }
}
