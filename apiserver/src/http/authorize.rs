//! The filter that asks whether the user may make the request.

use super::exchange::Exchange;
use crate::auth::{About, Question, ResourceAttributes};
use crate::status::ApiError;

pub(super) async fn check(exchange: &Exchange) -> Result<(), ApiError> {
    let Exchange { info, call, query, state, .. } = exchange;
    let about = info.target.as_ref().map_or(About::Path(&info.path), |target| {
        About::Resource(ResourceAttributes {
            group: &target.group,
            version: target.version(),
            resource: &target.plural,
            subresource: &target.subresource,
            namespace: &target.namespace,
            name: &target.name,
            field_selector: query.text("fieldSelector"),
            label_selector: query.text("labelSelector"),
        })
    });
    let question = Question { user: &call.user, verb: info.verb, about };
    let decision = state.access.authorizer.decide(&question).await;
    call.annotate("authorization.k8s.io/decision", if decision.allowed() { "allow" } else { "forbid" });
    call.annotate("authorization.k8s.io/reason", &decision.reason);
    if decision.allowed() { Ok(()) } else { Err(question.refusal(&decision)) }
}
