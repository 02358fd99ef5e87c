//! `--audit-policy-file`: the first rule that fits a request says how much of it is recorded.

use std::path::Path;

use coracle_kinds::rules::names::dns_subdomain;
use coracle_registry::{About, AccessRequest, ResourceAttributes};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::base::StartError;
use crate::base::config_file::{ConfigFile, Spanned};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Level {
    None,
    Metadata,
    Request,
    RequestResponse,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stage {
    RequestReceived,
    ResponseStarted,
    ResponseComplete,
    Panic,
}

/// What to record of one request.
pub(crate) struct Detail {
    pub(crate) level: Level,
    pub(crate) omit_stages: Vec<Stage>,
    pub(crate) omit_managed_fields: bool,
}

/// A misspelt field is an error: leaving it out would widen its rule, and could switch the whole log off.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Policy {
    api_version: Spanned<String>,
    kind: Spanned<String>,
    #[serde(default, rename = "metadata")]
    _metadata: IgnoredAny,
    rules: Spanned<Vec<Spanned<Rule>>>,
    #[serde(default)]
    omit_stages: Vec<Stage>,
    #[serde(default)]
    omit_managed_fields: bool,
}

/// An empty list fits anything.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Rule {
    level: Level,
    #[serde(default)]
    users: Vec<String>,
    #[serde(default)]
    user_groups: Vec<String>,
    #[serde(default)]
    verbs: Vec<String>,
    #[serde(default)]
    resources: Vec<Spanned<GroupResources>>,
    #[serde(default)]
    namespaces: Vec<String>,
    #[serde(default, rename = "nonResourceURLs")]
    paths: Vec<Spanned<String>>,
    #[serde(default)]
    omit_stages: Vec<Stage>,
    omit_managed_fields: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct GroupResources {
    group: String,
    resources: Vec<String>,
    resource_names: Vec<String>,
}

fn admits(list: &[String], value: &str) -> bool {
    list.is_empty() || list.iter().any(|item| item == value)
}

impl Policy {
    pub(super) fn load(path: &Path) -> Result<Self, StartError> {
        let file = ConfigFile::read("audit-policy-file", path)?;
        let policy: Policy = file.parse()?;
        file.require(&policy.api_version, "audit.k8s.io/v1")?;
        file.require(&policy.kind, "Policy")?;
        if policy.rules.value.is_empty() {
            return Err(file.problem_at(&policy.rules, "give at least one rule"));
        }
        for place in &policy.rules.value {
            let rule = &place.value;
            if !rule.paths.is_empty() && rule.is_about_resources() {
                return Err(
                    file.problem_at(place, "a rule cannot have both nonResourceURLs and resources or namespaces")
                );
            }
            for path in rule.paths.iter().filter(|path| path.value != "*") {
                if !path.value.starts_with('/') || path.value.strip_suffix('*').unwrap_or(&path.value).contains('*') {
                    return Err(file.problem_at(path, "a path starts with /, and may have a * only at its end"));
                }
            }
            for place in &rule.resources {
                let GroupResources { group, resources, resource_names } = &place.value;
                if !["", "*"].contains(&group.as_str()) && !dns_subdomain(group).is_empty() {
                    return Err(file.problem_at(place, "a group is a DNS name in lower case, without a version"));
                }
                if resources.is_empty() && !resource_names.is_empty() {
                    return Err(file.problem_at(place, "resourceNames needs at least one resource"));
                }
            }
        }
        Ok(policy)
    }

    /// `None` if the request is not recorded.
    pub(super) fn detail(&self, request: &AccessRequest<'_>) -> Option<Detail> {
        let rule = self.rules.value.iter().map(|rule| &rule.value).find(|rule| rule.fits(request))?;
        (rule.level != Level::None).then(|| Detail {
            level: rule.level,
            omit_stages: [&self.omit_stages[..], &rule.omit_stages].concat(),
            omit_managed_fields: rule.omit_managed_fields.unwrap_or(self.omit_managed_fields),
        })
    }
}

impl Rule {
    fn is_about_resources(&self) -> bool {
        !self.resources.is_empty() || !self.namespaces.is_empty()
    }

    fn fits(&self, AccessRequest { user, verb, about }: &AccessRequest<'_>) -> bool {
        let covers = |pattern: &str, path: &str| {
            pattern.strip_suffix('*').map_or(pattern == path, |prefix| path.starts_with(prefix))
        };
        let in_group = self.user_groups.is_empty() || self.user_groups.iter().any(|group| user.groups.contains(group));
        let fits_target = match about {
            About::Path(path) => {
                !self.is_about_resources()
                    && (self.paths.is_empty() || self.paths.iter().any(|pattern| covers(&pattern.value, path)))
            }
            About::Resource(target) => {
                self.paths.is_empty()
                    && admits(&self.namespaces, target.namespace)
                    && (self.resources.is_empty() || self.resources.iter().any(|group| group.value.fits(target)))
            }
        };
        admits(&self.users, &user.name) && admits(&self.verbs, verb) && in_group && fits_target
    }
}

impl GroupResources {
    fn fits(&self, target: &ResourceAttributes<'_>) -> bool {
        let names_it = |pattern: &String| match pattern.split_once('/') {
            None => pattern == "*" || (pattern == target.resource && target.subresource.is_empty()),
            Some((resource, "*")) => resource == target.resource,
            Some((resource, part)) => part == target.subresource && ["*", target.resource].contains(&resource),
        };
        ["*", target.group].contains(&self.group.as_str())
            && admits(&self.resource_names, target.name)
            && (self.resources.is_empty() || self.resources.iter().any(names_it))
    }
}
