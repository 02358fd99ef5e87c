//! Asks another server, with a SubjectAccessReview, and remembers its answers for a while.

mod conditions;

use std::path::Path;
use std::time::{Duration, Instant};

use coracle_kinds::rules::cel::Program;
use coracle_kinds::selector::{FieldSelector, LabelSelector};
use coracle_registry::{About, AccessRequest, Decision, ResourceAttributes, Verdict};
use coracle_schema::{Value, json};
use serde::Deserialize;

use super::AuthorizationWebhookVersion as Version;
use crate::access::digest_cache::DigestCache;
use crate::net::outbound::Connection;

pub(super) const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REMEMBERED_REASON: usize = 1024;

pub(super) struct Settings {
    pub(super) connection: Connection,
    pub(super) version: Version,
    pub(super) authorized_ttl: Duration,
    pub(super) unauthorized_ttl: Duration,
    pub(super) on_failure: OnFailure,
    /// The webhook is asked only if all of them hold.
    pub(super) conditions: Vec<Program>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum OnFailure {
    /// The request fails, and no later authorizer is asked.
    Fail,
    /// Later authorizers are asked.
    NoOpinion,
}

pub(super) struct Webhook {
    settings: Settings,
    /// With the time at which each was given.
    cache: DigestCache<(Decision, Instant)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    allowed: bool,
    denied: bool,
    reason: String,
}

/// `timeout` is for all attempts of a call together.
pub(super) fn connect(kubeconfig: &Path, timeout: Duration) -> Result<Connection, String> {
    Connection::new(&[kubeconfig.to_owned()], None, timeout)
}

impl Webhook {
    pub(super) fn new(settings: Settings) -> Self {
        Webhook { settings, cache: DigestCache::new() }
    }

    pub(super) fn may_fail(&self) -> bool {
        self.settings.on_failure == OnFailure::NoOpinion
    }

    pub(super) async fn decide(&self, access_request: &AccessRequest<'_>) -> Decision {
        let Settings { version, authorized_ttl, unauthorized_ttl, .. } = self.settings;
        let spec = spec(access_request);
        match conditions::hold(&self.settings.conditions, &spec) {
            Ok(true) => {}
            Ok(false) => return Decision::default(),
            Err(error) => return Decision::failed(format_args!("a condition of a webhook failed: {error}")),
        }
        let review = review(version, spec);
        let key = review.to_string().into_bytes();
        let ttl = |decision: &Decision| if decision.allowed() { authorized_ttl } else { unauthorized_ttl };
        if let Some((decision, _)) = self.cache.get(&key).filter(|(decision, given)| given.elapsed() < ttl(decision)) {
            return decision;
        }
        let answer = self.settings.connection.review(&review).await;
        match answer.map_err(|error| error.to_string()).and_then(|answer| read(&answer)) {
            Ok(decision) => {
                if decision.reason.len() <= MAX_REMEMBERED_REASON {
                    self.cache.insert(&key, (decision.clone(), Instant::now()));
                }
                decision
            }
            Err(error) => Decision::failed(format_args!("the authorization webhook failed: {error}")),
        }
    }
}

fn read(answer: &Value) -> Result<Decision, String> {
    if !answer.is_object() {
        return Err("its answer is not a SubjectAccessReview".to_owned());
    }
    let mut status = answer["status"].clone();
    // Go reads a null as an absent field, and only an object as a struct.
    match &mut status {
        Value::Object(members) => members.retain(|_, value| !value.is_null()),
        Value::Null => return Ok(Decision::default()),
        _ => return Err("the status of its answer is not an object".to_owned()),
    }
    let Status { allowed, denied, reason } = Status::deserialize(&status).map_err(|error| error.to_string())?;
    let verdict = match (allowed, denied) {
        (true, true) => return Err("it answered both allowed and denied".to_owned()),
        (true, false) => Verdict::Allow,
        (false, true) => Verdict::Deny,
        (false, false) => Verdict::NoOpinion,
    };
    Ok(Decision { verdict, reason, error: String::new() })
}

fn review(version: Version, mut spec: Value) -> Value {
    if version == Version::V1beta1
        && let Some(groups) = spec.as_object_mut().and_then(|spec| spec.remove("groups"))
    {
        spec["group"] = groups;
    }
    let api_version = if version == Version::V1 { "authorization.k8s.io/v1" } else { "authorization.k8s.io/v1beta1" };
    let status = json!({"allowed": false});
    json!({"apiVersion": api_version, "kind": "SubjectAccessReview", "metadata": {}, "spec": spec, "status": status})
}

fn without_empty(members: &[(&str, &str)]) -> Value {
    members.iter().copied().filter(|(_, value)| !value.is_empty()).collect()
}

/// In `authorization.k8s.io/v1`.
fn spec(access_request: &AccessRequest<'_>) -> Value {
    let AccessRequest { user, verb, about } = *access_request;
    let mut spec = without_empty(&[("user", &user.name), ("uid", &user.uid)]);
    if !user.groups.is_empty() {
        spec["groups"] = json!(user.groups);
    }
    if !user.extra.is_empty() {
        spec["extra"] = json!(user.extra);
    }
    match about {
        About::Path(path) => spec["nonResourceAttributes"] = without_empty(&[("path", path), ("verb", verb)]),
        About::Resource(about) => spec["resourceAttributes"] = attributes(verb, &about),
    }
    spec
}

fn attributes(verb: &str, about: &ResourceAttributes<'_>) -> Value {
    let mut attributes = without_empty(&[
        ("namespace", about.namespace),
        ("verb", verb),
        ("group", about.group),
        ("version", about.version),
        ("resource", about.resource),
        ("subresource", about.subresource),
        ("name", about.name),
    ]);
    // Selectors go out parsed, so that the webhook cannot read them differently.
    let fields = about.field_selector.parse::<FieldSelector>().unwrap_or_default().requirements.into_iter();
    let fields = fields.map(
        |term| json!({"key": term.field, "operator": if term.equal { "In" } else { "NotIn" }, "values": [term.value]}),
    );
    let labels = about.label_selector.parse::<LabelSelector>().unwrap_or_default().expressions();
    for (field, requirements) in [("fieldSelector", fields.collect()), ("labelSelector", labels)] {
        if !Vec::is_empty(&requirements) {
            attributes[field]["requirements"] = requirements.into();
        }
    }
    attributes
}
