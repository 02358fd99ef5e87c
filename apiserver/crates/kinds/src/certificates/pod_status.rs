//! The status of a PodCertificateRequest, which its signer writes once.

use coracle_schema::{Cursor, Editor};

use super::pod_certificate;
use crate::rules::{conditions, metadata};
use crate::{CauseType, Context, FieldErrors, Strategy};

const OUTCOMES: [&str; 3] = ["Issued", "Denied", "Failed"];

pub(super) fn outcome(request: &Cursor<'_>) -> Option<&'static str> {
    OUTCOMES.into_iter().find(|kind| conditions::is_true(&request.get("status.conditions"), kind))
}

pub(super) struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
        metadata::restore_for_status(object, old);
    }

    fn reset_fields(&self) -> &[&str] {
        &["metadata", "spec"]
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        let status = object.get("status");
        validate_conditions(&status.get("conditions"), errors);
        if !errors.is_empty() || status.same(&old.get("status")) {
            return;
        }
        let problem = match (outcome(old), outcome(object)) {
            (Some(_), _) => "immutable after PodCertificateRequest is issued, denied, or failed",
            (None, None) => r#"status is immutable unless transitioning to "Issued", "Denied", or "Failed""#,
            (None, Some("Issued")) => return pod_certificate::validate(object, errors),
            (None, Some(_)) if status.keys().all(|field| field == "conditions") => return,
            (None, Some(_)) => {
                "non-condition status fields must be empty when denying or failing the PodCertificateRequest"
            }
        };
        errors.add(CauseType::Invalid, status, None, problem);
    }
}

fn validate_conditions(list: &Cursor<'_>, errors: &mut FieldErrors) {
    conditions::validate(list, errors);
    let mut outcomes = 0;
    for (index, condition) in list.items().enumerate() {
        // The reference has a dot before the index here.
        let [kind, status] = ["type", "status"]
            .map(|field| condition.get(field).at(format!("status.conditions.[{index}].{field}").as_str()));
        if !OUTCOMES.contains(&kind.str()) {
            errors.not_supported(&kind, &OUTCOMES);
            continue;
        }
        outcomes += 1;
        if outcomes > 1 {
            errors.invalid(&kind, r#"There may be at most one condition with type "Issued", "Denied", or "Failed""#);
        }
        errors.one_of(&status, &["True"]);
    }
}
