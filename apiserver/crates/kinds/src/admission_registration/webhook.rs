//! MutatingWebhookConfiguration and ValidatingWebhookConfiguration: servers that are asked about requests.

use std::collections::HashSet;

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::expressions::{self, Scope};
use super::{API_VERSION, FAILURE_POLICIES, REINVOCATION_POLICIES, client_config, matching, reserved_names};
use crate::columns::{self, Column};
use crate::ratchet::Ratchet;
use crate::rules::{generation, names};
use crate::{Context, Feature, FieldErrors, Release, Resource, Strategy};

const SIDE_EFFECTS: &[&str] = &["None", "NoneOnDryRun"];
const REVIEW_VERSIONS: &[&str] = &["v1", "v1beta1"];

/// The resources, by group, that only answer questions about users.
const REVIEWS: [(&str, &[&str]); 2] = [
    ("authentication.k8s.io", &["selfsubjectreviews", "tokenreviews"]),
    (
        "authorization.k8s.io",
        &["localsubjectaccessreviews", "selfsubjectaccessreviews", "selfsubjectrulesreviews", "subjectaccessreviews"],
    ),
];

const COLUMNS: &[Column] = &[columns::NAME, Column::integer("Webhooks", "The number of webhooks."), columns::AGE];

pub(super) fn mutating() -> Resource {
    let strategy = Configuration { mutating: true };
    Resource::cluster(API_VERSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", strategy)
}

pub(super) fn validating() -> Resource {
    let strategy = Configuration { mutating: false };
    Resource::cluster(API_VERSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", strategy)
}

struct Configuration {
    mutating: bool,
}

impl Strategy for Configuration {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.each("webhooks", |webhook| {
            matching::set_defaults(webhook, &["rules"]);
            webhook.default("failurePolicy", "Fail");
            webhook.default("timeoutSeconds", 10);
            webhook.with("clientConfig.service", |service| service.default("port", 443));
            if self.mutating {
                webhook.default("reinvocationPolicy", "Never");
            }
        });
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        generation::raise_unless_identical(object, old, "webhooks");
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate_webhooks(object, None, errors);
        reserved_names::validate(object, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate_webhooks(object, Some(old), errors);
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, release: Release) -> Vec<String> {
        let mut warnings = reserved_names::warnings(object);
        if release.has(Feature::ExcludeAdmissionWebhookVirtualResources) {
            let rules = object.get("webhooks").items().flat_map(|webhook| webhook.get("rules").items());
            warnings.extend(rules.flat_map(|rule| warn_of_reviews(&rule)));
        }
        warnings
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![columns::name(object), object.get("webhooks").len().into(), columns::age(object, now)]
    }
}

impl Configuration {
    fn validate_webhooks(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
        let (scope, mut seen) = (Scope::new(false, old), HashSet::new());
        for webhook in object.get("webhooks").items() {
            validate_webhook(&webhook, &scope, errors);
            if self.mutating {
                errors.one_of(&webhook.get("reinvocationPolicy"), REINVOCATION_POLICIES);
            }
            let name = webhook.get("name");
            if !name.is_empty() && !seen.insert(name.str()) {
                errors.ratchet(Ratchet::UniqueWebhookName, |errors| errors.duplicate(&name));
            }
        }
    }
}

/// A rule with a wildcard is not meant for the reviews in particular.
fn warn_of_reviews(rule: &Cursor<'_>) -> Vec<String> {
    let (groups, resources) = (rule.get("apiGroups"), rule.get("resources"));
    let mut warnings = Vec::new();
    if resources.strings().any(|resource| resource == "*") {
        return warnings;
    }
    let mut unseen = REVIEWS.to_vec();
    for named in groups.strings() {
        let Some((group, reviews)) = unseen.extract_if(.., |(group, _)| *group == named).next() else { continue };
        let mut seen = HashSet::new();
        warnings.extend(resources.strings().filter(|it| reviews.contains(it) && seen.insert(*it)).map(|resource| {
            let path = rule.path();
            format!("{path}: {resource}.{group} is excluded from admission webhooks; this rule will have no effect")
        }));
    }
    warnings
}

fn validate_webhook(webhook: &Cursor<'_>, scope: &Scope, errors: &mut FieldErrors) {
    let name = webhook.get("name");
    if errors.require(&name) {
        errors.check(&name, name_problems);
    }
    webhook.get("rules").items().for_each(|rule| matching::validate_rule(&rule, errors));
    errors.one_of(&webhook.get("failurePolicy"), FAILURE_POLICIES);
    matching::validate_policy_and_selectors(webhook, errors);
    match webhook.get("sideEffects") {
        effects if effects.exists() && errors.waives(Ratchet::SideEffects) => {
            errors.one_of(&effects, &["None", "NoneOnDryRun", "Some", "Unknown"]);
        }
        effects if effects.exists() => {
            errors.ratchet(Ratchet::SideEffects, |errors| errors.one_of(&effects, SIDE_EFFECTS))
        }
        effects => errors.required(effects, format_args!("must specify one of {}", SIDE_EFFECTS.join(", "))),
    }
    let timeout = webhook.get("timeoutSeconds");
    if !(1..=30).contains(&timeout.int()) {
        errors.invalid(&timeout, "the timeout value must be between 1 and 30 seconds");
    }
    client_config::validate(&webhook.get("clientConfig"), errors);
    expressions::validate_match_conditions(&webhook.get("matchConditions"), scope, errors);
    validate_review_versions(&webhook.get("admissionReviewVersions"), errors);
}

fn name_problems(name: &str) -> Vec<String> {
    let problems = names::dns_subdomain(name);
    if !problems.is_empty() {
        return vec![problems.join(",")];
    }
    names::unless(name.split('.').count() >= 3, || {
        "should be a domain with at least three segments separated by dots".to_owned()
    })
}

fn validate_review_versions(versions: &Cursor<'_>, errors: &mut FieldErrors) {
    let known = REVIEW_VERSIONS.join(", ");
    if !errors.require_with(versions, format_args!("must specify one of {known}")) {
        return;
    }
    let mut seen = HashSet::new();
    for version in versions.items() {
        if seen.insert(version.str()) {
            errors.check(&version, names::dns_1035_label);
        } else {
            errors.invalid(&version, "duplicate version");
        }
    }
    if !REVIEW_VERSIONS.iter().any(|version| seen.contains(version)) {
        errors.ratchet(Ratchet::ReviewVersion, |errors| {
            errors.invalid(versions, format_args!("must include at least one of {known}"));
        });
    }
}
