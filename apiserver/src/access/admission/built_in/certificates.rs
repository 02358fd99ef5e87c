//! CertificateApproval, CertificateSigning, CertificateSubjectRestriction and ClusterTrustBundleAttest: who may get which
//! certificate made, and who may speak for a signer.

use std::sync::Arc;

use async_trait::async_trait;
use coracle_kinds::requested_user;
use coracle_registry::{ApiError, MASTERS, Operation, Request};
use coracle_schema::Value;

use crate::access::admission::Plugin;
use crate::access::{AuthorizerChain, signers};
use crate::base::values::text;

pub(super) const SIGNING_REQUESTS: &str = "certificatesigningrequests.certificates.k8s.io";
const CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client";

/// A write to `subresource` needs `verb` on the request's signer, or on all signers of its domain.
pub(crate) struct SignerRights {
    authorizer: Arc<AuthorizerChain>,
    subresource: &'static str,
    verb: &'static str,
}

impl SignerRights {
    pub(crate) fn approval(authorizer: &Arc<AuthorizerChain>) -> Self {
        SignerRights { authorizer: authorizer.clone(), subresource: "approval", verb: "approve" }
    }

    pub(crate) fn signing(authorizer: &Arc<AuthorizerChain>) -> Self {
        SignerRights { authorizer: authorizer.clone(), subresource: "status", verb: "sign" }
    }
}

#[async_trait]
impl Plugin for SignerRights {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.operation == Operation::Update && request.target() == (SIGNING_REQUESTS, self.subresource)
    }

    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        let old = request.before();
        if self.subresource == "status" && object["status"] == old["status"] {
            return Ok(());
        }
        let signer = text(&old["spec"]["signerName"]);
        if signers::permit(&*self.authorizer, &request.call.user, self.verb, signer).await {
            return Ok(());
        }
        Err(request.forbid(object, format!("user not permitted to {} requests with signerName {signer:?}", self.verb)))
    }
}

/// A trust bundle that names a signer needs the verb `attest` on it.
pub(crate) struct ClusterTrustBundleAttest(pub(crate) Arc<AuthorizerChain>);

#[async_trait]
impl Plugin for ClusterTrustBundleAttest {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.writes() && request.target() == ("clustertrustbundles.certificates.k8s.io", "")
    }

    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        let signer = text(&object["spec"]["signerName"]);
        if signer.is_empty()
            || request.old.is_some_and(|old| less_collector_fields(old) == less_collector_fields(object))
            || signers::permit(&*self.0, &request.call.user, "attest", signer).await
        {
            return Ok(());
        }
        Err(request.forbid(object, format!("user not permitted to attest for signerName {signer:?}")))
    }
}

/// The garbage collector speaks for no signer, and has to write these.
fn less_collector_fields(object: &Value) -> Value {
    let mut rest = object.clone();
    for field in ["finalizers", "ownerReferences", "managedFields"] {
        rest["metadata"][field] = Value::Null;
    }
    rest
}

/// A certificate for `system:masters` could never be revoked, so none can be asked for.
pub(crate) struct CertificateSubjectRestriction;

#[async_trait]
impl Plugin for CertificateSubjectRestriction {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.creates(SIGNING_REQUESTS)
    }

    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        if object["spec"]["signerName"] != CLIENT_SIGNER {
            return Ok(());
        }
        let why = match requested_user(&request.read(object).get("spec.request").bytes()) {
            Ok(user) if !user.groups.iter().any(|group| group == MASTERS) => return Ok(()),
            Ok(_) => format!("use of {CLIENT_SIGNER} signer with {MASTERS} group is not allowed"),
            Err(why) => format!("failed to parse CSR: {why}"),
        };
        Err(request.forbid(object, why))
    }
}
