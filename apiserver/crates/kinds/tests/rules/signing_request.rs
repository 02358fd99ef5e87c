use base64::Engine;
use coracle_schema::{Value, json};

use crate::harness::Kind;

const REQUEST: &str = include_str!("../data/signing_request.pem");
const CERTIFICATE: &str = include_str!("../data/certificate.pem");

fn encoded(pem: &str) -> String {
    base64::prelude::BASE64_STANDARD.encode(pem)
}

fn kind() -> Kind {
    let spec = json!({"request": encoded(REQUEST), "signerName": "example.com/a", "usages": ["client auth"]});
    Kind::new("certificates.k8s.io/v1", "CertificateSigningRequest", json!({"spec": spec}))
}

fn conditions(types: &[&str]) -> Value {
    let conditions: Value = types.iter().map(|kind| json!({"type": kind, "status": "True"})).collect();
    json!({"status": {"conditions": conditions}})
}

fn issued(pem: &str) -> Value {
    json!({"status": {"certificate": encoded(pem)}})
}

#[test]
fn the_requester_is_the_authenticated_user() {
    let forged = || json!({"spec": {"username": "root", "uid": "0", "groups": ["system:masters"], "extra": {"a": []}}});
    for object in [kind().created(forged()), kind().updated("", json!({}), forged())] {
        let identity = ["username", "uid", "groups", "extra"].map(|field| &object["spec"][field]);
        assert_eq!(json!(identity), json!(["tester", null, ["system:authenticated"], null]));
    }
}

#[test]
fn the_request_is_signed_by_its_own_key() {
    let check = |pem: &str, causes| kind().check_create(json!({"spec": {"request": encoded(pem)}}), causes);
    check(&format!("comment\n{REQUEST}"), &[]);
    check(&format!("{CERTIFICATE}{REQUEST}"), &["Invalid spec.request"]);
    // The subject, with one letter changed.
    check(&REQUEST.replace("ZXhhbXBs", "ZXhhbXBt"), &["Invalid spec.request"]);
    assert!(openssl::error::ErrorStack::get().errors().is_empty(), "leftover errors break TLS on this thread");
}

#[test]
fn a_signer_has_a_domain_and_a_path() {
    for name in ["a", "a/b", "a.b/", "a.b/c/d", "a.b/C", "kubernetes.io/legacy-unknown"] {
        kind().check_create(json!({"spec": {"signerName": name}}), &["Invalid spec.signerName"]);
    }
}

#[test]
fn only_an_approver_decides_and_only_once() {
    let approved = || conditions(&["Approved"]);
    kind().check_update("approval", json!({}), approved(), &[]);
    kind().check_update("status", json!({}), approved(), &["Forbidden status.conditions"]);
    kind().check_update("approval", approved(), conditions(&["Denied"]), &["Forbidden status.conditions"]);
    kind().check_update("approval", approved(), conditions(&["Approved", "Denied"]), &["Invalid status.conditions"]);

    let edit = json!({"status": {"conditions": [{"type": "Approved", "status": "True", "reason": "Edited"}]}});
    let condition = &kind().updated("status", approved(), edit)["status"]["conditions"][0];
    assert_eq!(json!([condition["reason"], condition["lastUpdateTime"]]), json!([null, "2025-01-01T00:00:00Z"]));
    assert_eq!(kind().cells(conditions(&["Failed", "Approved"]))[5], "Approved,Failed");
}

#[test]
fn only_a_signer_issues_and_only_once() {
    kind().check_update("status", json!({}), issued(CERTIFICATE), &[]);
    kind().check_update("status", json!({}), issued(REQUEST), &["Invalid status.certificate"]);
    kind().check_update(
        "status",
        issued(CERTIFICATE),
        issued(&CERTIFICATE.repeat(2)),
        &["Forbidden status.certificate"],
    );
    assert_eq!(kind().updated("approval", json!({}), issued(CERTIFICATE))["status"], json!({}));
}
