//! One rule: operations on resources.

use coracle_kinds::Resource;
use coracle_registry::Request;
use coracle_schema::Value;

use super::operation_name;
use crate::base::values::{items, text};

pub(super) struct Rule {
    operations: Vec<String>,
    groups: Vec<String>,
    versions: Vec<String>,
    /// Such as `pods`, `pods/status` or `*/scale`.
    resources: Vec<String>,
    /// Empty for any name.
    names: Vec<String>,
    /// `None` for both scopes.
    namespaced: Option<bool>,
}

fn fits(pattern: &str, value: &str) -> bool {
    pattern == "*" || pattern == value
}

impl Rule {
    pub(super) fn read(rule: &Value) -> Self {
        let list = |field: &str| items(&rule[field]).map(|item| text(item).to_owned()).collect();
        Rule {
            operations: list("operations"),
            groups: list("apiGroups"),
            versions: list("apiVersions"),
            resources: list("resources"),
            names: list("resourceNames"),
            namespaced: rule["scope"].as_str().filter(|scope| *scope != "*").map(|scope| scope == "Namespaced"),
        }
    }

    /// Whether the request would match if it had been sent to `version`.
    pub(super) fn matches(&self, request: &Request<'_>, version: &Resource) -> bool {
        let any = |patterns: &[String], value: &str| patterns.iter().any(|pattern| fits(pattern, value));
        let names_resource = |pattern: &String| {
            let (resource, subresource) = pattern.split_once('/').unwrap_or((pattern, ""));
            fits(resource, &version.plural) && fits(subresource, &request.call.subresource)
        };
        self.resources.iter().any(names_resource)
            && any(&self.operations, operation_name(request.operation))
            && any(&self.groups, version.group())
            && any(&self.versions, version.version())
            && self.namespaced.is_none_or(|namespaced| namespaced == version.namespaced)
            && (self.names.is_empty() || self.names.iter().any(|name| name == request.name))
    }
}
