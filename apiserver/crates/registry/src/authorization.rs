//! What an authorizer is asked, and what it answers.

use std::fmt::Display;

use coracle_kinds::User;
use futures_util::future::BoxFuture;

use crate::{ApiError, Subject};

/// The group that may do anything.
pub const MASTERS: &str = "system:masters";

pub trait Authorizer: Send + Sync {
    fn decide<'a>(&'a self, access_request: &'a AccessRequest<'a>) -> BoxFuture<'a, Decision>;
}

#[derive(Debug, Clone, Copy)]
pub struct AccessRequest<'a> {
    pub user: &'a User,
    pub verb: &'a str,
    pub about: About<'a>,
}

#[derive(Debug, Clone, Copy)]
pub enum About<'a> {
    Resource(ResourceAttributes<'a>),
    Path(&'a str),
}

/// Absent parts are empty.
#[derive(Debug, Clone, Copy, Default)]
pub struct ResourceAttributes<'a> {
    pub group: &'a str,
    pub version: &'a str,
    /// The plural.
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    /// As in a URL. A selector that does not parse narrows nothing.
    pub field_selector: &'a str,
    pub label_selector: &'a str,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Verdict {
    Allow,
    /// Later authorizers are not asked.
    Deny,
    /// If no authorizer has an opinion, the request is refused.
    #[default]
    NoOpinion,
}

#[derive(Debug, Clone, Default)]
pub struct Decision {
    pub verdict: Verdict,
    pub reason: String,
    /// What went wrong while deciding, or empty.
    pub error: String,
}

impl Decision {
    pub fn allow(reason: impl Into<String>) -> Self {
        Decision { verdict: Verdict::Allow, ..Decision::no_opinion(reason) }
    }

    pub fn no_opinion(reason: impl Into<String>) -> Self {
        Decision { reason: reason.into(), ..Decision::default() }
    }

    pub fn failed(error: impl Display) -> Self {
        Decision { error: error.to_string(), ..Decision::default() }
    }

    pub fn allowed(&self) -> bool {
        self.verdict == Verdict::Allow
    }
}

impl<'a> AccessRequest<'a> {
    pub fn resource(user: &'a User, verb: &'a str, attributes: ResourceAttributes<'a>) -> Self {
        AccessRequest { user, verb, about: About::Resource(attributes) }
    }

    /// The 403 for a decision that did not allow.
    pub fn refusal(&self, decision: &Decision) -> ApiError {
        // As in the reference, what the request chose cannot pass for HTML.
        let plain = |text: String| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let (user, verb) = (&self.user.name, self.verb);
        let reason = if decision.reason.is_empty() { String::new() } else { format!(": {}", decision.reason) };
        let ResourceAttributes { group, resource, subresource, namespace, name, .. } = match self.about {
            About::Resource(attributes) => attributes,
            About::Path(path) => {
                let why = plain(format!("User {user:?} cannot {verb} path {path:?}")) + &reason;
                return ApiError::forbidden(Subject::default(), why);
            }
        };
        let what = if subresource.is_empty() { resource.to_owned() } else { format!("{resource}/{subresource}") };
        let scope = match namespace {
            "" => "at the cluster scope".to_owned(),
            _ => format!("in the namespace {namespace:?}"),
        };
        let why = format!("User {user:?} cannot {verb} resource {what:?} in API group {group:?} {scope}");
        ApiError::forbidden(Subject { group, kind: resource, name }, plain(why) + &reason)
    }
}

pub fn is_master(user: &User) -> bool {
    user.groups.iter().any(|group| group == MASTERS)
}
