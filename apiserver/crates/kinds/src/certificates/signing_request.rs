//! CertificateSigningRequest: a key that someone wants certified.

use std::collections::HashSet;

use coracle_schema::{Cursor, Editor, Value, json};
use jiff::Timestamp;

use super::signing_status::{Writer, conditions_of_type};
use super::{API_VERSION, pem};
use crate::columns::{self, Column};
use crate::rules::signer_name;
use crate::{Context, FieldErrors, Resource, Strategy, Subresource};

const USAGES: &[&str] = &[
    "any",
    "cert sign",
    "client auth",
    "code signing",
    "content commitment",
    "crl sign",
    "data encipherment",
    "decipher only",
    "digital signature",
    "email protection",
    "encipher only",
    "ipsec end system",
    "ipsec tunnel",
    "ipsec user",
    "key agreement",
    "key encipherment",
    "microsoft sgc",
    "netscape sgc",
    "ocsp signing",
    "s/mime",
    "server auth",
    "signing",
    "timestamping",
];

const COLUMNS: &[Column] = &[
    columns::NAME,
    columns::AGE,
    Column::string("SignerName", "Who is asked to sign."),
    Column::string("Requestor", "The user who made the request."),
    Column::string("RequestedDuration", "How long the certificate should be valid."),
    Column::string("Condition", "How far the request has come."),
];

pub(super) fn resource() -> Resource {
    let resource = Resource::cluster(API_VERSION, "CertificateSigningRequest", "certificatesigningrequests", Request);
    // Kubelets put a hash in base64 into the name.
    Resource { name_rule: |_, _| Vec::new(), ..resource }
        .short_names(&["csr"])
        .with(Subresource::part("approval", Writer::Approver))
        .status(Writer::Signer)
}

struct Request;

impl Strategy for Request {
    /// Approvers trust these fields, so they come from authentication and never from the body.
    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        object.set("spec.username", context.user.name.as_str());
        object.set("spec.uid", context.user.uid.as_str());
        object.set("spec.groups", context.user.groups.as_slice());
        object.set("spec.extra", json!(context.user.extra));
        object.remove("status");
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        self.reset_fields().iter().for_each(|field| object.copy(field, old));
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec", "status"]
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let request = object.get("spec.request");
        if let Err(problem) = pem::check_request(&request.bytes()) {
            errors.invalid(&request, problem);
        }
        let usages = object.get("spec.usages");
        errors.require(&usages);
        let mut seen = HashSet::new();
        for usage in usages.items() {
            errors.one_of(&usage, USAGES);
            if !seen.insert(usage.str()) {
                errors.duplicate(&usage);
            }
        }
        let signer = object.get("spec.signerName");
        signer_name::validate(&signer, errors);
        if signer.str() == "kubernetes.io/legacy-unknown" {
            errors.invalid(&signer, "the legacy signerName is not allowed via this API version");
        }
        let lifetime = object.get("spec.expirationSeconds");
        if lifetime.opt_int().is_some_and(|seconds| seconds < 600) {
            errors.invalid(&lifetime, "may not specify a duration less than 600 seconds (10 minutes)");
        }
    }

    /// Nothing but the metadata can have changed.
    fn validate_update(&self, _: &Cursor<'_>, _: &Cursor<'_>, _: &mut FieldErrors) {}

    fn selectable_fields(&self) -> &[&str] {
        &["spec.signerName"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let has = |kind: &&str| conditions_of_type(object, kind).next().is_some();
        let progress = [
            ["Denied", "Approved"].into_iter().find(has).or(Some("Pending")),
            Some("Failed").filter(has),
            (!object.get("status.certificate").is_empty()).then_some("Issued"),
        ];
        let lifetime = object.get("spec.expirationSeconds").opt_int().map(columns::human_duration);
        vec![
            columns::name(object),
            columns::age(object, now),
            columns::or_none(object.get("spec.signerName").str()).into(),
            object.get("spec.username").str().into(),
            columns::or_none(lifetime.unwrap_or_default()).into(),
            progress.into_iter().flatten().collect::<Vec<_>>().join(",").into(),
        ]
    }
}
