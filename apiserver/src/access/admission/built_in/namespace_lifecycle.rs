//! NamespaceLifecycle: no new content in a missing or terminating namespace, and three that stay.

use async_trait::async_trait;
use coracle_registry::{ApiError, Operation, Request};
use coracle_schema::Value;

use crate::access::admission::Plugin;

const PERMANENT: [&str; 3] = ["default", "kube-public", "kube-system"];

pub(crate) struct NamespaceLifecycle;

#[async_trait]
impl Plugin for NamespaceLifecycle {
    fn handles(&self, request: &Request<'_>) -> bool {
        match (request.operation, request.target().0) {
            (Operation::Delete, "namespaces") => PERMANENT.contains(&request.name),
            // A refusal would tell anyone who may ask about their own rights which namespaces exist.
            (_, "localsubjectaccessreviews.authorization.k8s.io") => false,
            (operation, _) => operation == Operation::Create && request.endpoint.resource().namespaced,
        }
    }

    async fn mutate(&self, request: &Request<'_>, object: &mut Value) -> Result<(), ApiError> {
        if request.operation == Operation::Delete {
            return Err(request.forbid(object, "this namespace may not be deleted"));
        }
        check(request, object).await
    }

    /// From this second look until its commit, a create holds back the sweep of the namespace. See `Creates`.
    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        if request.operation == Operation::Create { check(request, object).await } else { Ok(()) }
    }
}

async fn check(request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
    let entry = request.namespace_entry().await?;
    if entry.attributes().field("status.phase") != Some("Terminating") {
        return Ok(());
    }
    let namespace = &request.call.namespace;
    let why = format!("unable to create new content in namespace {namespace} because it is being terminated");
    let cause = format!("namespace {namespace} is being terminated");
    Err(request.forbid(object, why).with_cause("NamespaceTerminating", &cause, "metadata.namespace"))
}
