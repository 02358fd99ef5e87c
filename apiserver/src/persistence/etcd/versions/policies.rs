//! Early forms of the kinds that say what may happen: budgets, webhooks, priority levels and bindings of roles.

use coracle_schema::{Editor, json};

use super::{ANNOTATIONS, rename};

/// A label that no pod has.
const NO_LABEL: &str = "pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match";
const KEEPS_ZERO: &str = "flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares";
const RBAC: &str = "rbac.authorization.k8s.io";

/// An empty selector matched no pod in `v1beta1`, and matches all in `v1`. Each says the other with [`NO_LABEL`].
pub(super) fn convert_budget(object: &mut Editor<'_>) {
    object.with("spec.selector", |selector| {
        if *selector.value_mut() == json!({}) {
            selector.push("matchExpressions", json!({"key": NO_LABEL, "operator": "Exists"}));
        } else {
            selector.retain("matchExpressions", |requirement| requirement.get("key").str() != NO_LABEL);
        }
    });
}

pub(super) fn set_webhook_defaults(object: &mut Editor<'_>) {
    object.each("webhooks", |webhook| {
        webhook.default("failurePolicy", "Ignore");
        webhook.default("matchPolicy", "Exact");
        webhook.default("sideEffects", "Unknown");
        webhook.default("timeoutSeconds", 30);
        webhook.default("admissionReviewVersions", json!(["v1beta1"]));
    });
}

/// Zero shares stood for the default, unless an annotation said otherwise.
pub(super) fn convert_priority_level(object: &mut Editor<'_>) {
    let had_other_name = object.get("spec.limited.assuredConcurrencyShares").exists();
    let keeps_zero = !had_other_name && object.remove_key(ANNOTATIONS, KEEPS_ZERO).is_some();
    object.with("spec.limited", |limited| {
        rename(limited, "assuredConcurrencyShares", "nominalConcurrencyShares");
        if limited.get("nominalConcurrencyShares").int() == 0 && !keeps_zero {
            limited.remove("nominalConcurrencyShares");
        }
    });
}

/// A subject of `v1alpha1` names a version, and the user `*` is everybody.
pub(super) fn convert_subject(subject: &mut Editor<'_>) {
    let api_version = subject.remove("apiVersion").unwrap_or_default();
    let group = match subject.get("kind").str() {
        "ServiceAccount" => "",
        "User" | "Group" => RBAC,
        _ => match api_version.as_str().unwrap_or_default().split('/').collect::<Vec<_>>()[..] {
            [group, _] => group,
            _ => "",
        },
    };
    subject.set("apiGroup", group);
    if (subject.get("kind").str(), subject.get("name").str()) == ("User", "*") {
        subject.set("kind", "Group");
        subject.set("name", "system:authenticated");
    }
}
