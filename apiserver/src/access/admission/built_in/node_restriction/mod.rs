//! NodeRestriction: a kubelet writes only what belongs to its own node.
//!
//! The Node authorizer cannot tell that, since it sees neither the object nor the name of a new one.

mod node;
mod pod_certificate;
mod pods;
mod token;

use std::sync::Arc;

use async_trait::async_trait;
use coracle_kinds::{Feature, User, requested_user};
use coracle_registry::{AccessRequest, ApiError, Operation, Request, ResourceAttributes, Subject};
use coracle_schema::{Cursor, Value};

use super::certificates::SIGNING_REQUESTS;
use crate::access::admission::Plugin;
use crate::access::{AuthorizerChain, node_name};

const LEASE_NAMESPACE: &str = "kube-node-lease";
const KUBELET_SIGNERS: [&str; 2] = ["kubernetes.io/kubelet-serving", "kubernetes.io/kube-apiserver-client-kubelet"];
/// What a kubelet reports while it grows a volume.
const RESIZE_STATUS: [&str; 4] = ["capacity", "conditions", "allocatedResources", "allocatedResourceStatuses"];

pub(crate) struct NodeRestriction(pub(crate) Arc<AuthorizerChain>);

/// Why a node's write is refused.
enum Refusal {
    Forbidden(String),
    Failed(ApiError),
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        Refusal::Failed(error)
    }
}

fn refuse(why: impl Into<String>) -> Result<(), Refusal> {
    Err(Refusal::Forbidden(why.into()))
}

/// A pod or a node that the write refers to. The reference names a missing one in the singular.
async fn referent(request: &Request<'_>, plural: &'static str, name: &str) -> Result<Value, ApiError> {
    let missing = || ApiError::not_found(Subject { group: "", kind: plural.trim_end_matches('s'), name });
    request.find(("v1", plural), name).await?.ok_or_else(missing)
}

/// Whether the node has the right to ask for `what` although its pod does not need it.
async fn is_granted(
    authorizer: &AuthorizerChain,
    request: &Request<'_>,
    verb: &str,
    about: ResourceAttributes<'_>,
    what: &str,
) -> Result<bool, Refusal> {
    let (user, about) =
        (&request.call.user, ResourceAttributes { version: "v1", namespace: &request.call.namespace, ..about });
    let decision = authorizer.decide(&AccessRequest::resource(user, verb, about)).await;
    if !decision.allowed() && !decision.error.is_empty() {
        refuse(format!("error authorizing {} to request {what}: {}", user.name, decision.error))?;
    }
    Ok(decision.allowed())
}

#[async_trait]
impl Plugin for NodeRestriction {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.operation != Operation::Connect && node_name(&request.call.user).is_some()
    }

    /// It changes nothing, but judges what the node sent, before other plugins and webhooks add to it.
    async fn mutate(&self, request: &Request<'_>, object: &mut Value) -> Result<(), ApiError> {
        self.judge(request, object).await.map_err(|refusal| match refusal {
            Refusal::Forbidden(why) => request.forbid(object, why),
            Refusal::Failed(error) => error,
        })
    }
}

impl NodeRestriction {
    async fn judge(&self, request: &Request<'_>, object: &Value) -> Result<(), Refusal> {
        let user = &request.call.user;
        let Some(node) = node_name(user).filter(|name| !name.is_empty()) else {
            return refuse(format!("could not determine node from user {:?}", user.name));
        };
        let may_name_others =
            request.endpoint.registry().release().has(Feature::AllowInsecureKubeletCertificateSigningRequests);
        match request.target() {
            ("pods", _) => pods::judge(request, object, node).await,
            ("nodes", _) => node::judge(request, object, node),
            ("serviceaccounts", "token") => token::judge(&self.0, request, object, node).await,
            ("podcertificaterequests.certificates.k8s.io", _) => {
                pod_certificate::judge(&self.0, request, object, node).await
            }
            ("persistentvolumeclaims", "status") => claim_status(&request.read(object), request.before(), node),
            ("persistentvolumeclaims", _) => refuse("may only update PVC status"),
            ("leases.coordination.k8s.io", _) if request.call.namespace != LEASE_NAMESPACE => {
                refuse(format!("can only access leases in the {LEASE_NAMESPACE:?} system namespace"))
            }
            ("leases.coordination.k8s.io", _) if request.name != node => {
                refuse("can only access node lease with the same name as the requesting node")
            }
            ("csinodes.storage.k8s.io", _) if request.name != node => {
                refuse("can only access CSINode with the same name as the requesting node")
            }
            ("csinodes.storage.k8s.io", "status") => refuse("CSIVolumeHealth feature gate is disabled"),
            ("resourceslices.resource.k8s.io", _) => {
                // The node of a slice cannot change, and the authorizer has checked it for an update.
                let (verb, slice) = match request.operation {
                    Operation::Create => ("create", object),
                    Operation::Delete => ("delete", request.before()),
                    _ => return Ok(()),
                };
                if slice["spec"]["nodeName"] == node {
                    return Ok(());
                }
                refuse(format!("can only {verb} ResourceSlice with the same NodeName as the requesting node"))
            }
            _ if request.creates(SIGNING_REQUESTS) && !may_name_others => signing_request(&request.read(object), user),
            _ => Ok(()),
        }
    }
}

fn claim_status(claim: &Cursor<'_>, old: &Value, node: &str) -> Result<(), Refusal> {
    let old = Cursor::new(old, claim.ty());
    let free = [("metadata", &["resourceVersion", "managedFields"][..]), ("spec", &[]), ("status", &RESIZE_STATUS)];
    for (part, free) in free {
        let (new, old) = (claim.get(part), old.get(part));
        let mut fields = new.keys().chain(old.keys()).filter(|field| !free.contains(field));
        if let Some(field) = fields.find(|field| !new.get(field).same(&old.get(field))) {
            let rule = "is not allowed to update fields other than status.quantity and status.conditions";
            return refuse(format!("node {node:?} {rule}: {part}.{field}"));
        }
    }
    Ok(())
}

fn signing_request(object: &Cursor<'_>, user: &User) -> Result<(), Refusal> {
    if !KUBELET_SIGNERS.contains(&object.get("spec.signerName").str()) {
        return Ok(());
    }
    match requested_user(&object.get("spec.request").bytes()) {
        Ok(requested) if requested.name == user.name => Ok(()),
        Ok(_) => refuse(format!("can only create a node CSR with CN={}", user.name)),
        Err(why) => refuse(format!("unable to parse csr: {why}")),
    }
}
