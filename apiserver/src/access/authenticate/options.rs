//! What can be chosen about authentication.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

/// Fields are named after the flags of `coracle serve`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AuthenticationConfig {
    /// Authorities of client certificates, besides the data directory's own.
    pub client_ca_file: Option<PathBuf>,
    pub enable_bootstrap_token_auth: bool,
    /// A service account token must be meant for one of these. Empty stands for the issuers.
    pub api_audiences: Vec<String>,
    /// `--authentication-config`: an AuthenticationConfiguration.
    pub config_file: Option<PathBuf>,
    /// A kubeconfig that says how to reach the server that is asked about unknown tokens.
    pub token_webhook_config_file: Option<PathBuf>,
    /// `v1` or `v1beta1`.
    pub token_webhook_version: String,
    pub token_webhook_cache_ttl: Duration,
    pub service_account: ServiceAccountConfig,
    pub oidc: OidcConfig,
}

impl Default for AuthenticationConfig {
    fn default() -> Self {
        AuthenticationConfig {
            client_ca_file: None,
            enable_bootstrap_token_auth: true,
            api_audiences: Vec::new(),
            config_file: None,
            token_webhook_config_file: None,
            token_webhook_version: "v1beta1".to_owned(),
            token_webhook_cache_ttl: Duration::from_secs(120),
            service_account: ServiceAccountConfig::default(),
            oidc: OidcConfig::default(),
        }
    }
}

/// Fields are named after the `--service-account-*` flags.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ServiceAccountConfig {
    /// New tokens name the first. All are accepted.
    pub issuers: Vec<String>,
    /// Keys or certificates whose tokens are accepted, besides the signing key.
    pub key_files: Vec<PathBuf>,
    /// By default `pki/sa.key` in the data directory.
    pub signing_key_file: Option<PathBuf>,
    /// Whether a legacy token needs its Secret and its account to exist.
    pub lookup: bool,
    /// Zero sets no limit.
    pub max_token_expiration: Duration,
    /// Whether the token that a pod gets by default lasts a year, for programs that never read it again.
    pub extend_token_expiration: bool,
    pub jwks_uri: Option<String>,
}

impl Default for ServiceAccountConfig {
    fn default() -> Self {
        ServiceAccountConfig {
            issuers: vec!["https://kubernetes.default.svc.cluster.local".to_owned()],
            key_files: Vec::new(),
            signing_key_file: None,
            lookup: true,
            max_token_expiration: Duration::ZERO,
            extend_token_expiration: true,
            jwks_uri: None,
        }
    }
}

/// Fields are named after the `--oidc-*` flags. Empty text leaves one unset.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OidcConfig {
    pub issuer_url: String,
    pub client_id: String,
    /// By default, the system's authorities vouch for the issuer.
    pub ca_file: Option<PathBuf>,
    pub username_claim: String,
    /// Unset, it is `ISSUER_URL#` for any claim but `email`. `-` asks for none.
    pub username_prefix: String,
    pub groups_claim: String,
    pub groups_prefix: String,
    pub required_claims: BTreeMap<String, String>,
    pub signing_algs: Vec<String>,
}

impl Default for OidcConfig {
    fn default() -> Self {
        OidcConfig {
            issuer_url: String::new(),
            client_id: String::new(),
            ca_file: None,
            username_claim: "sub".to_owned(),
            username_prefix: String::new(),
            groups_claim: String::new(),
            groups_prefix: String::new(),
            required_claims: BTreeMap::new(),
            signing_algs: vec!["RS256".to_owned()],
        }
    }
}
