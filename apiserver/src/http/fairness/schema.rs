//! Which requests a FlowSchema matches, and the flow that each belongs to.

use coracle_kinds::User;
use coracle_registry::{About, AccessRequest, ResourceAttributes};
use coracle_schema::Text;
use serde::Deserialize;

/// What is kept of a FlowSchema.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Schema {
    pub(super) metadata: Metadata,
    pub(super) spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Metadata {
    pub(super) name: String,
    pub(super) uid: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Spec {
    priority_level_configuration: Named,
    pub(super) matching_precedence: i32,
    distinguisher_method: Option<Method>,
    rules: Box<[Rule]>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    namespace: Text,
    name: Text,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Method {
    ByUser,
    ByNamespace,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Rule {
    subjects: Box<[Subject]>,
    resource_rules: Box<[ResourceRule]>,
    non_resource_rules: Box<[PathRule]>,
}

/// Validation lets exactly one be set.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Subject {
    user: Option<Named>,
    group: Option<Named>,
    service_account: Option<Named>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ResourceRule {
    verbs: Box<[Text]>,
    api_groups: Box<[Text]>,
    resources: Box<[Text]>,
    cluster_scope: bool,
    /// Stored as null in a rule for cluster scope alone.
    namespaces: Option<Box<[Text]>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PathRule {
    verbs: Box<[Text]>,
    #[serde(rename = "nonResourceURLs")]
    urls: Box<[Text]>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Box<[Condition]>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Condition {
    r#type: Text,
    pub(super) status: Text,
    pub(super) reason: Text,
    pub(super) message: String,
    #[serde(rename = "lastTransitionTime")]
    pub(super) since: Option<Text>,
}

impl Schema {
    pub(super) fn level(&self) -> &str {
        &self.spec.priority_level_configuration.name
    }

    pub(super) fn dangling(&self) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.r#type == "Dangling")
    }

    pub(super) fn matches(&self, request: &AccessRequest<'_>) -> bool {
        self.spec.rules.iter().any(|rule| {
            rule.subjects.iter().any(|subject| subject.matches(request.user))
                && match &request.about {
                    About::Resource(about) => rule.resource_rules.iter().any(|rule| rule.matches(request.verb, about)),
                    About::Path(path) => rule.non_resource_rules.iter().any(|rule| rule.matches(request.verb, path)),
                }
        })
    }

    /// What tells the flows of this schema apart. `None` if all its requests are one flow.
    pub(super) fn distinguisher<'a>(&self, request: &AccessRequest<'a>) -> Option<&'a str> {
        Some(match (self.spec.distinguisher_method.as_ref()?, &request.about) {
            (Method::ByUser, _) => &request.user.name,
            (Method::ByNamespace, About::Resource(about)) => about.namespace,
            (Method::ByNamespace, About::Path(_)) => "",
        })
    }
}

fn covers(pattern: &str, name: &str) -> bool {
    pattern == "*" || pattern == name
}

fn any_covers(patterns: &[Text], name: &str) -> bool {
    patterns.iter().any(|pattern| covers(pattern, name))
}

impl Subject {
    fn matches(&self, user: &User) -> bool {
        let is_account = |account: &Named| {
            let parts = user.name.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
            parts.is_some_and(|(namespace, name)| account.namespace == namespace && covers(&account.name, name))
        };
        let is_member = |group: &Named| group.name == "*" || user.groups.iter().any(|own| group.name == own.as_str());
        self.user.as_ref().is_some_and(|named| covers(&named.name, &user.name))
            || self.group.as_ref().is_some_and(is_member)
            || self.service_account.as_ref().is_some_and(is_account)
    }
}

impl ResourceRule {
    fn matches(&self, verb: &str, about: &ResourceAttributes<'_>) -> bool {
        let asked = (about.resource, about.subresource);
        any_covers(&self.verbs, verb)
            && any_covers(&self.api_groups, about.group)
            && self.resources.iter().any(|it| it == "*" || it.split_once('/').unwrap_or((it, "")) == asked)
            && if about.namespace.is_empty() {
                self.cluster_scope
            } else {
                any_covers(self.namespaces.as_deref().unwrap_or_default(), about.namespace)
            }
    }
}

impl PathRule {
    /// A URL covers what is below it, with or without a final `/*`.
    fn matches(&self, verb: &str, path: &str) -> bool {
        let is_below = |url: &str| {
            let parent = url.trim_end_matches('*').trim_end_matches('/');
            path.strip_prefix(parent).is_some_and(|rest| rest.starts_with('/'))
        };
        any_covers(&self.verbs, verb) && self.urls.iter().any(|url| covers(url, path) || is_below(url))
    }
}
