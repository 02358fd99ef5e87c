//! CertificateApproval, CertificateSigning and CertificateSubjectRestriction: who may get which certificate made.

use std::sync::Arc;

use async_trait::async_trait;
use coracle_kinds::requested_user;
use coracle_registry::{AccessRequest, ApiError, MASTERS, Operation, Request, ResourceAttributes};
use coracle_schema::Value;

use crate::access::AuthorizerChain;
use crate::access::admission::Plugin;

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
        let signer = old["spec"]["signerName"].as_str().unwrap_or_default();
        let whole_domain = format!("{}/*", signer.split('/').next().unwrap_or_default());
        for name in [signer, &whole_domain] {
            let (group, version, resource) = ("certificates.k8s.io", "*", "signers");
            let about = ResourceAttributes { group, version, resource, name, ..Default::default() };
            if self.authorizer.decide(&AccessRequest::resource(&request.call.user, self.verb, about)).await.allowed() {
                return Ok(());
            }
        }
        Err(request.forbid(object, format!("user not permitted to {} requests with signerName {signer:?}", self.verb)))
    }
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
