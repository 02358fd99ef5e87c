//! The rules and selectors that say which requests a webhook, a policy or a binding is about.

use std::collections::HashSet;

use coracle_schema::{Cursor, Editor, json};

use crate::FieldErrors;
use crate::rules::{labels, names, wildcard};

const SELECTORS: [&str; 2] = ["namespaceSelector", "objectSelector"];
/// The lists of rules in a MatchResources.
pub(super) const RESOURCE_RULES: &[&str] = &["resourceRules", "excludeResourceRules"];

/// Completes a webhook or a MatchResources, whose rules are in the fields `rule_lists`.
pub(super) fn set_defaults(matcher: &mut Editor<'_>, rule_lists: &[&str]) {
    matcher.default("matchPolicy", "Equivalent");
    SELECTORS.iter().for_each(|selector| matcher.default(selector, json!({})));
    rule_lists.iter().for_each(|list| matcher.each(list, |rule| rule.default("scope", "*")));
}

pub(super) fn validate_policy_and_selectors(matcher: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.one_of(&matcher.get("matchPolicy"), &["Equivalent", "Exact"]);
    SELECTORS.iter().for_each(|selector| labels::validate_selector(&matcher.get(selector), errors));
}

/// Checks a MatchResources.
pub(super) fn validate(matcher: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_policy_and_selectors(matcher, errors);
    for rule in RESOURCE_RULES.iter().flat_map(|list| matcher.get(list).items()) {
        let mut seen = HashSet::new();
        for name in rule.get("resourceNames").items() {
            errors.check(&name, |name| names::path_segment_name(name, false));
            if !seen.insert(name.str()) {
                errors.duplicate(&name);
            }
        }
        validate_rule(&rule, errors);
    }
}

pub(super) fn validate_rule(rule: &Cursor<'_>, errors: &mut FieldErrors) {
    for (field, items) in [("operations", "operations"), ("apiGroups", "API groups"), ("apiVersions", "API versions")] {
        errors.require(&rule.get(field));
        wildcard::validate_alone(&rule.get(field), items, errors);
    }
    for operation in rule.get("operations").items() {
        errors.one_of(&operation, &["*", "CONNECT", "CREATE", "DELETE", "UPDATE"]);
    }
    for version in rule.get("apiVersions").items() {
        errors.require(&version);
    }
    validate_resources(&rule.get("resources"), errors);
    errors.one_of(&rule.get("scope"), &["*", "Cluster", "Namespaced"]);
}

/// An entry may not be covered by a wildcard before it. One after it goes unnoticed, and manifests rely on that.
fn validate_resources(resources: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.require(resources);
    let mut earlier = HashSet::new();
    let mut last_whole = "*";
    for entry in resources.items() {
        let text = entry.str();
        match text.split_once('/') {
            Some((resource, subresource)) => {
                for cover in [(resource, "*"), ("*", subresource)].iter().filter(|cover| earlier.contains(*cover)) {
                    errors.invalid(
                        &entry,
                        format_args!("if '{}/{}' is present, must not specify {text}", cover.0, cover.1),
                    );
                }
                earlier.insert((resource, subresource));
            }
            None if errors.require(&entry) => last_whole = text,
            None => {}
        }
    }
    if earlier.contains(&("*", "*")) && resources.len() > 1 {
        errors.invalid(resources, "if '*/*' is present, must not specify other resources");
    }
    if last_whole != "*" && resources.strings().any(|entry| entry == "*") {
        errors.invalid(resources, "if '*' is present, must not specify other resources without subresources");
    }
}
