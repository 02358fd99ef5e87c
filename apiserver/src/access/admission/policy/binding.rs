//! A binding, and the params that it gives its policy.

use std::sync::Arc;

use coracle_registry::{ApiError, Endpoint, Registry, Request, Selectors, meta};
use coracle_schema::Value;
use coracle_storage::At;

use crate::access::admission::matching::{Matcher, namespace_of, selector};
use crate::base::values::{items, text};

pub(super) struct Binding {
    pub(super) name: String,
    pub(super) policy: String,
    /// `Deny`, `Warn` or `Audit`. That of a mutating policy has none.
    pub(super) actions: Vec<String>,
    matcher: Matcher,
    /// Null if there is none.
    param_ref: Value,
}

pub(super) struct ParamKind {
    pub(super) api_version: String,
    pub(super) kind: String,
}

impl ParamKind {
    pub(super) fn of_policy(policy: &Value) -> Option<Self> {
        let source = &policy["spec"]["paramKind"];
        let [api_version, kind] = ["apiVersion", "kind"].map(|field| text(&source[field]).to_owned());
        source.is_object().then_some(ParamKind { api_version, kind })
    }

    pub(super) fn group_version(&self) -> (&str, &str) {
        self.api_version.split_once('/').unwrap_or(("", &self.api_version))
    }

    pub(super) fn resolve(&self, registry: &Arc<Registry>) -> Result<Endpoint, String> {
        registry.endpoint_in(&self.api_version, Some(&self.kind)).ok_or_else(|| {
            let (group, version) = self.group_version();
            format!("failed to find resource referenced by paramKind: '{group}/{version}, Kind={}'", self.kind)
        })
    }
}

impl Binding {
    pub(super) fn read(binding: &Value) -> Self {
        let spec = &binding["spec"];
        Binding {
            name: meta(binding, "name").to_owned(),
            policy: text(&spec["policyName"]).to_owned(),
            actions: items(&spec["validationActions"]).map(|action| text(action).to_owned()).collect(),
            matcher: Matcher::of_resources(&spec["matchResources"]),
            param_ref: spec["paramRef"].clone(),
        }
    }

    /// The policy is evaluated once for each of these: never if the binding does not match, and with a null if it
    /// takes no params. They are read from the store, so a change to them applies from the next request.
    pub(super) async fn params(
        &self,
        source: Option<&Endpoint>,
        request: &Request<'_>,
        object: &Value,
    ) -> Result<Vec<Value>, String> {
        if self.matcher.select(request, object).await.map_err(|error| error.message)?.is_none() {
            return Ok(Vec::new());
        }
        let Some(source) = source.filter(|_| !self.param_ref.is_null()) else { return Ok(vec![Value::Null]) };
        let namespace = match (source.resource().namespaced, text(&self.param_ref["namespace"]), namespace_of(request))
        {
            (false, "", _) => Ok(""),
            (false, ..) => Err("paramRef.namespace must not be provided for a cluster-scoped `paramKind`"),
            (true, "", "") => {
                Err("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources")
            }
            (true, "", namespace) | (true, namespace, _) => Ok(namespace),
        }?;
        let found = self.find(source, namespace).await.map_err(|error| error.message)?;
        if found.is_empty() && self.param_ref["parameterNotFoundAction"] == "Deny" {
            return Err("no params found for policy binding with `Deny` parameterNotFoundAction".to_owned());
        }
        Ok(found)
    }

    async fn find(&self, source: &Endpoint, namespace: &str) -> Result<Vec<Value>, ApiError> {
        if let Some(name) = self.param_ref["name"].as_str() {
            return Ok(Vec::from_iter(source.find(namespace, name).await?));
        }
        let labels = selector(&self.param_ref["selector"]).map_err(ApiError::bad_request)?;
        let mut found =
            source.list(namespace, &Selectors { labels, ..Selectors::default() }, At::Present, None).await?.items;
        source.convert_all(&mut found).await?;
        found.iter().map(|object| source.value(object)).collect()
    }
}
