//! The projections that bring certificates into a pod: trust bundles, and a key pair of the pod's own.

use coracle_schema::Cursor;

use super::set_members;
use crate::FieldErrors;
use crate::rules::{file_paths, labels, names, signer_name};

const KEY_TYPES: &[&str] = &["RSA3072", "RSA4096", "ECDSAP256", "ECDSAP384", "ECDSAP521", "ED25519"];
const HOUR: i64 = 3600;

/// Returns the paths of its files, as [`validate_pod_certificate`] does.
pub(super) fn validate_trust_bundle<'a>(bundle: &Cursor<'a>, errors: &mut FieldErrors) -> Vec<Cursor<'a>> {
    let [name, signer, selector, path] = ["name", "signerName", "labelSelector", "path"].map(|field| bundle.get(field));
    match (name.exists(), signer.exists()) {
        (true, true) => errors.invalid(bundle, "only one of name and signerName may be used"),
        (false, false) => errors.required(bundle, "either name or signerName must be specified"),
        (true, false) => {
            errors.require_with(&name, "must be a valid object name");
            // A bundle that belongs to a signer has the signer's name in front, with colons for slashes.
            let (prefix, own) = name.str().rsplit_once(':').unwrap_or(("", name.str()));
            let mut problems = names::dns_subdomain(own);
            problems
                .extend(names::unless(!prefix.contains('/'), || "the signer's name must not contain '/'".to_owned()));
            for problem in problems {
                errors.invalid(&name, format_args!("not a valid clustertrustbundlename: {problem}"));
            }
            if selector.exists() {
                errors.invalid(&selector, "labelSelector must be unset if name is specified");
            }
        }
        (false, true) => {
            signer_name::validate(&signer, errors);
            labels::validate_selector(&selector, errors);
        }
    }
    errors.require(&path);
    errors.check(&path, file_paths::unreserved);
    vec![path]
}

pub(super) fn validate_pod_certificate<'a>(request: &Cursor<'a>, errors: &mut FieldErrors) -> Vec<Cursor<'a>> {
    let signer = request.get("signerName");
    signer_name::validate(&signer, errors);
    errors.one_of(&request.get("keyType"), KEY_TYPES);
    if let Some(lifetime) = request.get("maxExpirationSeconds").present() {
        let domain = signer.str().split('/').next().unwrap_or_default();
        let days = if domain == "kubernetes.io" || domain.ends_with(".kubernetes.io") { 1 } else { 91 };
        let longest = days * 24 * HOUR;
        if lifetime.int() < HOUR {
            errors.invalid(&lifetime, format_args!("if provided, maxExpirationSeconds must be >= {HOUR}"));
        } else if lifetime.int() > longest {
            errors.invalid(&lifetime, format_args!("if provided, maxExpirationSeconds must be <= {longest}"));
        }
    }
    labels::validate_user_annotations(&request.get("userAnnotations"), errors);
    let files = set_members(request, &["credentialBundlePath", "keyPath", "certificateChainPath"]);
    if files.is_empty() {
        errors.required(request, "specify at least one of credentialBundlePath, keyPath, and certificateChainPath");
    }
    files.iter().for_each(|(_, path)| errors.check(path, file_paths::unreserved));
    files.into_iter().map(|(_, path)| path).collect()
}
