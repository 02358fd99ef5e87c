//! PodNodeSelector: a namespace's pods get its node selector, and may select nothing beyond its whitelist.

use std::collections::BTreeMap;

use async_trait::async_trait;
use coracle_kinds::FieldErrors;
use coracle_kinds::rules::names;
use coracle_registry::{ApiError, Request};
use coracle_schema::Value;

use super::pod_spec::namespace_annotations;
use crate::access::admission::Plugin;
use crate::base::StartError;
use crate::base::config_file::{ConfigFile, Spanned};

const ANNOTATION: &str = "scheduler.alpha.kubernetes.io/node-selector";
/// In the settings, for a namespace without the annotation. Every other key is a namespace, with its whitelist.
const CLUSTER_DEFAULT: &str = "clusterDefaultNodeSelector";

type Selector = BTreeMap<String, String>;

#[derive(Default)]
pub(crate) struct PodNodeSelector(BTreeMap<String, Selector>);

/// `KEY=VALUE,KEY=VALUE`.
fn parse(text: &str) -> Result<Selector, String> {
    let pair = |term: &str| {
        let parts: Vec<&str> = term.split('=').collect();
        let [key, value] = parts[..] else { return Err(format!("invalid selector: [{}]", parts.join(" "))) };
        let (key, value, mut errors) = (key.trim(), value.trim(), FieldErrors::default());
        errors.check_text("key", key, names::qualified_name);
        errors.check_text(format!("[{key}]"), value, names::label_value);
        if errors.is_empty() { Ok((key.to_owned(), value.to_owned())) } else { Err(errors.to_string()) }
    };
    text.split(',').filter(|_| !text.is_empty()).map(pair).collect()
}

/// Unlike most plugins, this one does not name a pod by its `generateName`.
fn refusal(request: &Request<'_>, why: impl std::fmt::Display) -> ApiError {
    ApiError::forbidden(request.endpoint.subject(request.name), why)
}

impl PodNodeSelector {
    pub(super) fn read(
        file: &ConfigFile,
        given: BTreeMap<String, Spanned<Option<String>>>,
    ) -> Result<Self, StartError> {
        let selector = |(name, text): (String, Spanned<Option<String>>)| {
            let selector = parse(text.value.as_deref().unwrap_or_default());
            Ok((
                name,
                selector.map_err(|why| file.problem_at(&text, format_args!("{why}; write KEY=VALUE,KEY=VALUE")))?,
            ))
        };
        given.into_iter().map(selector).collect::<Result<_, _>>().map(PodNodeSelector)
    }

    /// The selector of the pod's namespace, unless the pod's own contradicts it.
    async fn imposed(&self, request: &Request<'_>, pod: &Value) -> Result<Selector, ApiError> {
        let imposed = match namespace_annotations(request).await?[ANNOTATION].as_str() {
            Some(text) => {
                parse(text).map_err(|why| refusal(request, format_args!("its namespace's {ANNOTATION}: {why}")))?
            }
            None => self.0.get(CLUSTER_DEFAULT).cloned().unwrap_or_default(),
        };
        let own = &pod["spec"]["nodeSelector"];
        if imposed.iter().any(|(key, value)| own[key.as_str()].as_str().is_some_and(|own| own != value)) {
            return Err(refusal(request, "pod node label selector conflicts with its namespace node label selector"));
        }
        Ok(imposed)
    }

    fn check_whitelist(&self, request: &Request<'_>, pod: &Value) -> Result<(), ApiError> {
        let Some(allowed) = self.0.get(&request.call.namespace).filter(|allowed| !allowed.is_empty()) else {
            return Ok(());
        };
        let mut own = request.read(pod).get("spec.nodeSelector").entries();
        if own.all(|(key, value)| allowed.get(key).is_some_and(|allowed| allowed == value.str())) {
            return Ok(());
        }
        Err(refusal(request, "pod node label selector labels conflict with its namespace whitelist"))
    }
}

#[async_trait]
impl Plugin for PodNodeSelector {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.creates("pods")
    }

    async fn mutate(&self, request: &Request<'_>, pod: &mut Value) -> Result<(), ApiError> {
        for (key, value) in self.imposed(request, pod).await? {
            request.editor(pod).insert("spec.nodeSelector", &key, value);
        }
        self.check_whitelist(request, pod)
    }

    async fn validate(&self, request: &Request<'_>, pod: &Value) -> Result<(), ApiError> {
        self.imposed(request, pod).await?;
        self.check_whitelist(request, pod)
    }
}
