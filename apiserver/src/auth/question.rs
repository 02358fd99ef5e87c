//! What an authorizer is asked, and what it answers.

use std::fmt::Display;

use coracle_kinds::User;

use crate::status::{ApiError, Subject};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Question<'a> {
    pub(crate) user: &'a User,
    pub(crate) verb: &'a str,
    pub(crate) about: About<'a>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum About<'a> {
    Resource(ResourceAttributes<'a>),
    Path(&'a str),
}

/// Absent parts are empty.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ResourceAttributes<'a> {
    pub(crate) group: &'a str,
    pub(crate) version: &'a str,
    /// The plural.
    pub(crate) resource: &'a str,
    pub(crate) subresource: &'a str,
    pub(crate) namespace: &'a str,
    pub(crate) name: &'a str,
    /// As in a URL. A selector that does not parse narrows nothing.
    pub(crate) field_selector: &'a str,
    pub(crate) label_selector: &'a str,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Verdict {
    Allow,
    /// Later authorizers are not asked.
    Deny,
    /// If no authorizer has an opinion, the request is refused.
    #[default]
    NoOpinion,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Decision {
    pub(crate) verdict: Verdict,
    pub(crate) reason: String,
    /// What went wrong while deciding, or empty.
    pub(crate) error: String,
}

impl Decision {
    pub(super) fn allow(reason: impl Into<String>) -> Self {
        Decision { verdict: Verdict::Allow, ..Decision::no_opinion(reason) }
    }

    pub(super) fn no_opinion(reason: impl Into<String>) -> Self {
        Decision { reason: reason.into(), ..Decision::default() }
    }

    pub(super) fn failed(error: impl Display) -> Self {
        Decision { error: error.to_string(), ..Decision::default() }
    }

    pub(crate) fn allowed(&self) -> bool {
        self.verdict == Verdict::Allow
    }
}

impl<'a> Question<'a> {
    pub(crate) fn resource(user: &'a User, verb: &'a str, attributes: ResourceAttributes<'a>) -> Self {
        Question { user, verb, about: About::Resource(attributes) }
    }

    /// The 403 for a decision that did not allow.
    pub(crate) fn refusal(&self, decision: &Decision) -> ApiError {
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
