//! A CertificateSigningRequest in `v1beta1`, which need not name its signer.

use std::collections::BTreeSet;

use coracle_schema::{Cursor, Editor, json};
use openssl::error::ErrorStack;
use openssl::stack::Stack;
use openssl::x509::{GeneralName, X509, X509Req};

pub(super) fn convert(object: &mut Editor<'_>) {
    object.default("spec.usages", json!(["digital signature", "key encipherment"]));
    if !object.get("spec.signerName").exists() {
        let signer = kubelet_signer(&object.get("spec")).unwrap_or("kubernetes.io/legacy-unknown");
        object.set("spec.signerName", signer);
        // What OpenSSL has queued for this thread, a TLS connection would take for its own.
        drop(ErrorStack::get());
    }
    object.each("status.conditions", |condition| {
        if condition.get("status").is_empty() {
            condition.set("status", "True");
        }
    });
}

/// A kubelet's two requests are known by their subject, their other names and their usages.
fn kubelet_signer(spec: &Cursor<'_>) -> Option<&'static str> {
    let pem = spec.get("request").bytes();
    coracle_kinds::requested_user(&pem)
        .ok()
        .filter(|user| user.name.starts_with("system:node:") && user.groups == ["system:nodes"])?;
    let names = other_names(&pem)?;
    let is_host = |name: &openssl::x509::GeneralNameRef| name.dnsname().is_some() || name.ipaddress().is_some();
    if names.iter().any(|name| name.email().is_some() || name.uri().is_some()) {
        return None;
    }
    let (purpose, signer) = match names.iter().any(is_host) {
        true => ("server auth", "kubernetes.io/kubelet-serving"),
        false => ("client auth", "kubernetes.io/kube-apiserver-client-kubelet"),
    };
    let usages: BTreeSet<&str> = spec.get("usages").strings().filter(|usage| *usage != "key encipherment").collect();
    (usages == BTreeSet::from(["digital signature", purpose])).then_some(signer)
}

/// The library reads alternative names only from a certificate, so the request's extensions are put into one.
fn other_names(pem: &[u8]) -> Option<Stack<GeneralName>> {
    let mut holder = X509::builder().ok()?;
    for extension in X509Req::from_pem(pem).ok()?.extensions().into_iter().flatten() {
        holder.append_extension(extension).ok()?;
    }
    holder.build().subject_alt_names().or_else(|| Stack::new().ok())
}
