//! Which authorizers are asked, and in what order.

use std::path::PathBuf;
use std::time::Duration;

use super::webhook::{self, Settings};
use crate::base::StartError;

/// Fields are named after the `--authorization-` flags, and [`Default`] gives their defaults.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AuthorizationConfig {
    /// Asked in order, until one has an opinion. `system:masters` is allowed before any is asked.
    pub modes: Vec<AuthorizationMode>,
    /// A kubeconfig that says how to reach the webhook.
    pub webhook_config_file: Option<PathBuf>,
    pub webhook_version: AuthorizationWebhookVersion,
    /// How long the webhook's "allowed" is remembered. Zero remembers nothing.
    pub webhook_cache_authorized_ttl: Duration,
    /// How long its other answers are remembered.
    pub webhook_cache_unauthorized_ttl: Duration,
    /// An `AuthorizationConfiguration`. It takes the place of all the other fields.
    pub config_file: Option<PathBuf>,
}

/// One way to decide whether a request is allowed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum AuthorizationMode {
    /// Allows every authenticated request. Anonymous ones are refused.
    AlwaysAllow,
    /// Allows nothing, and leaves the decision to later modes.
    AlwaysDeny,
    /// Allows a kubelet what its node and its pods need.
    Node,
    /// Allows what roles and their bindings grant.
    Rbac,
    /// Asks another server.
    Webhook,
}

/// The version of the SubjectAccessReviews that a webhook is sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum AuthorizationWebhookVersion {
    V1,
    V1beta1,
}

pub(super) enum Step {
    AlwaysAllow,
    AlwaysDeny,
    Node,
    Rbac,
    Webhook(Box<Settings>),
}

impl Default for AuthorizationConfig {
    fn default() -> Self {
        AuthorizationConfig {
            modes: vec![AuthorizationMode::Node, AuthorizationMode::Rbac],
            webhook_config_file: None,
            webhook_version: AuthorizationWebhookVersion::V1beta1,
            webhook_cache_authorized_ttl: Duration::from_secs(5 * 60),
            webhook_cache_unauthorized_ttl: Duration::from_secs(30),
            config_file: None,
        }
    }
}

impl AuthorizationConfig {
    /// Whether an anonymous user could do anything at all.
    pub(crate) fn allows_everyone(&self) -> bool {
        self.steps().is_ok_and(|steps| steps.iter().any(|(_, step)| matches!(step, Step::AlwaysAllow)))
    }

    /// Each with the name that precedes its reason in a refusal.
    pub(super) fn steps(&self) -> Result<Vec<(String, Step)>, StartError> {
        if let Some(path) = &self.config_file {
            return super::file::read(path);
        }
        let refuse = |problem: &str| StartError::Flag { flag: "authorization-mode", problem: problem.to_owned() };
        let modes = &self.modes;
        if modes.is_empty() {
            return Err(refuse("give at least one mode"));
        }
        if (1..modes.len()).any(|at| modes[..at].contains(&modes[at])) {
            return Err(refuse("give each mode only once"));
        }
        if self.webhook_config_file.is_some() && !modes.contains(&AuthorizationMode::Webhook) {
            return Err(refuse("add Webhook, or leave out --authorization-webhook-config-file"));
        }
        let step = |mode: &AuthorizationMode| {
            let (name, step) = match mode {
                AuthorizationMode::AlwaysAllow => ("alwaysallow", Step::AlwaysAllow),
                AuthorizationMode::AlwaysDeny => ("alwaysdeny", Step::AlwaysDeny),
                AuthorizationMode::Node => ("node", Step::Node),
                AuthorizationMode::Rbac => ("rbac", Step::Rbac),
                AuthorizationMode::Webhook => {
                    let path = self.webhook_config_file.as_ref();
                    let path = path.ok_or_else(|| refuse("Webhook needs --authorization-webhook-config-file"))?;
                    let connection = webhook::connect(path, webhook::LONGEST_TIMEOUT).map_err(|problem| {
                        StartError::File { flag: "authorization-webhook-config-file", path: path.clone(), problem }
                    })?;
                    let settings = Settings {
                        connection,
                        version: self.webhook_version,
                        authorized_ttl: self.webhook_cache_authorized_ttl,
                        unauthorized_ttl: self.webhook_cache_unauthorized_ttl,
                        on_failure: webhook::OnFailure::Fail,
                        conditions: Vec::new(),
                    };
                    ("default", Step::Webhook(Box::new(settings)))
                }
            };
            Ok((name.to_owned(), step))
        };
        modes.iter().map(step).collect()
    }
}
