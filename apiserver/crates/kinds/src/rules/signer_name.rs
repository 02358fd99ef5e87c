//! The name of a signer of certificates, such as `example.com/signer-name`.

use coracle_schema::Cursor;

use super::names;
use crate::FieldErrors;

pub(crate) fn validate(signer: &Cursor<'_>, errors: &mut FieldErrors) {
    /// A domain, a slash, a namespace, a dot and an object's name.
    const MAX_BYTES: usize = 253 + 1 + 63 + 1 + 253;
    if !errors.require(signer) {
        return;
    }
    let Some((domain, path)) = signer.str().split_once('/').filter(|(_, path)| !path.contains('/')) else {
        return errors
            .invalid(signer, "must be a fully qualified domain and path of the form 'example.com/signer-name'");
    };
    if domain.len() > 253 {
        errors.too_long(signer, 253);
    }
    errors.check_text(signer, domain, |domain| first_bad_label(domain, names::dns_label));
    if !domain.contains('.') {
        errors.invalid_value(signer, domain, "should be a domain with at least two segments separated by dots");
    }
    errors.check_text(signer, path, |path| first_bad_label(path, names::dns_subdomain));
    errors.max_length(signer, MAX_BYTES);
}

fn first_bad_label(dotted: &str, rule: fn(&str) -> Vec<String>) -> Vec<String> {
    let bad = dotted.split('.').map(|label| (label, rule(label))).find(|(_, problems)| !problems.is_empty());
    let (label, problems) = bad.unwrap_or_default();
    problems.iter().map(|problem| format!("validating label {label:?}: {problem}")).collect()
}
