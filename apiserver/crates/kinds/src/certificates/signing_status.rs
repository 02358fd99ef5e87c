//! The status of a CertificateSigningRequest. Deciding and signing are separate rights, with an endpoint each.

use std::collections::{HashMap, HashSet};

use coracle_schema::{Cursor, Editor};

use super::pem;
use crate::ratchet::Ratchet;
use crate::{Context, FieldErrors, Strategy};

const DECISIONS: [&str; 2] = ["Approved", "Denied"];
/// Conditions that are true for good once they are there.
const FINAL: [&str; 3] = ["Approved", "Denied", "Failed"];

#[derive(PartialEq, Eq)]
pub(super) enum Writer {
    /// Writes through `approval`, and cannot touch the certificate.
    Approver,
    /// Writes through `status`, and cannot touch the decision.
    Signer,
}

pub(super) fn conditions_of_type<'a>(request: &Cursor<'a>, kind: &str) -> impl Iterator<Item = Cursor<'a>> {
    request.get("status.conditions").items().filter(move |condition| condition.get("type").str() == kind)
}

impl Strategy for Writer {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        object.copy("spec", old);
        match self {
            Writer::Approver => object.copy("status.certificate", old),
            Writer::Signer => DECISIONS.into_iter().for_each(|kind| restore_decision(object, old, kind)),
        }
        stamp_conditions(object, old, &coracle_schema::time::format(context.now));
    }

    fn reset_fields(&self) -> &[&str] {
        match self {
            Writer::Approver => &["spec", "status.certificate"],
            Writer::Signer => &["spec", "status.conditions"],
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        let conditions = object.get("status.conditions");
        validate_conditions(&conditions, errors);
        for kind in FINAL {
            let [now, before] = [object, old].map(|request| conditions_of_type(request, kind).count());
            if now < before {
                errors.forbidden(&conditions, format_args!("updates may not remove a condition of type {kind:?}"));
            } else if now > before && *self == Writer::Signer && DECISIONS.contains(&kind) {
                errors.forbidden(&conditions, format_args!("updates may not add a condition of type {kind:?}"));
            }
        }

        let (certificate, issued) = (object.get("status.certificate"), old.get("status.certificate"));
        if certificate.str() == issued.str() {
            return;
        }
        if !certificate.is_empty()
            && let Err(problem) = pem::check_chain(&certificate.bytes())
        {
            errors.invalid_value(&certificate, "<certificate data>", problem);
        }
        if !issued.is_empty() {
            errors.forbidden(&certificate, "updates may not modify existing certificate content");
        }
    }
}

/// Undoes edits to a decision without complaint, since an older client drops the fields that it does not know.
fn restore_decision(object: &mut Editor<'_>, old: &Cursor<'_>, kind: &str) {
    if conditions_of_type(&object.view(), kind).count() != conditions_of_type(old, kind).count() {
        return;
    }
    let mut originals = conditions_of_type(old, kind);
    object.each("status.conditions", |condition| {
        if condition.get("type").str() == kind
            && let Some(original) = originals.next()
        {
            *condition.value_mut() = original.value().clone();
        }
    });
}

fn stamp_conditions(object: &mut Editor<'_>, old: &Cursor<'_>, now: &str) {
    let state = |condition: &Cursor<'_>| ["type", "status"].map(|field| condition.get(field).str().to_owned());
    let earlier = old.get("status.conditions").items();
    let since: HashMap<_, _> =
        earlier.filter_map(|old| Some((state(&old), old.get("lastTransitionTime").opt_str()?))).collect();
    object.each("status.conditions", |condition| {
        let transition = since.get(&state(&condition.view())).copied().unwrap_or(now);
        condition.default("lastUpdateTime", now);
        condition.default("lastTransitionTime", transition);
    });
}

fn validate_conditions(conditions: &Cursor<'_>, errors: &mut FieldErrors) {
    let mut seen = HashSet::new();
    for condition in conditions.items() {
        let (kind, status) = (condition.get("type"), condition.get("status"));
        errors.ratchet(Ratchet::ConditionType, |errors| _ = errors.require(&kind));
        if errors.require(&status) {
            errors.one_of(&status, if FINAL.contains(&kind.str()) { &["True"] } else { &["False", "True", "Unknown"] });
        }
        let repeated = !seen.insert(kind.str());
        if DECISIONS.contains(&kind.str()) && DECISIONS.iter().all(|decision| seen.contains(decision)) {
            errors.ratchet(Ratchet::ExclusiveDecision, |errors| {
                errors.invalid(&kind.at(conditions), "Approved and Denied conditions are mutually exclusive");
            });
        }
        if repeated {
            errors.ratchet(Ratchet::UniqueConditionType, |errors| errors.duplicate(&kind));
        }
    }
}
