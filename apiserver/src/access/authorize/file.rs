//! Reads an `AuthorizationConfiguration`, which can name several webhooks and say when each is asked.

use std::path::{Path, PathBuf};
use std::time::Duration;

use coracle_kinds::rules::cel::Program;
use coracle_kinds::rules::names::dns_subdomain;
use serde::Deserialize;

use super::config::Step;
use super::webhook::{self, LONGEST_TIMEOUT, OnFailure, Settings};
use super::{AuthorizationConfig, AuthorizationWebhookVersion};
use crate::base::StartError;
use crate::base::config_file::{ConfigFile, Spanned};

const MAX_CONDITIONS: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Document {
    api_version: Spanned<String>,
    kind: Spanned<String>,
    authorizers: Spanned<Vec<Section>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    #[serde(rename = "type")]
    mode: Spanned<String>,
    name: Spanned<String>,
    webhook: Option<WebhookSection>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct WebhookSection {
    timeout: Spanned<String>,
    #[serde(rename = "authorizedTTL")]
    authorized_ttl: Option<Spanned<String>>,
    #[serde(rename = "unauthorizedTTL")]
    unauthorized_ttl: Option<Spanned<String>>,
    cache_authorized_requests: Option<bool>,
    cache_unauthorized_requests: Option<bool>,
    subject_access_review_version: Spanned<String>,
    match_condition_subject_access_review_version: Option<Spanned<String>>,
    failure_policy: Spanned<String>,
    connection_info: ConnectionInfo,
    match_conditions: Option<Vec<Condition>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ConnectionInfo {
    #[serde(rename = "type")]
    source: Spanned<String>,
    kube_config_file: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Condition {
    expression: Spanned<String>,
}

pub(super) fn read(path: &Path) -> Result<Vec<(String, Step)>, StartError> {
    let file = ConfigFile::read("authorization-config", path)?;
    let Document { api_version, kind, authorizers } = file.parse()?;
    if !matches!(api_version.value.strip_prefix("apiserver.config.k8s.io/"), Some("v1alpha1" | "v1beta1")) {
        file.require(&api_version, "apiserver.config.k8s.io/v1")?;
    }
    file.require(&kind, "AuthorizationConfiguration")?;
    if authorizers.value.is_empty() {
        return Err(file.problem_at(&authorizers, "name at least one authorizer"));
    }
    let mut steps = Vec::new();
    for (at, Section { mode, name, webhook }) in authorizers.value.iter().enumerate() {
        let earlier = &authorizers.value[..at];
        if !dns_subdomain(&name.value).is_empty() || earlier.iter().any(|other| other.name.value == name.value) {
            return Err(file.problem_at(name, "give each authorizer a lower-case DNS name of its own"));
        }
        if mode.value != "Webhook" && earlier.iter().any(|other| other.mode.value == mode.value) {
            return Err(file.problem_at(mode, "only Webhook may be given more than once"));
        }
        let step = match (mode.value.as_str(), webhook) {
            ("Webhook", Some(webhook)) => Step::Webhook(Box::new(webhook.settings(&file)?)),
            ("Webhook", None) | (_, Some(_)) => {
                return Err(file.problem_at(mode, "the type Webhook and the field webhook go together"));
            }
            ("AlwaysAllow", _) => Step::AlwaysAllow,
            ("AlwaysDeny", _) => Step::AlwaysDeny,
            ("Node", _) => Step::Node,
            ("RBAC", _) => Step::Rbac,
            _ => return Err(file.problem_at(mode, "expected Node, RBAC, Webhook, AlwaysAllow or AlwaysDeny")),
        };
        steps.push((name.value.clone(), step));
    }
    Ok(steps)
}

fn duration(file: &ConfigFile, text: &Spanned<String>) -> Result<Duration, StartError> {
    let parsed = coracle_schema::duration::parse(&text.value).ok().and_then(|parsed| parsed.try_into().ok());
    parsed.ok_or_else(|| file.problem_at(text, "expected a duration such as 3s or 5m"))
}

impl WebhookSection {
    fn settings(&self, file: &ConfigFile) -> Result<Settings, StartError> {
        let timeout = duration(file, &self.timeout)?;
        if timeout.is_zero() || timeout > LONGEST_TIMEOUT {
            return Err(file.problem_at(&self.timeout, "expected more than 0s and at most 30s"));
        }
        let version = match self.subject_access_review_version.value.as_str() {
            "v1" => AuthorizationWebhookVersion::V1,
            "v1beta1" => AuthorizationWebhookVersion::V1beta1,
            _ => return Err(file.problem_at(&self.subject_access_review_version, "expected v1 or v1beta1")),
        };
        let on_failure = match self.failure_policy.value.as_str() {
            "Deny" => OnFailure::Fail,
            "NoOpinion" => OnFailure::NoOpinion,
            _ => return Err(file.problem_at(&self.failure_policy, "expected Deny or NoOpinion")),
        };
        // Here zero means the default, and a switch of its own means "never".
        let ttl = |given: &Option<Spanned<String>>, cached: Option<bool>, default| {
            let given = given.as_ref().map(|text| duration(file, text)).transpose()?.filter(|ttl| !ttl.is_zero());
            Ok::<_, StartError>(if cached == Some(false) { Duration::ZERO } else { given.unwrap_or(default) })
        };
        let defaults = AuthorizationConfig::default();
        let (allowed, refused) = (defaults.webhook_cache_authorized_ttl, defaults.webhook_cache_unauthorized_ttl);

        let ConnectionInfo { source, kube_config_file } = &self.connection_info;
        file.require(source, "KubeConfigFile")?;
        let kubeconfig =
            kube_config_file.as_ref().ok_or_else(|| file.problem_at(source, "kubeConfigFile is missing"))?;
        let connection = webhook::connect(&file.resolve(kubeconfig), timeout);
        Ok(Settings {
            connection: connection.map_err(|problem| file.problem_at(source, problem))?,
            version,
            authorized_ttl: ttl(&self.authorized_ttl, self.cache_authorized_requests, allowed)?,
            unauthorized_ttl: ttl(&self.unauthorized_ttl, self.cache_unauthorized_requests, refused)?,
            on_failure,
            conditions: self.conditions(file)?,
        })
    }

    fn conditions(&self, file: &ConfigFile) -> Result<Vec<Program>, StartError> {
        let conditions = self.match_conditions.as_deref().unwrap_or_default();
        match (&self.match_condition_subject_access_review_version, conditions) {
            (Some(version), _) => file.require(version, "v1")?,
            (None, [first, ..]) => {
                let problem = "conditions need matchConditionSubjectAccessReviewVersion: v1";
                return Err(file.problem_at(&first.expression, problem));
            }
            (None, []) => {}
        }
        if let Some(extra) = conditions.get(MAX_CONDITIONS) {
            return Err(file.problem_at(&extra.expression, format_args!("give at most {MAX_CONDITIONS} conditions")));
        }
        let compile = |Condition { expression }: &Condition| {
            Program::compile(&expression.value).map_err(|error| file.problem_at(expression, error))
        };
        conditions.iter().map(compile).collect()
    }
}
