//! OwnerReferencesPermissionEnforcement: owner references give nobody a deletion, or a hold on one, beyond their rights.

use std::sync::Arc;

use async_trait::async_trait;
use coracle_registry::{AccessRequest, ApiError, Decision, Request, ResourceAttributes};
use coracle_schema::Value;

use crate::access::AuthorizerChain;
use crate::access::admission::Plugin;

pub(crate) struct OwnerPermissions(pub(crate) Arc<AuthorizerChain>);

fn owners(object: &Value) -> &[Value] {
    object["metadata"]["ownerReferences"].items()
}

fn explain(decision: &Decision) -> String {
    format!("{}, {}", decision.reason, if decision.error.is_empty() { "<nil>" } else { &decision.error })
}

#[async_trait]
impl Plugin for OwnerPermissions {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.writes() && request.target() != ("pods", "status")
    }

    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        let (new, old) = (owners(object), owners(request.before()));
        if new == old {
            return Ok(());
        }
        let (call, resource) = (request.call, request.endpoint.resource());
        if request.old.is_some() {
            let about = ResourceAttributes {
                group: resource.group(),
                version: resource.version(),
                resource: &resource.plural,
                subresource: &call.subresource,
                namespace: &call.namespace,
                name: request.name,
                ..Default::default()
            };
            let decision = self.0.decide(&AccessRequest::resource(&call.user, "delete", about)).await;
            if !decision.allowed() {
                let why = format!("cannot set an ownerRef on a resource you can't delete: {}", explain(&decision));
                return Err(request.forbid(object, why));
            }
        }
        let blocks = |owner: &Value| owner["blockOwnerDeletion"] == true;
        for owner in new {
            if blocks(owner) && !old.iter().any(|earlier| earlier["uid"] == owner["uid"] && blocks(earlier)) {
                self.may_block(request, owner).await.map_err(|why| request.forbid(object, why))?;
            }
        }
        Ok(())
    }
}

impl OwnerPermissions {
    async fn may_block(&self, request: &Request<'_>, owner: &Value) -> Result<(), String> {
        let [api_version, kind, name] = ["apiVersion", "kind", "name"].map(|it| owner[it].as_str().unwrap_or_default());
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let call = request.call;
        let found = request.endpoint.registry().endpoint_in(api_version, Some(kind));
        // For a kind that is not served here, only the right to all resources of its group will do.
        let (resource, namespaced) =
            found.as_ref().map_or(("*", true), |it| (&it.resource().plural, it.resource().namespaced));
        let namespace = if namespaced { &call.namespace } else { "" };
        let subresource = "finalizers";
        let about = ResourceAttributes { group, version, resource, subresource, namespace, name, ..Default::default() };
        let decision = self.0.decide(&AccessRequest::resource(&call.user, "update", about)).await;
        match found {
            _ if decision.allowed() => Ok(()),
            Some(_) => Err(format!(
                "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on: {}",
                explain(&decision)
            )),
            None => Err(format!(
                "cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion \
                 {api_version} Kind {kind}: no matches for kind {kind:?} in version {api_version:?}"
            )),
        }
    }
}
