//! What a CertificateSigningRequest asks for, and whether Kubernetes' own signers may grant that.

use std::net::IpAddr;

use coracle_cluster::{Document, Identity, Write};
use coracle_kinds::{User, requested_user};
use coracle_runtime::clock::Now;
use coracle_runtime::conditions;
use openssl::stack::Stack;
use openssl::x509::{GeneralName, X509, X509Req};

pub(super) const IDENTITY: Identity =
    Identity::controller("certificate", "certificate-controller", "certificate-controller");
pub(super) const KUBELET_CLIENT: &str = "kubernetes.io/kube-apiserver-client-kubelet";
pub(super) const KUBELET_SERVING: &str = "kubernetes.io/kubelet-serving";
const CLIENT: &str = "kubernetes.io/kube-apiserver-client";
pub(super) const SIGNERS: [&str; 4] = [KUBELET_CLIENT, KUBELET_SERVING, CLIENT, "kubernetes.io/legacy-unknown"];

pub(super) struct Request {
    pub(super) parsed: X509Req,
    pub(super) subject: User,
    pub(super) other_names: Vec<GeneralName>,
}

pub(super) fn address(bytes: &[u8]) -> Option<IpAddr> {
    let short = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    short.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}

/// Whether it may yet get a certificate.
pub(super) fn is_open(request: &Document) -> bool {
    request.get("status.certificate").is_empty() && !request.holds("Denied") && !request.holds("Failed")
}

/// `subresource` is the one through which a condition of this type is set.
pub(super) fn decide(
    request: &Document,
    subresource: &'static str,
    [kind, reason, message]: [&str; 3],
    now: Now,
) -> Write {
    let mut condition = conditions::new(kind, true, reason, message);
    condition["lastUpdateTime"] = now.text().into();
    Write::edit(request, move |request| conditions::put_at(request, condition.clone(), now.wall))
        .through(subresource)
        .pinned()
}

/// OpenSSL decodes the extensions only of a certificate, so they are put into a blank one.
fn other_names(request: &X509Req) -> Result<Option<Stack<GeneralName>>, openssl::error::ErrorStack> {
    let mut blank = X509::builder()?;
    request.extensions().into_iter().flatten().try_for_each(|extension| blank.append_extension(extension))?;
    Ok(blank.build().subject_alt_names())
}

impl Request {
    /// The error says why its signer must refuse it.
    pub(super) fn read(object: &Document) -> Result<Self, String> {
        let pem = object.get("spec.request").bytes();
        let parsed = X509Req::from_pem(&pem).map_err(|error| error.to_string())?;
        let other_names = other_names(&parsed).map_err(|error| error.to_string())?.into_iter().flatten().collect();
        let request = Request { subject: requested_user(&pem)?, parsed, other_names };
        let usages: Vec<&str> = object.get("spec.usages").strings().collect();
        request.check(object.get("spec.signerName").str(), &usages).map(|()| request)
    }

    fn check(&self, signer: &str, usages: &[&str]) -> Result<(), String> {
        let required: &[&str] = match signer {
            KUBELET_CLIENT => &["client auth", "digital signature"],
            KUBELET_SERVING => &["server auth", "digital signature"],
            CLIENT => &["client auth"],
            _ => return Ok(()),
        };
        let is_allowed = |usage: &&str| [required[0], "digital signature", "key encipherment"].contains(usage);
        let (excess, missing) =
            (usages.iter().find(|usage| !is_allowed(usage)), required.iter().find(|usage| !usages.contains(usage)));
        match (excess, missing) {
            (None, None) => {}
            (Some(usage), _) if signer == CLIENT => {
                return Err(format!("invalid usage for client certificate: {usage}"));
            }
            (_, Some(usage)) if signer == CLIENT => {
                return Err(format!("missing required usage for client certificate: {usage}"));
            }
            _ => return Err(format!("usages did not match {required:?}")),
        }
        let is_host = |name: &GeneralName| name.dnsname().is_some() || name.ipaddress().is_some();
        let problem = match signer {
            CLIENT => return Ok(()),
            _ if self.subject.groups != ["system:nodes"] => "subject organization is not system:nodes",
            _ if !self.subject.name.starts_with("system:node:") => {
                "subject common name does not begin with system:node:"
            }
            KUBELET_CLIENT if !self.other_names.is_empty() => "subjectAltNames are not allowed",
            KUBELET_SERVING if self.other_names.is_empty() => "DNS or IP subjectAltName is required",
            _ if !self.other_names.iter().all(is_host) => "only DNS and IP subjectAltNames are allowed",
            _ => return Ok(()),
        };
        Err(problem.to_owned())
    }
}
