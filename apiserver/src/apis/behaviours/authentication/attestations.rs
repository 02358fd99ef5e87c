//! A request for a token that is bound to a webhook configuration. Its gate is off in every minor, so it is checked and
//! then refused.

use coracle_kinds::FieldErrors;
use coracle_kinds::rules::names::dns_subdomain;
use coracle_schema::{Cursor, Value};

const GROUPS: &str = "admissionReviewAPIGroups";

pub(super) fn is_webhook(target: &Value) -> bool {
    target["apiVersion"] == "admissionregistration.k8s.io/v1"
        && (target["kind"] == "MutatingWebhookConfiguration" || target["kind"] == "ValidatingWebhookConfiguration")
}

pub(super) fn validate(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let (attestations, audiences) = (spec.get("attestations"), spec.get("audiences"));
    if !is_webhook(spec.get("boundObjectRef").value()) {
        if !attestations.is_empty() {
            // The reference then reports nothing else.
            *errors = FieldErrors::under(errors.release());
            errors.invalid(&attestations, "attestations may only be specified with a webhook bound object reference");
        }
        return;
    }
    if audiences.len() != 1 {
        errors.invalid(&audiences, "must be length 1 when bound to a webhook config");
    }
    let Some((key, values)) = attestations.entries().next().filter(|_| attestations.len() == 1) else {
        return errors
            .invalid(&attestations, format_args!("webhook bound requests require exactly one {GROUPS} attestation"));
    };
    match values.items().next().filter(|_| values.len() == 1) {
        _ if key != GROUPS => errors.not_supported(&Cursor::untyped(&key.into()).at(values.path()), &[GROUPS]),
        None => errors.invalid(&values, "must specify a single value"),
        Some(group) => errors.check(&group, |group| match group {
            "" => vec!["may not be an empty string".to_owned()],
            "*" => Vec::new(),
            _ => dns_subdomain(group).iter().map(|why| format!("must specify a valid API Group: {why}")).collect(),
        }),
    }
}
