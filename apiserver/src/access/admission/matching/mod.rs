//! What webhooks and policies share: which requests they are about, and how a request looks to them.

mod changes;
mod conditions;
mod expression;
mod rule;
mod view;

use coracle_kinds::Resource;
use coracle_kinds::selector::LabelSelector;
use coracle_registry::{ApiError, Operation, Request};
use coracle_schema::{Cursor, Value};

pub(super) use self::conditions::Conditions;
pub(super) use self::expression::{Authorize, Expression, with_authorizer};
use self::rule::Rule;
pub(super) use self::view::{View, namespace_of, operation_name};
use crate::base::values::items;

pub(super) const API_VERSION: &str = "admissionregistration.k8s.io/v1";

/// The rules and selectors of a webhook, a policy or a binding.
pub(super) struct Matcher {
    /// `None` matches every resource.
    rules: Option<Vec<Rule>>,
    exclusions: Vec<Rule>,
    /// Whether a rule also matches requests through the other versions of what it names.
    equivalent: bool,
    namespaces: Result<LabelSelector, String>,
    objects: Result<LabelSelector, String>,
}

pub(super) fn selector(value: &Value) -> Result<LabelSelector, String> {
    LabelSelector::from_object(&Cursor::untyped(value)).map_err(|error| error.to_string())
}

/// Whether the request only asks who someone is, or what they may do.
pub(super) fn is_review(request: &Request<'_>) -> bool {
    ["authentication.k8s.io/v1", "authorization.k8s.io/v1"].contains(&request.endpoint.resource().api_version.as_str())
}

fn is_namespace(request: &Request<'_>) -> bool {
    request.endpoint.collection_name() == "namespaces"
}

impl Matcher {
    pub(super) fn of_webhook(webhook: &Value) -> Self {
        Matcher { rules: Some(items(&webhook["rules"]).map(Rule::read).collect()), ..Matcher::of_resources(webhook) }
    }

    /// Reads a MatchResources.
    pub(super) fn of_resources(source: &Value) -> Self {
        let rules: Vec<Rule> = items(&source["resourceRules"]).map(Rule::read).collect();
        Matcher {
            rules: Some(rules).filter(|rules| !rules.is_empty()),
            exclusions: items(&source["excludeResourceRules"]).map(Rule::read).collect(),
            equivalent: source["matchPolicy"] == "Equivalent",
            namespaces: selector(&source["namespaceSelector"]),
            objects: selector(&source["objectSelector"]),
        }
    }

    /// The version of the resource in which the rules want to see the request, if they match it.
    pub(super) fn matching_version<'a>(&self, request: &Request<'a>) -> Option<&'a Resource> {
        if self.first_match(&self.exclusions, request).is_some() {
            return None;
        }
        self.rules.as_ref().map_or(Some(request.endpoint.resource()), |rules| self.first_match(rules, request))
    }

    fn first_match<'a>(&self, rules: &[Rule], request: &Request<'a>) -> Option<&'a Resource> {
        let (own, subresource) = (request.endpoint.resource(), &request.call.subresource);
        if rules.iter().any(|rule| rule.matches(request, own)) {
            return Some(own);
        }
        let versions = if self.equivalent { request.endpoint.versions() } else { &[] };
        let versions =
            versions.iter().filter(|version| subresource.is_empty() || version.subresource(subresource).is_some());
        rules
            .iter()
            .find_map(|rule| versions.clone().find(|version| rule.matches(request, version)))
            .map(|version| &**version)
    }

    /// Like [`Self::matching_version`], if the selectors match too.
    pub(super) async fn select<'a>(
        &self,
        request: &Request<'a>,
        object: &Value,
    ) -> Result<Option<&'a Resource>, ApiError> {
        let Some(version) = self.matching_version(request) else { return Ok(None) };
        let objects = self.objects.as_ref().map_err(ApiError::internal)?;
        let selected = |object: &Value| object.get("metadata").is_some() && has_labels(objects, object);
        if !objects.is_empty() && !selected(object) && !request.old.is_some_and(selected) {
            return Ok(None);
        }
        Ok(self.selects_namespace(request, object).await?.then_some(version))
    }

    async fn selects_namespace(&self, request: &Request<'_>, object: &Value) -> Result<bool, ApiError> {
        let selector = self.namespaces.as_ref().map_err(ApiError::internal)?;
        if selector.is_empty() || !(request.endpoint.resource().namespaced || is_namespace(request)) {
            return Ok(true);
        }
        // A namespace is judged by the labels that it is about to have.
        if is_namespace(request) && request.call.subresource.is_empty() && request.operation != Operation::Delete {
            return Ok(has_labels(selector, object));
        }
        let (namespaces, name) = (request.endpoint.registry().endpoint("v1", "namespaces")?, namespace_of(request));
        let entry = namespaces.stored().get(name, None).await?;
        let entry = entry.ok_or_else(|| ApiError::not_found(namespaces.subject(name)))?;
        Ok(selector.matches(|label| entry.attributes().label(label)))
    }
}

fn has_labels(selector: &LabelSelector, object: &Value) -> bool {
    selector.matches(|label| object["metadata"]["labels"][label].as_str())
}
