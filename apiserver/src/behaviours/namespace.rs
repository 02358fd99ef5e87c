//! Namespaces end in two steps, and take no new content after the first.

use super::Behaviour;
use crate::registry::Endpoint;
use crate::status::ApiError;

pub(super) struct Namespace;

impl Behaviour for Namespace {
    fn terminates_first(&self) -> bool {
        true
    }
}

/// Refuses to create the object `name` in a namespace that is missing or terminating.
pub(crate) async fn admit_content(endpoint: &Endpoint, namespace: &str, name: &str) -> Result<(), ApiError> {
    let namespaces = endpoint.registry().endpoint("v1", "namespaces")?;
    let entry = namespaces.collection().get(namespace, None).await?;
    let entry = entry.ok_or_else(|| ApiError::not_found(namespaces.subject(namespace)))?;
    if entry.attributes().field("status.phase") != Some("Terminating") {
        return Ok(());
    }
    let why = format!("unable to create new content in namespace {namespace} because it is being terminated");
    let cause = format!("namespace {namespace} is being terminated");
    Err(ApiError::forbidden(endpoint.subject(name), why).with_cause(
        "NamespaceTerminating",
        &cause,
        "metadata.namespace",
    ))
}
