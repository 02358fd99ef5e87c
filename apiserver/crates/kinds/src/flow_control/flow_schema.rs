//! FlowSchema: which requests go to which priority level.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::{API_VERSION, defaults, require_fixed_spec};
use crate::columns::{self, Column};
use crate::rules::{generation, names, wildcard};
use crate::{Context, FieldErrors, Release, Resource, Strategy};

const MAX_PRECEDENCE: i64 = 10_000;
const METHODS: &[&str] = &["ByNamespace", "ByUser"];
const VERBS: &[&str] = &["create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"];
/// Each kind of subject, and the field that describes it.
const SUBJECTS: [(&str, &str); 3] = [("Group", "group"), ("ServiceAccount", "serviceAccount"), ("User", "user")];

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("PriorityLevel", "The priority level that matching requests get."),
    Column::string("MatchingPrecedence", "Among the schemas that match, the lowest number wins."),
    Column::string("DistinguisherMethod", "How matching requests are split into flows."),
    columns::AGE,
    Column::string("MissingPL", "Whether the priority level is missing."),
];

pub(super) fn resource() -> Resource {
    Resource::cluster(API_VERSION, "FlowSchema", "flowschemas", FlowSchema)
}

struct FlowSchema;

impl Strategy for FlowSchema {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.default("spec.matchingPrecedence", 1000);
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        object.remove("status");
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("status", old);
        generation::raise_on_change(object, old, &["spec"]);
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let (name, precedence) = (object.get("metadata.name").str(), object.get("spec.matchingPrecedence"));
        match precedence.int() {
            ..=0 => errors.invalid(&precedence, "must be a positive value"),
            1 if name != "exempt" => {
                errors.invalid(&precedence, "only the schema named 'exempt' may have matchingPrecedence 1");
            }
            1..=MAX_PRECEDENCE => {}
            _ => errors.invalid(&precedence, format_args!("must not be greater than {MAX_PRECEDENCE}")),
        }
        if let Some(method) = object.get("spec.distinguisherMethod").present()
            && !METHODS.contains(&method.get("type").str())
        {
            errors.not_supported(&method.at(method.get("type")), METHODS);
        }
        let level = object.get("spec.priorityLevelConfiguration.name");
        if errors.require_with(&level, "must reference a priority level") {
            errors.check(&level, names::dns_subdomain);
        }
        object.get("spec.rules").items().for_each(|rule| validate_rule(&rule, errors));
        if let Some(fixed) = defaults::mandatory_schema(name) {
            require_fixed_spec(object, &fixed, errors);
        }
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let dangling = object.get("status.conditions").items().find(|item| item.get("type").str() == "Dangling");
        vec![
            columns::name(object),
            object.get("spec.priorityLevelConfiguration.name").str().into(),
            object.get("spec.matchingPrecedence").int().into(),
            columns::or_none(object.get("spec.distinguisherMethod.type").str()).into(),
            columns::age(object, now),
            dangling.map_or("?", |condition| condition.get("status").str()).into(),
        ]
    }
}

fn validate_rule(rule: &Cursor<'_>, errors: &mut FieldErrors) {
    let subjects = rule.get("subjects");
    errors.require_with(&subjects, "subjects must contain at least one value");
    subjects.items().for_each(|subject| validate_subject(&subject, errors));

    let (resource_rules, url_rules) = (rule.get("resourceRules"), rule.get("nonResourceRules"));
    if resource_rules.is_empty() && url_rules.is_empty() {
        errors.required(rule, "at least one of resourceRules and nonResourceRules has to be non-empty");
    }
    resource_rules.items().for_each(|rule| validate_resource_rule(&rule, errors));
    for rule in url_rules.items() {
        validate_verbs(&rule.get("verbs"), errors);
        let urls = rule.get("nonResourceURLs");
        errors.require_with(&urls, "nonResourceURLs must contain at least one value");
        if !wildcard::validate_alone(&urls, "non-resource URLs", errors) {
            urls.items().for_each(|url| errors.check(&url, url_problems));
        }
    }
}

fn validate_subject(subject: &Cursor<'_>, errors: &mut FieldErrors) {
    let chosen = subject.get("kind");
    if !SUBJECTS.iter().any(|(kind, _)| *kind == chosen.str()) {
        return errors.not_supported(&chosen, &SUBJECTS.map(|(kind, _)| kind));
    }
    for (kind, field) in SUBJECTS {
        let member = subject.get(field);
        match (kind == chosen.str(), member.exists()) {
            (false, false) => {}
            (false, true) => {
                errors.forbidden(member, format_args!("{field} is forbidden when subject kind is not '{kind}'"));
            }
            (true, false) => errors.required(member, format_args!("{field} is required when subject kind is '{kind}'")),
            (true, true) if kind == "ServiceAccount" => validate_service_account(&member, errors),
            (true, true) => drop(errors.require(&member.get("name"))),
        }
    }
}

fn validate_service_account(account: &Cursor<'_>, errors: &mut FieldErrors) {
    let (name, namespace) = (account.get("name"), account.get("namespace"));
    if errors.require(&name) && name.str() != "*" {
        errors.check(&name, names::dns_subdomain);
    }
    if errors.require_with(&namespace, "must specify namespace for service account") {
        errors.check(&namespace, names::dns_label);
    }
}

fn validate_verbs(verbs: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.require_with(verbs, "verbs must contain at least one value");
    if !wildcard::validate_alone(verbs, "verbs", errors) && !verbs.strings().all(|verb| VERBS.contains(&verb)) {
        errors.not_supported(verbs, VERBS);
    }
}

fn validate_resource_rule(rule: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_verbs(&rule.get("verbs"), errors);
    for (field, noun) in [("apiGroups", "api group"), ("resources", "resource")] {
        errors.require_with(&rule.get(field), format_args!("resource rules must supply at least one {noun}"));
        wildcard::validate_alone(&rule.get(field), &format!("{noun}s"), errors);
    }
    let namespaces = rule.get("namespaces");
    if !rule.get("clusterScope").bool() {
        errors
            .require_with(&namespaces, "resource rules that are not cluster scoped must supply at least one namespace");
    }
    if !wildcard::validate_alone(&namespaces, "namespaces", errors) {
        for namespace in namespaces.items() {
            for problem in names::dns_label(namespace.str()) {
                let rule = "each member of this list must be '*' or a DNS-1123 label";
                errors.invalid(&namespace, format_args!("{rule}; {problem}"));
            }
        }
    }
}

fn url_problems(url: &str) -> Vec<String> {
    let faults = [
        (url.is_empty(), "must not be empty"),
        (!url.starts_with('/'), "must start with slash"),
        (url.contains(' '), "must not contain white-space"),
        (url.contains("//"), "must not contain double slash"),
        (url.strip_suffix("/*").unwrap_or(url).contains('*'), "wildcard can only do suffix matching"),
    ];
    faults.into_iter().filter(|(found, _)| *found).map(|(_, problem)| problem.to_owned()).take(1).collect()
}
