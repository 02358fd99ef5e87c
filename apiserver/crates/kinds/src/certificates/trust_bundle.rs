//! ClusterTrustBundle: the certificates of authorities, for pods to mount.

use std::collections::BTreeMap;

use coracle_schema::{Cursor, Value};
use jiff::Timestamp;
use x509_cert::der::asn1::AnyRef;
use x509_cert::der::oid::db::rfc5280;
use x509_cert::der::{self, Decode, Tag, TagNumber, Tagged};
use x509_cert::ext::Extensions;
use x509_cert::ext::pkix::BasicConstraints;

use super::{API_VERSION, pem};
use crate::columns::{self, Column};
use crate::pem::{Decoded, decode};
use crate::rules::{names, signer_name};
use crate::{Feature, FieldErrors, Resource, Strategy};

const MAX_BYTES: usize = 1024 * 1024;

const COLUMNS: &[Column] = &[columns::NAME, Column::string("SignerName", "The signer that the bundle belongs to.")];

pub(super) fn resource() -> Resource {
    let resource = Resource::cluster(API_VERSION, "ClusterTrustBundle", "clustertrustbundles", Bundle);
    // The rule for the name depends on the signer.
    Resource { name_rule: |_, _| Vec::new(), unconditional_update: false, ..resource }
        .behind(Feature::ClusterTrustBundle)
}

struct Bundle;

impl Strategy for Bundle {
    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_names(object, errors);
        validate_anchors(&object.get("spec.trustBundle"), errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_names(object, errors);
        errors.immutable(&object.get("spec.signerName"), &old.get("spec.signerName"));
        let anchors = object.get("spec.trustBundle");
        if !anchors.same(&old.get("spec.trustBundle")) {
            validate_anchors(&anchors, errors);
        }
    }

    fn selectable_fields(&self) -> &[&str] {
        &["spec.signerName"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, _: Timestamp) -> Vec<Value> {
        vec![columns::name(object), columns::or_none(object.get("spec.signerName").str()).into()]
    }
}

/// A signer's bundles have its name in front, so nobody else can take the names that it will need.
fn validate_names(bundle: &Cursor<'_>, errors: &mut FieldErrors) {
    let signer = bundle.get("spec.signerName");
    if !signer.is_empty() {
        signer_name::validate(&signer, errors);
    }
    for (field, is_prefix) in [("metadata.generateName", true), ("metadata.name", false)] {
        if !bundle.get(field).is_empty() {
            errors.check(&bundle.get(field), |name| name_problems(name, is_prefix, signer.str()));
        }
    }
}

fn name_problems(name: &str, is_prefix: bool, signer: &str) -> Vec<String> {
    let front = format!("{}:", signer.replace('/', ":"));
    match (signer, name.strip_prefix(&front)) {
        ("", _) if name.contains(':') => {
            vec![r#"ClusterTrustBundle without signer name must not have ":" in its name"#.to_owned()]
        }
        ("", _) => names::subdomain_name(name, is_prefix),
        (_, Some(own)) => names::subdomain_name(own, is_prefix),
        (_, None) => vec![format!("ClusterTrustBundle for signerName {signer} must be named with prefix {front}")],
    }
}

fn validate_anchors(anchors: &Cursor<'_>, errors: &mut FieldErrors) {
    if anchors.len() > MAX_BYTES {
        return errors.too_long(anchors, MAX_BYTES);
    }
    let mut refuse = |problem: String| errors.invalid_value(anchors, "<value omitted>", problem);
    let blocks = decode(anchors.str());
    if blocks.is_empty() {
        refuse("at least one trust anchor must be provided".to_owned());
    }
    let mut places = BTreeMap::<&[u8], Vec<String>>::new();
    for (index, block) in blocks.iter().enumerate() {
        match check_anchor(block) {
            Ok(()) => places.entry(&block.der).or_default().push(index.to_string()),
            Err(problem) => refuse(format!("entry {index} {problem}")),
        }
    }
    let are_all_sound = places.values().map(Vec::len).sum::<usize>() == blocks.len();
    for indices in places.values().filter(|indices| are_all_sound && indices.len() > 1) {
        refuse(format!("duplicate trust anchor (indices [{}])", indices.join(" ")));
    }
}

fn check_anchor(block: &Decoded<'_>) -> Result<(), String> {
    if block.label != "CERTIFICATE" {
        return Err(format!("has bad block type: {}", block.label));
    } else if block.has_headers {
        return Err("has PEM block headers".to_owned());
    }
    match pem::certificate_from_der(&block.der).and_then(|_| is_authority(&block.der).ok()) {
        Some(true) => Ok(()),
        Some(false) => Err("does not have the CA bit set".to_owned()),
        None => Err("does not parse as X.509".to_owned()),
    }
}

/// Decodes only the extensions, since old authorities have dates and serial numbers that a strict decoder refuses.
fn is_authority(certificate: &[u8]) -> der::Result<bool> {
    const EXTENSIONS: Tag = Tag::ContextSpecific { constructed: true, number: TagNumber(3) };
    let parts = Vec::<AnyRef<'_>>::from_der(certificate)?;
    let members = parts.first().map(|content| content.decode_as::<Vec<AnyRef<'_>>>()).transpose()?;
    let Some(list) = members.into_iter().flatten().find(|member| member.tag() == EXTENSIONS) else { return Ok(false) };
    match Extensions::from_der(list.value())?.iter().find(|it| it.extn_id == rfc5280::ID_CE_BASIC_CONSTRAINTS) {
        Some(constraints) => Ok(BasicConstraints::from_der(constraints.extn_value.as_bytes())?.ca),
        None => Ok(false),
    }
}
