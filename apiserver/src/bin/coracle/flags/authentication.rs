//! The flags that say which credentials count.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args};
use coracle::AuthenticationConfig;

use super::{boolean, duration};

#[derive(Args)]
#[command(next_help_heading = "Authentication")]
pub(super) struct AuthenticationFlags {
    /// Authorities of client certificates, besides pki/ca.crt. Read again when it changes.
    #[arg(long, value_name = "FILE")]
    client_ca_file: Option<PathBuf>,
    /// Accept the bootstrap tokens in kube-system, with which nodes join.
    #[arg(long, value_name = "BOOL", default_value = "true", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    enable_bootstrap_token_auth: bool,
    /// An AuthenticationConfiguration: issuers of tokens, and the paths that are open to anonymous requests.
    #[arg(long, value_name = "FILE")]
    authentication_config: Option<PathBuf>,
    /// A kubeconfig that says how to reach the server that is asked about unknown tokens.
    #[arg(long, value_name = "FILE")]
    authentication_token_webhook_config_file: Option<PathBuf>,
    /// The version of the TokenReviews that it is sent: v1 or v1beta1.
    #[arg(long, value_name = "VERSION", default_value = "v1beta1")]
    authentication_token_webhook_version: String,
    /// How long its answers are remembered.
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    authentication_token_webhook_cache_ttl: Duration,
    /// A service account token must be meant for one of these [default: the issuers]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    api_audiences: Vec<String>,

    /// The issuer of service account tokens. If it is repeated, new tokens name the first and all are accepted.
    #[arg(long, value_name = "URL", default_value = "https://kubernetes.default.svc.cluster.local")]
    service_account_issuer: Vec<String>,
    /// The RSA or ECDSA key that signs service account tokens [default: pki/sa.key]
    #[arg(long, value_name = "FILE")]
    service_account_signing_key_file: Option<PathBuf>,
    /// More keys or certificates whose tokens are accepted. It may be repeated.
    #[arg(long, value_name = "FILE")]
    service_account_key_file: Vec<PathBuf>,
    /// Refuse a legacy token once its Secret or its account is gone.
    #[arg(long, value_name = "BOOL", default_value = "true", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    service_account_lookup: bool,
    /// The longest life that a token is given. 0 sets no limit.
    #[arg(long, value_name = "DURATION", default_value = "0", value_parser = duration)]
    service_account_max_token_expiration: Duration,
    /// Let the token that a pod gets by default last a year, for programs that never read it again.
    #[arg(long, value_name = "BOOL", default_value = "true", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    service_account_extend_token_expiration: bool,
    /// Where the discovery document says that the keys are [default: /openid/v1/jwks on this server]
    #[arg(long, value_name = "URL")]
    service_account_jwks_uri: Option<String>,

    /// The https URL of an OpenID Connect issuer whose ID tokens are accepted.
    #[arg(long, value_name = "URL")]
    oidc_issuer_url: Option<String>,
    /// The audience that its tokens must have.
    #[arg(long, value_name = "ID")]
    oidc_client_id: Option<String>,
    /// The authorities of the issuer's certificate [default: the system's]
    #[arg(long, value_name = "FILE")]
    oidc_ca_file: Option<PathBuf>,
    /// The claim with the user's name.
    #[arg(long, value_name = "CLAIM", default_value = "sub")]
    oidc_username_claim: String,
    /// Put before each user's name; - for nothing [default: ISSUER_URL#, and nothing for the claim email]
    #[arg(long, value_name = "PREFIX", allow_hyphen_values = true)]
    oidc_username_prefix: Option<String>,
    /// The claim with the user's groups.
    #[arg(long, value_name = "CLAIM")]
    oidc_groups_claim: Option<String>,
    /// Put before each group.
    #[arg(long, value_name = "PREFIX")]
    oidc_groups_prefix: Option<String>,
    /// A claim that tokens must have. It may be repeated.
    #[arg(long, value_name = "CLAIM=VALUE", value_parser = required_claim)]
    oidc_required_claim: Vec<(String, String)>,
    /// The algorithms that tokens may be signed with: RS, PS or ES, with 256, 384 or 512.
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "RS256")]
    oidc_signing_algs: Vec<String>,
}

fn required_claim(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(claim, _)| !claim.trim().is_empty());
    pair.map(|(claim, value)| (claim.trim().to_owned(), value.trim().to_owned())).ok_or("give CLAIM=VALUE")
}

impl AuthenticationFlags {
    pub(super) fn apply(self, config: &mut AuthenticationConfig) {
        config.client_ca_file = self.client_ca_file;
        config.enable_bootstrap_token_auth = self.enable_bootstrap_token_auth;
        config.config_file = self.authentication_config;
        config.token_webhook_config_file = self.authentication_token_webhook_config_file;
        config.token_webhook_version = self.authentication_token_webhook_version;
        config.token_webhook_cache_ttl = self.authentication_token_webhook_cache_ttl;
        config.api_audiences = super::list(self.api_audiences);

        let accounts = &mut config.service_account;
        accounts.issuers = self.service_account_issuer;
        accounts.signing_key_file = self.service_account_signing_key_file;
        accounts.key_files = self.service_account_key_file;
        accounts.lookup = self.service_account_lookup;
        accounts.max_token_expiration = self.service_account_max_token_expiration;
        accounts.extend_token_expiration = self.service_account_extend_token_expiration;
        accounts.jwks_uri = self.service_account_jwks_uri.filter(|uri| !uri.is_empty());

        let oidc = &mut config.oidc;
        oidc.issuer_url = self.oidc_issuer_url.unwrap_or_default();
        oidc.client_id = self.oidc_client_id.unwrap_or_default();
        oidc.ca_file = self.oidc_ca_file;
        oidc.username_claim = self.oidc_username_claim;
        oidc.username_prefix = self.oidc_username_prefix.unwrap_or_default();
        oidc.groups_claim = self.oidc_groups_claim.unwrap_or_default();
        oidc.groups_prefix = self.oidc_groups_prefix.unwrap_or_default();
        oidc.required_claims = self.oidc_required_claim.into_iter().collect();
        oidc.signing_algs = self.oidc_signing_algs;
    }
}
