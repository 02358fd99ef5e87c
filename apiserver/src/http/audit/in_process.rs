//! The trail of a write that the server makes itself, without a listener.

use std::sync::Arc;

use async_trait::async_trait;
use coracle_registry::{About, AccessRequest, ApiError, Audit, AuditTrail, Call};
use coracle_schema::{Value, json};
use parking_lot::Mutex;

use super::{Trail, event, is_confidential};
use crate::access::audit::{Auditor, Level, Stage};

pub(crate) struct InProcessAudit(pub(crate) Arc<Auditor>);

struct InProcessTrail(Mutex<Trail>);

/// The path to which a client would have sent it.
fn path(request: &AccessRequest<'_>) -> String {
    let About::Resource(about) = request.about else { return String::new() };
    let root = if about.group.is_empty() { "api" } else { "apis" };
    let scope = if about.namespace.is_empty() { "" } else { "namespaces" };
    let segments =
        [root, about.group, about.version, scope, about.namespace, about.resource, about.name, about.subresource];
    segments.into_iter().filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect()
}

impl Audit for InProcessAudit {
    fn open(&self, request: &AccessRequest<'_>, call: &mut Call) -> Option<Box<dyn AuditTrail>> {
        let detail = self.0.detail(request)?;
        let origin =
            json!({"auditID": uuid::Uuid::new_v4().to_string(), "requestURI": path(request), "userAgent": "coracle"});
        let event = event::from_origin(origin, request, detail.level);
        Some(Box::new(InProcessTrail(Mutex::new(Trail::new(
            self.0.clone(),
            detail,
            event,
            is_confidential(request),
            call,
        )))))
    }
}

#[async_trait]
impl AuditTrail for InProcessTrail {
    async fn begin(&self) -> Result<(), ApiError> {
        let received = self.0.lock().received();
        received.await
    }

    async fn end(&self, sent: Option<Value>, outcome: Result<(u16, Option<Value>), &ApiError>) {
        let written = {
            let trail = self.0.lock();
            if let Some(sent) = sent {
                trail.identify(&sent);
                trail.request_body(|| Some(sent));
            }
            let code = outcome.as_ref().map_or_else(|error| error.reason.code(), |(code, _)| *code);
            match outcome {
                Ok((_, Some(answer))) => trail.attach("responseObject", Level::RequestResponse, || Some(answer)),
                Ok((_, None)) => {}
                Err(error) => trail.failed(error),
            }
            trail.answered(Stage::ResponseComplete, code, false)
        };
        written.await;
    }
}
