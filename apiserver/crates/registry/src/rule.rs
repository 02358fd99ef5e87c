//! One rule of a role: what it allows, and how much of it other rules allow too.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{About, AccessRequest, ApiError, Object};

/// The most single rights that are compared for one write. A rule stands for the product of its lists.
const MAX_RIGHTS: usize = 200_000;
/// Each of them may be compared with every item of the rules that are held.
const MAX_COMPARISONS: usize = 500_000_000;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Rule {
    pub verbs: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub api_groups: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resource_names: Vec<String>,
    #[serde(rename = "nonResourceURLs", skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
}

/// One verb on one thing. Any part may itself be `*`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Right<'a> {
    Resource { verb: &'a str, group: &'a str, resource: &'a str, name: Option<&'a str> },
    Path { verb: &'a str, path: &'a str },
}

#[derive(Debug, thiserror::Error)]
#[error("the rules grant more than {0} separate rights, which is too many to check for escalation")]
pub struct TooMany(usize);

fn lists(list: &[String], wanted: &str) -> bool {
    list.iter().any(|item| item == "*" || item == wanted)
}

impl Rule {
    /// The rules of a Role or a ClusterRole.
    pub fn all_of(role: &Object) -> Result<Vec<Rule>, ApiError> {
        #[derive(Deserialize)]
        struct Body {
            rules: Option<Vec<Rule>>,
        }
        Ok(role.read::<Body>()?.rules.unwrap_or_default())
    }

    /// What `cluster-admin` has.
    pub fn everything() -> [Rule; 2] {
        let all = || vec!["*".to_owned()];
        [
            Rule { verbs: all(), api_groups: all(), resources: all(), ..Rule::default() },
            Rule { verbs: all(), paths: all(), ..Rule::default() },
        ]
    }

    pub fn is_for_paths(&self) -> bool {
        !self.paths.is_empty()
    }

    pub fn allows(&self, access_request: &AccessRequest<'_>) -> bool {
        lists(&self.verbs, access_request.verb)
            && match access_request.about {
                About::Path(path) => self.has_path(path),
                About::Resource(about) => {
                    lists(&self.api_groups, about.group)
                        && self.has_resource(about.resource, Some(about.subresource).filter(|it| !it.is_empty()))
                        && self.has_name(Some(about.name))
                }
            }
    }

    fn has_path(&self, path: &str) -> bool {
        self.paths.iter().any(|own| own == path || (own.ends_with('*') && path.starts_with(own.trim_end_matches('*'))))
    }

    /// `*/scale` is a wildcard, and `pods/*` is not.
    fn has_resource(&self, resource: &str, subresource: Option<&str>) -> bool {
        self.resources.iter().any(|own| match subresource {
            _ if own == "*" => true,
            None => own == resource,
            Some(subresource) => own
                .strip_suffix(subresource)
                .and_then(|head| head.strip_suffix('/'))
                .is_some_and(|head| head == "*" || head == resource),
        })
    }

    /// `None` stands for every name.
    fn has_name(&self, name: Option<&str>) -> bool {
        self.resource_names.is_empty() || name.is_some_and(|name| self.resource_names.iter().any(|own| own == name))
    }

    fn has(&self, right: Right<'_>) -> bool {
        match right {
            Right::Path { verb, path } => self.has_path(path) && lists(&self.verbs, verb),
            Right::Resource { verb, group, resource, name } => {
                let (resource, subresource) = resource.split_once('/').map_or((resource, None), |(a, b)| (a, Some(b)));
                lists(&self.api_groups, group)
                    && self.has_resource(resource, subresource)
                    && lists(&self.verbs, verb)
                    && self.has_name(name)
            }
        }
    }

    fn items(&self) -> usize {
        self.verbs.len() + self.api_groups.len() + self.resources.len() + self.resource_names.len() + self.paths.len()
    }

    fn count(&self) -> usize {
        let objects = [self.api_groups.len(), self.resources.len(), self.resource_names.len().max(1)];
        let things = objects.into_iter().fold(1, usize::saturating_mul).saturating_add(self.paths.len());
        // Walking the lists takes time even if there is no verb.
        things.saturating_mul(self.verbs.len().max(1))
    }

    fn each_right<'a>(&'a self, visit: &mut dyn FnMut(Right<'a>)) {
        for group in &self.api_groups {
            for resource in &self.resources {
                for verb in &self.verbs {
                    if self.resource_names.is_empty() {
                        visit(Right::Resource { verb, group, resource, name: None });
                    }
                    for name in &self.resource_names {
                        visit(Right::Resource { verb, group, resource, name: Some(name) });
                    }
                }
            }
        }
        for path in &self.paths {
            self.verbs.iter().for_each(|verb| visit(Right::Path { verb, path }));
        }
    }
}

impl From<Right<'_>> for Rule {
    fn from(right: Right<'_>) -> Self {
        let one = |text: &str| vec![text.to_owned()];
        match right {
            Right::Path { verb, path } => Rule { verbs: one(verb), paths: one(path), ..Rule::default() },
            Right::Resource { verb, group, resource, name } => Rule {
                verbs: one(verb),
                api_groups: one(group),
                resources: one(resource),
                resource_names: name.map(one).unwrap_or_default(),
                paths: Vec::new(),
            },
        }
    }
}

/// The rights that `wanted` grants and `held` does not.
pub fn missing_rights<'a>(held: &[Rule], wanted: &'a [Rule]) -> Result<Vec<Right<'a>>, TooMany> {
    let limit = MAX_RIGHTS.min(MAX_COMPARISONS / held.iter().map(Rule::items).sum::<usize>().max(1));
    let (mut absent, mut budget) = (Vec::new(), limit);
    let same: HashSet<&Rule> = held.iter().collect();
    for rule in wanted.iter().filter(|rule| !same.contains(rule)) {
        budget = budget.checked_sub(rule.count()).ok_or(TooMany(limit))?;
        rule.each_right(&mut |right| absent.extend(Some(right).filter(|_| !held.iter().any(|own| own.has(right)))));
    }
    Ok(absent)
}
