//! The flags that say who may do what.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use coracle::{AuthorizationConfig, AuthorizationMode, AuthorizationWebhookVersion};

use super::duration;
use super::stock::NO_ABAC;

#[derive(Args)]
#[command(next_help_heading = "Authorization")]
pub(super) struct AuthorizationFlags {
    /// The authorizers to ask, in order, out of Node, RBAC, Webhook, AlwaysAllow and AlwaysDeny.
    #[arg(long, value_name = "MODES", default_value = "Node,RBAC", value_delimiter = ',', value_parser = mode)]
    authorization_mode: Vec<AuthorizationMode>,
    /// A kubeconfig that says how to reach the webhook.
    #[arg(long, value_name = "FILE")]
    authorization_webhook_config_file: Option<PathBuf>,
    /// The version of the SubjectAccessReviews that the webhook is sent: v1 or v1beta1.
    #[arg(long, value_name = "VERSION", default_value = "v1beta1", value_parser = version)]
    authorization_webhook_version: AuthorizationWebhookVersion,
    /// How long the webhook's "allowed" is remembered.
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    authorization_webhook_cache_authorized_ttl: Duration,
    /// How long its other answers are remembered.
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    authorization_webhook_cache_unauthorized_ttl: Duration,
    /// An AuthorizationConfiguration, in place of the flags above. It is read at the start only.
    #[arg(long, value_name = "FILE", conflicts_with_all = REPLACED_BY_FILE)]
    authorization_config: Option<PathBuf>,
}

const REPLACED_BY_FILE: [&str; 5] = [
    "authorization_mode",
    "authorization_webhook_config_file",
    "authorization_webhook_version",
    "authorization_webhook_cache_authorized_ttl",
    "authorization_webhook_cache_unauthorized_ttl",
];

impl AuthorizationFlags {
    pub(super) fn into_config(self) -> AuthorizationConfig {
        let mut config = AuthorizationConfig::default();
        config.modes = self.authorization_mode;
        config.webhook_config_file = self.authorization_webhook_config_file;
        config.webhook_version = self.authorization_webhook_version;
        config.webhook_cache_authorized_ttl = self.authorization_webhook_cache_authorized_ttl;
        config.webhook_cache_unauthorized_ttl = self.authorization_webhook_cache_unauthorized_ttl;
        config.config_file = self.authorization_config;
        config
    }
}

fn mode(text: &str) -> Result<AuthorizationMode, String> {
    match text {
        "AlwaysAllow" => Ok(AuthorizationMode::AlwaysAllow),
        "AlwaysDeny" => Ok(AuthorizationMode::AlwaysDeny),
        "Node" => Ok(AuthorizationMode::Node),
        "RBAC" => Ok(AuthorizationMode::Rbac),
        "Webhook" => Ok(AuthorizationMode::Webhook),
        "ABAC" => Err(format!("ABAC is not supported; {NO_ABAC}")),
        _ => Err("give Node, RBAC, Webhook, AlwaysAllow or AlwaysDeny".to_owned()),
    }
}

fn version(text: &str) -> Result<AuthorizationWebhookVersion, &'static str> {
    match text {
        "v1" => Ok(AuthorizationWebhookVersion::V1),
        "v1beta1" => Ok(AuthorizationWebhookVersion::V1beta1),
        _ => Err("give v1 or v1beta1"),
    }
}
