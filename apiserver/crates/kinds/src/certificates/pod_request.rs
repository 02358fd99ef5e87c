//! PodCertificateRequest: a kubelet's request to have the key of a pod certified.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;
use openssl::nid::Nid;
use openssl::pkey::{Id, PKey, Public};

use super::pod_status::{self, Status};
use super::{API_VERSION, pem};
use crate::columns::{self, Column};
use crate::rules::{names, signer_name};
use crate::{CauseType, Context, Feature, FieldErrors, Release, Resource, Strategy};

const DAY: i64 = 24 * 3600;
const MAX_UID_BYTES: usize = 128;
const MAX_STUB_BYTES: usize = 10 * 1024;
const MAX_ANNOTATION_BYTES: usize = 256 * 1024;
const MALFORMED: &str = "must be a valid PKCS#10 CSR";

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("PodName", "The pod that will hold the certificate."),
    Column::string("ServiceAccountName", "The account that the pod runs as."),
    Column::string("NodeName", "The node that the pod is on."),
    Column::string("SignerName", "Who is asked to sign."),
    Column::string("State", "How far the request has come."),
    Column::string("UnverifiedUserAnnotations", "What the pod's author tells the signer."),
];

pub(super) fn resource() -> Resource {
    let resource = Resource::namespaced(API_VERSION, "PodCertificateRequest", "podcertificaterequests", Request);
    Resource { names_on_update: false, unconditional_update: false, ..resource }
        .status(Status)
        .behind(Feature::PodCertificateRequest)
}

struct Request;

impl Strategy for Request {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.default("spec.maxExpirationSeconds", DAY);
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        object.remove("status");
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("status", old);
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let spec = object.get("spec");
        signer_name::validate(&spec.get("signerName"), errors);
        for (name, uid) in [("podName", "podUID"), ("serviceAccountName", "serviceAccountUID"), ("nodeName", "nodeUID")]
        {
            errors.check(&spec.get(name), names::dns_subdomain);
            errors.check(&spec.get(uid), |uid| names::unless(!uid.is_empty(), || "must not be empty".to_owned()));
            errors.max_length(&spec.get(uid), MAX_UID_BYTES);
        }
        validate_annotations(&spec.get("unverifiedUserAnnotations"), errors);

        let domain = spec.get("signerName").str().split('/').next().unwrap_or_default();
        let longest = if domain == "kubernetes.io" || domain.ends_with(".kubernetes.io") { DAY } else { 91 * DAY };
        let lifetime = spec.get("maxExpirationSeconds");
        if !(3600..=longest).contains(&lifetime.int()) {
            errors.invalid(&lifetime, format_args!("must be in the range [3600, {longest}]"));
        }

        let stub = spec.get("stubPKCS10Request");
        if stub.is_empty() {
            let rule = "exactly one of (stubPKCS10Request) or (pkixPublicKey, proofOfPossession) must be set";
            errors.add(CauseType::Invalid, spec, None, rule);
        } else if stub.byte_count() > MAX_STUB_BYTES {
            errors.too_long(stub, MAX_STUB_BYTES);
        } else if let Err((shown, problem)) = check_stub(&stub.bytes()) {
            errors.add(CauseType::Invalid, stub, shown.map(Value::from).as_ref(), problem);
        }
        pem::clear_errors();
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        errors.immutable(&object.get("spec"), &old.get("spec"));
    }

    fn selectable_fields(&self) -> &[&str] {
        &["spec.signerName", "spec.podName", "spec.nodeName"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, _: Timestamp) -> Vec<Value> {
        let spec = object.get("spec");
        let names =
            ["podName", "serviceAccountName", "nodeName", "signerName"].map(|field| spec.get(field).str().into());
        let notes =
            spec.get("unverifiedUserAnnotations").entries().map(|(key, value)| format!("{key}={}", value.str()));
        let state = pod_status::outcome(object).unwrap_or("Pending");
        let rest = [state.into(), columns::or_none(notes.collect::<Vec<_>>().join(",")).into()];
        [columns::name(object)].into_iter().chain(names).chain(rest).collect()
    }
}

fn validate_annotations(annotations: &Cursor<'_>, errors: &mut FieldErrors) {
    for key in annotations.keys().map(str::to_lowercase) {
        let problems = names::qualified_name(&key);
        if key.is_empty() {
            errors.required(annotations, "");
        } else if problems.is_empty() && !key.contains('/') {
            errors.invalid_value(annotations, key, r#"must be a domain-prefixed key (such as "acme.io/foo")"#);
        } else {
            errors.check_text(annotations, &key, |_| problems);
        }
    }
    if annotations.entries().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_ANNOTATION_BYTES {
        errors.too_long(annotations, MAX_ANNOTATION_BYTES);
    }
}

/// What to quote, if anything, and the problem.
type Fault = (Option<String>, &'static str);

/// The signature proves that the kubelet holds the key, so signers need not check it.
fn check_stub(der: &[u8]) -> Result<(), Fault> {
    let request = pem::request_from_der(der).map_err(|_| (None, MALFORMED))?;
    check_key(&request.public_key().map_err(|_| (None, MALFORMED))?)?;
    if pem::is_signed_by_its_key(&request) { Ok(()) } else { Err((None, "invalid signature")) }
}

fn check_key(key: &PKey<Public>) -> Result<(), Fault> {
    match key.id() {
        Id::ED25519 => Ok(()),
        Id::RSA if matches!(key.bits(), 3072 | 4096) => Ok(()),
        Id::RSA => Err((Some(format!("{}-bit modulus", key.bits())), "RSA keys must have modulus size 3072 or 4096")),
        Id::EC => match key.ec_key().ok().and_then(|key| key.group().curve_name()) {
            Some(Nid::X9_62_PRIME256V1 | Nid::SECP384R1 | Nid::SECP521R1) => Ok(()),
            Some(Nid::SECP224R1) => {
                Err((Some("curve P-224".to_owned()), "elliptic public keys must use curve P256, P384, or P521"))
            }
            _ => Err((None, MALFORMED)),
        },
        _ => Err((None, "unknown public key type; supported types are Ed25519, ECDSA, and RSA")),
    }
}
