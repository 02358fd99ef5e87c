//! What a kubelet may do to pods: mirror its static ones, and report on, evict and delete those that it runs.

use coracle_registry::{Operation, Request, meta};
use coracle_schema::{Cursor, Value};

use super::{Refusal, referent, refuse};
use crate::access::admission::built_in::pod_spec::{self, MIRROR_ANNOTATION};

pub(super) async fn judge(request: &Request<'_>, object: &Value, node: &str) -> Result<(), Refusal> {
    let own = |pod: &Value, subject: &str, action: &str| {
        if pod["spec"]["nodeName"] == node {
            return Ok(());
        }
        refuse(format!("node {subject} can only {action} pods with spec.nodeName set to itself"))
    };
    let quoted = &format!("{node:?}");
    match (request.target().1, request.operation) {
        ("", Operation::Create) => {
            if !pod_spec::is_mirror(object) {
                let rule = format!("node {node:?} can only create mirror pods");
                return refuse(format!("pod does not have {MIRROR_ANNOTATION:?} annotation, {rule}"));
            }
            own(object, quoted, "create")?;
            check_owner(request, object, node).await?;
            match referenced_resource(&request.read(object)) {
                Some(what) => refuse(format!("node {node:?} can not create pods that reference {what}")),
                None => Ok(()),
            }
        }
        ("", Operation::Delete) => own(request.before(), quoted, "delete"),
        ("", _) => {
            refuse(format!("unexpected operation \"UPDATE\", node {node:?} can only create and delete mirror pods"))
        }
        ("status", _) => {
            own(request.before(), quoted, "update pod status for")?;
            check_status(&request.read(object), &request.read(request.before()), node)
        }
        ("eviction", _) => own(&referent(request, "pods", request.name).await?, node, "evict"),
        (other, _) => refuse(format!("unexpected pod subresource {other:?}, only 'status' and 'eviction' are allowed")),
    }
}

/// A mirror pod belongs to its node alone, so that no controller adopts it.
async fn check_owner(request: &Request<'_>, pod: &Value, node: &str) -> Result<(), Refusal> {
    let needs = |what: &str| refuse(format!("node {node:?} can only create pods with {what} reference set to itself"));
    let owners = &pod["metadata"]["ownerReferences"];
    let owner = &owners[0];
    if !owners[1].is_null() {
        return needs("a single owner");
    } else if owner["apiVersion"] != "v1" || owner["kind"] != "Node" || owner["name"] != node {
        return needs("an owner");
    } else if owner["controller"] != true {
        return needs("a controller owner");
    } else if owner["blockOwnerDeletion"] == true {
        return refuse(format!("node {node:?} must not set blockOwnerDeletion on an owner reference"));
    }
    let registered = referent(request, "nodes", node).await?;
    let (given, actual) = (owner["uid"].as_str().unwrap_or_default(), meta(&registered, "uid"));
    if given == actual { Ok(()) } else { refuse(format!("node {node} UID mismatch: expected {given} got {actual}")) }
}

/// The Node authorizer lets a node read what its pods refer to, so its own pods must refer to nothing.
fn referenced_resource(pod: &Cursor<'_>) -> Option<&'static str> {
    let in_projection = |source: Cursor<'_>| {
        source.keys().find_map(|kind| match kind {
            "configMap" => Some("configmaps (via projected volumes)"),
            "secret" => Some("secrets (via projected volumes)"),
            "serviceAccountToken" => Some("serviceaccounts (via projected volumes)"),
            "clusterTrustBundle" => Some("clustertrustbundles"),
            "podCertificate" => Some("podcertificates"),
            _ => None,
        })
    };
    let in_volume = |volume: Cursor<'_>| {
        volume.keys().find_map(|kind| match kind {
            "configMap" => Some("configmaps (via configmap volumes)"),
            "secret" => Some("secrets (via secret volumes)"),
            "azureFile" => Some("secrets (via azureFile volumes)"),
            "csi" => Some("csidrivers (via CSI volumes)"),
            "glusterfs" => Some("endpoints (via glusterFS volumes)"),
            "persistentVolumeClaim" => Some("persistentvolumeclaims"),
            "ephemeral" => Some("persistentvolumeclaims (via ephemeral volumes)"),
            "projected" => volume.get("projected.sources").items().find_map(in_projection),
            _ => None,
        })
    };
    let direct = [
        (!pod.get("spec.serviceAccountName").is_empty(), "serviceaccounts"),
        (pod_spec::uses_secrets(pod), "secrets"),
        (pod_spec::uses_config_maps(pod), "configmaps"),
        (!pod.get("spec.resourceClaims").is_empty(), "resourceclaims"),
    ];
    let direct = direct.into_iter().find_map(|(is_used, resource)| is_used.then_some(resource));
    direct.or_else(|| pod.get("spec.volumes").items().find_map(in_volume))
}

fn check_status(pod: &Cursor<'_>, old: &Cursor<'_>, node: &str) -> Result<(), Refusal> {
    let fixed = [
        ("metadata.labels", "labels through pod status"),
        // The reference's spelling.
        ("status.resourceClaimStatuses", "resource claim statues"),
        ("status.extendedResourceClaimStatus", "extended resource claim status"),
        ("status.nodeAllocatableResourceClaimStatuses", "node allocatable resource claim statuses"),
    ];
    match fixed.iter().find(|(field, _)| !pod.get(field).same(&old.get(field))) {
        Some((_, what)) => refuse(format!("node {node:?} cannot update {what}")),
        None => Ok(()),
    }
}
