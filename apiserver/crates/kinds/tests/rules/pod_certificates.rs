//! ClusterTrustBundle and PodCertificateRequest.

use base64::prelude::{BASE64_STANDARD, Engine};
use coracle_schema::{Value, json};
use jiff::Timestamp;
use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Req};

use crate::harness::Kind;

const CERTIFICATES: &str = "certificates.k8s.io/v1";
const AUTHORITY: &str = include_str!("../data/certificate.pem");

fn key(curve: Nid) -> PKey<Private> {
    EcKey::generate(&EcGroup::from_curve_name(curve).unwrap()).unwrap().try_into().unwrap()
}

fn stub(key: &PKey<Private>, signer: &PKey<Private>) -> Value {
    let mut request = X509Req::builder().unwrap();
    request.set_pubkey(key).unwrap();
    request.sign(signer, MessageDigest::sha256()).unwrap();
    json!({"spec": {"stubPKCS10Request": BASE64_STANDARD.encode(request.build().to_der().unwrap())}})
}

/// A certificate for `host` that is valid between two Unix times.
fn leaf(key: &PKey<Private>, host: &str, [start, end]: [i64; 2]) -> String {
    let mut leaf = X509::builder().unwrap();
    leaf.set_version(2).unwrap();
    leaf.set_pubkey(key).unwrap();
    leaf.set_not_before(&Asn1Time::from_unix(start).unwrap()).unwrap();
    leaf.set_not_after(&Asn1Time::from_unix(end).unwrap()).unwrap();
    leaf.append_extension(BasicConstraints::new().build().unwrap()).unwrap();
    let names = SubjectAlternativeName::new().dns(host).build(&leaf.x509v3_context(None, None)).unwrap();
    leaf.append_extension(names).unwrap();
    leaf.sign(key, MessageDigest::sha256()).unwrap();
    String::from_utf8(leaf.build().to_pem().unwrap()).unwrap()
}

fn request(key: &PKey<Private>) -> Kind {
    let spec = json!({
        "signerName": "example.com/a", "podName": "p", "podUID": "1", "serviceAccountName": "s", "serviceAccountUID": "2",
        "nodeName": "n", "nodeUID": "3", "stubPKCS10Request": stub(key, key)["spec"]["stubPKCS10Request"],
    });
    Kind::new(CERTIFICATES, "PodCertificateRequest", json!({"spec": spec}))
}

#[test]
fn a_bundle_holds_distinct_authorities_under_its_signers_name() {
    let bundle = Kind::new(CERTIFICATES, "ClusterTrustBundle", json!({"spec": {"trustBundle": AUTHORITY}}));
    let signed = |name: &str| json!({"metadata": {"name": name}, "spec": {"signerName": "example.com/a"}});
    bundle.check_create(signed("example.com:a:b"), &[]);
    bundle.check_create(signed("b"), &["Invalid metadata.name"]);
    bundle.check_create(json!({"metadata": {"name": "example.com:a:b"}}), &["Invalid metadata.name"]);
    for anchors in [String::new(), AUTHORITY.repeat(2), leaf(&key(Nid::SECP384R1), "a", [0, 1])] {
        bundle.check_create(json!({"spec": {"trustBundle": anchors}}), &["Invalid spec.trustBundle"]);
    }
}

#[test]
fn a_request_proves_that_it_has_a_strong_key() {
    let [own, other, weak] = [Nid::X9_62_PRIME256V1, Nid::X9_62_PRIME256V1, Nid::SECP224R1].map(key);
    request(&own).check_create(stub(&other, &other), &[]);
    for bad in [stub(&own, &other), stub(&weak, &weak), json!({"spec": {"stubPKCS10Request": "AAAA"}})] {
        request(&own).check_create(bad, &["Invalid spec.stubPKCS10Request"]);
    }
}

#[test]
fn a_certificate_is_issued_once_for_the_requested_key_and_time() {
    let ([own, other], now) = ([Nid::X9_62_PRIME256V1; 2].map(key), Timestamp::now().as_second());
    let issued = |key, host, [start, refresh, end]: [i64; 3]| {
        let at = |seconds| Timestamp::from_second(now + seconds).unwrap().to_string();
        json!({"status": {
            "conditions": [{"type": "Issued", "status": "True", "reason": "R", "lastTransitionTime": at(0)}],
            "certificateChain": leaf(key, host, [now + start, now + end]) + AUTHORITY,
            "notBefore": at(start), "beginRefreshAt": at(refresh), "notAfter": at(end),
        }})
    };
    let (request, good) = (request(&own), issued(&own, "a", [0, 600, 3600]));
    request.check_update("status", json!({}), good.clone(), &[]);
    request.check_update("status", good.clone(), issued(&own, "b", [0, 600, 3600]), &["Invalid status"]);
    for (bad, cause) in [
        (issued(&other, "a", [0, 600, 3600]), "Invalid status.certificateChain"),
        (issued(&own, "a..b", [0, 600, 3600]), "Invalid status.certificateChain"),
        (issued(&own, "a", [0, 600, 3599]), "Invalid status.certificateChain"),
        (issued(&own, "a", [0, 600, 86401]), "Invalid status.certificateChain"),
        (issued(&own, "a", [-600, 600, 3600]), "Invalid status.notBefore"),
        (issued(&own, "a", [0, 599, 3600]), "Invalid status.beginRefreshAt"),
    ] {
        request.check_update("status", json!({}), bad, &[cause]);
    }
    assert_eq!(request.cells(good), json!(["a", "p", "s", "n", "example.com/a", "Issued", "<none>"]));
}
