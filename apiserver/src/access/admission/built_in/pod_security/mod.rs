//! PodSecurity: holds pods to the standard that their namespace's labels name, and warns the authors of workloads.

mod baseline;
mod checks;
mod namespaces;
mod policy;
mod restricted;

use async_trait::async_trait;
use coracle_kinds::{FieldErrors, Minor};
use coracle_registry::{ApiError, Request};
use coracle_schema::{Cursor, Path, Value};

pub(super) use self::policy::Policy;
use self::policy::{BadLabel, PREFIX, Standard};
use super::pod_spec::{containers, template_path};
use crate::access::admission::Plugin;

/// What `--admission-control-config-file` says.
#[derive(Default)]
pub(crate) struct PodSecuritySettings {
    /// For namespaces without labels.
    pub(super) defaults: Policy,
    pub(super) exempt_users: Vec<String>,
    pub(super) exempt_namespaces: Vec<String>,
    pub(super) exempt_runtime_classes: Vec<String>,
}

impl PodSecuritySettings {
    fn exempts_runtime_of(&self, pod: &Cursor<'_>) -> bool {
        self.exempt_runtime_classes.iter().any(|name| name == pod.get("spec.runtimeClassName").str())
    }
}

pub(crate) struct PodSecurity(pub(crate) PodSecuritySettings);

#[async_trait]
impl Plugin for PodSecurity {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.writes()
            && match request.target() {
                ("pods", subresource) => !["status", "binding", "eviction"].contains(&subresource),
                (collection, "") => collection == "namespaces" || template_path(collection).is_some(),
                _ => false,
            }
    }

    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        let (settings, call) = (&self.0, request.call);
        if request.target().0 == "namespaces" {
            return namespaces::review(settings, request, object).await;
        }
        let note = |key: &str, value: &dyn std::fmt::Display| {
            if call.annotations.is_some() {
                call.annotate(&format!("{PREFIX}{key}"), &value.to_string());
            }
        };
        let exempt = |by: &str| {
            note("exempt", &by);
            Ok(())
        };
        if settings.exempt_namespaces.contains(&call.namespace) {
            return exempt("namespace");
        } else if settings.exempt_users.contains(&call.user.name) {
            return exempt("user");
        }
        let namespace = request.namespace_entry().await?;
        let (policy, bad) = settings.defaults.of_namespace(|label| namespace.attributes().label(label));

        let (whole, template) = (request.read(object), template_path(request.target().0));
        let pod = template.map_or(whole.clone(), |path| whole.get(path));
        let is_pod = template.is_none();
        if !pod.exists() || (is_pod && request.old.is_some_and(|old| runs_the_same(&pod, &request.read(old)))) {
            return Ok(());
        } else if settings.exempts_runtime_of(&pod) {
            return exempt("runtimeClass");
        }
        let served = request.endpoint.registry().release().minor();
        if !bad.is_empty() {
            note("error", &format_args!("Failed to parse policy: {}", field_errors(&bad)));
        }
        if let Some(complaint) = complaint(&pod, policy.audit, served) {
            note("audit-violations", &format_args!("would violate {complaint}"));
        }
        if is_pod {
            note("enforce-policy", &policy.enforce);
            if let Some(complaint) = complaint(&pod, policy.enforce, served) {
                return Err(request.forbid(object, format_args!("violates {complaint}")));
            }
        }
        if !(is_pod && policy.warn == policy.enforce)
            && let Some(complaint) = complaint(&pod, policy.warn, served)
        {
            call.warn(format!("would violate {complaint}"));
        }
        Ok(())
    }
}

/// A pod from before the policy can still be labelled, resized and deleted. Only a new image or container is judged.
fn runs_the_same(pod: &Cursor<'_>, old: &Cursor<'_>) -> bool {
    containers(pod).map(|it| it.get("image").str()).eq(containers(old).map(|it| it.get("image").str()))
}

fn complaint(pod: &Cursor<'_>, standard: Standard, served: Minor) -> Option<String> {
    let violations = checks::violations(pod, standard, served).into_iter();
    let list = checks::joined(violations.map(|it| Some(format!("{} ({})", it.reason, it.detail))), ", ")?;
    Some(format!("PodSecurity \"{standard}\": {list}"))
}

fn field_errors(bad: &[BadLabel]) -> FieldErrors {
    let mut errors = FieldErrors::default();
    for BadLabel { key, value, rule } in bad {
        errors.invalid_value(Path::from("metadata.labels").key(key), value.as_str(), rule);
    }
    errors
}
