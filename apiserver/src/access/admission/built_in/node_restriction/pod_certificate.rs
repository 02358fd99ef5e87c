//! The certificates that a kubelet may ask for: for a pod that it runs, from a signer that the pod names.

use coracle_registry::{Operation, Request, ResourceAttributes, meta};
use coracle_schema::{Cursor, Value};

use super::{Refusal, is_granted, refuse};
use crate::access::AuthorizerChain;
use crate::access::admission::built_in::pod_spec::{is_mirror, projections};
use crate::base::values::text;

const KIND: &str = "PodCertificateRequest";

pub(super) async fn judge(
    authorizer: &AuthorizerChain,
    request: &Request<'_>,
    object: &Value,
    node: &str,
) -> Result<(), Refusal> {
    match request.operation {
        Operation::Create => {}
        Operation::Delete => return refuse("unexpected operation DELETE"),
        _ => return refuse("unexpected operation UPDATE"),
    }
    let given = |field: &str| text(&object["spec"][field]);
    let (account, signer) = (given("serviceAccountName"), given("signerName"));
    if given("nodeName") != node {
        return refuse(format!(
            "{KIND}.Spec.NodeName={:?}, which is not the requesting node {node:?}",
            given("nodeName")
        ));
    }
    let key = format!("{}/{}", request.call.namespace, given("podName"));
    // A signer trusts these fields without a look at the objects.
    let named = async |plural, noun: &str, name: &str, uid_field: &str| {
        let Some(found) = request.find(("v1", plural), name).await? else {
            return Err(Refusal::Forbidden(format!("the {noun} {name:?} named in the {KIND} was not found")));
        };
        match (given(uid_field), meta(&found, "uid")) {
            (claimed, actual) if claimed != actual => Err(Refusal::Forbidden(format!(
                "{KIND} for pod {key:?} names {noun} UID {claimed:?}, which differs from the running {noun} ({actual:?})"
            ))),
            _ => Ok(found),
        }
    };
    named("nodes", "node", node, "nodeUID").await?;
    let pod = named("pods", "pod", given("podName"), "podUID").await?;
    let own_account = text(&pod["spec"]["serviceAccountName"]);
    if pod["spec"]["nodeName"] != node {
        return refuse(format!("pod {key:?} is not running on node {node:?} named in the {KIND}"));
    } else if is_mirror(&pod) {
        return refuse(format!("pod {key:?} is a mirror pod"));
    } else if account != own_account {
        return refuse(format!(
            "{KIND} for pod {key:?} contains serviceAccountName ({account:?}) that differs from running pod ({own_account:?})"
        ));
    }
    named("serviceaccounts", "service account", account, "serviceAccountUID").await?;

    if projections(&Cursor::untyped(&pod))
        .any(|source| source.get("podCertificate.signerName").opt_str() == Some(signer))
    {
        return Ok(());
    }
    // In a role, a slash would begin a subresource.
    let resource = &signer.replace('/', ":");
    let about = ResourceAttributes { group: "certificates.k8s.io", resource, name: account, ..Default::default() };
    let what = format!("podcertificaterequests for signer {signer:?}");
    if is_granted(authorizer, request, "request-serviceaccounts-podcertificate-signer", about, &what).await? {
        return Ok(());
    }
    refuse(format!("pod {key:?} does not mount a podCertificate projected volume for signer {signer:?}"))
}
