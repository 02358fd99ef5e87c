//! Turns a request's credentials into a user.

mod bearer;
mod bootstrap_token;
mod client_certificate;
pub(crate) mod front_proxy;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod jose;
mod oidc;
mod options;

mod client_authorities;
mod request_header;
mod service_account;
mod structured;
mod token_file;
mod webhook;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use actix_web::http::header::HeaderMap;
use coracle_kinds::User;
use coracle_registry::{ApiError, Call, Exemption, Reason, Registry};
use coracle_runtime::Runtime;
use openssl::x509::X509;

pub(crate) use self::client_authorities::Bundles;
use self::client_authorities::ClientAuthorities;
pub(crate) use self::client_certificate::ClientCertificate;
use self::jose::Token;
pub use self::options::{AuthenticationConfig, OidcConfig, ServiceAccountConfig};
use self::service_account::ServiceAccounts;
pub(crate) use self::service_account::{Binding, Reference};
use self::structured::{Anonymous, Structured};
use self::token_file::TokenFile;
use self::webhook::Webhook;
use super::{ANONYMOUS, AUTHENTICATED, UNAUTHENTICATED};
use crate::access::FrontProxyConfig;
use crate::base::StartError;

/// The key in a user's `extra` that tells one credential from another.
const CREDENTIAL_ID: &str = "authentication.kubernetes.io/credential-id";

/// The parts of the server's configuration that authentication reads, under their names there.
pub(crate) struct AuthenticationSettings<'a> {
    pub(crate) authentication: &'a AuthenticationConfig,
    pub(crate) front_proxy: &'a FrontProxyConfig,
    pub(crate) anonymous_auth: bool,
    /// Whether backends are told to trust the data directory's authority.
    pub(crate) shares_authority: bool,
    pub(crate) token_auth_file: Option<&'a Path>,
    pub(crate) external_hostname: Option<&'a str>,
}

pub(crate) struct Authenticator {
    pub(crate) client_authorities: ClientAuthorities,
    pub(crate) service_accounts: ServiceAccounts,
    pub(crate) front_proxy: FrontProxyConfig,
    tokens: TokenFile,
    bootstrap_tokens: bool,
    issuers: Vec<Arc<oidc::Issuer>>,
    webhook: Option<Webhook>,
    anonymous: Anonymous,
}

/// Why a credential names no user.
pub(crate) enum Failure {
    /// Nobody here issued it.
    Unknown,
    /// The text never quotes the credential.
    Refused(String),
    /// It cannot be judged for the moment. A 401 would make the client throw a good credential away.
    Unavailable(ApiError),
}

fn refused(why: impl ToString) -> Failure {
    Failure::Refused(why.to_string())
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Failure::Unavailable(error)
    }
}

impl Authenticator {
    /// `own_authority` is that of the directory `pki`.
    pub(crate) fn load(
        config: &AuthenticationSettings<'_>,
        pki: &Path,
        own_authority: &X509,
        advertised: SocketAddr,
        exemption: Exemption,
    ) -> Result<Self, StartError> {
        let Structured { anonymous, issuers } = Structured::load(config)?;
        Ok(Authenticator {
            client_authorities: ClientAuthorities::load(config, own_authority)?,
            service_accounts: ServiceAccounts::load(config, pki, advertised, exemption)?,
            front_proxy: config.front_proxy.clone(),
            tokens: config.token_auth_file.map(TokenFile::load).transpose()?.unwrap_or_default(),
            bootstrap_tokens: config.authentication.enable_bootstrap_token_auth,
            issuers,
            webhook: Webhook::load(config.authentication)?,
            anonymous,
        })
    }

    pub(crate) fn start(&self, runtime: &Runtime) {
        self.client_authorities.report_to(&runtime.health);
        self.webhook.iter().for_each(|webhook| webhook.report_to(&runtime.health));
        self.issuers.iter().enumerate().for_each(|(index, issuer)| issuer.start(runtime, index));
    }

    /// The first credential that is good wins. A request whose credentials are all bad is never anonymous.
    pub(crate) async fn authenticate(
        &self,
        registry: &Arc<Registry>,
        call: &Call,
        certificate: Option<&ClientCertificate>,
        headers: &HeaderMap,
        path: &str,
    ) -> Result<User, ApiError> {
        self.client_authorities.refresh();
        let mut failure = None;
        if let Some(certificate) = certificate {
            let verification = certificate.verification(&self.client_authorities, &self.front_proxy.allowed_names);
            let named = verification.front_proxy.then(|| request_header::user(&self.front_proxy, headers)).flatten();
            match named.map_or_else(|| verification.user.clone(), Ok) {
                Ok(user) => return Ok(with_implied_group(user)),
                Err(why) => failure = Some(format!("the client certificate is refused: {why}")),
            }
        }
        match bearer::token(headers) {
            Ok(None) => {}
            Ok(Some(token)) => match self.review(registry, call, &token, &[]).await {
                Ok((user, _)) => return Ok(user),
                Err(Failure::Unknown) => failure = Some("unknown bearer token".to_owned()),
                Err(Failure::Refused(why)) => failure = Some(why),
                Err(Failure::Unavailable(error)) => return Err(error),
            },
            Err(why) => failure = Some(why.to_owned()),
        }
        if failure.is_none() && self.anonymous.allows(path) {
            return Ok(User::new(ANONYMOUS, [UNAUTHENTICATED]));
        }
        tracing::debug!(why = failure.as_deref().unwrap_or("no credentials"), "a request was not authenticated");
        Err(ApiError::new(Reason::Unauthorized, "Unauthorized"))
    }

    /// A token's user, and those of the `audiences` that it is good for. An empty list asks for the server's own.
    pub(crate) async fn review(
        &self,
        registry: &Arc<Registry>,
        call: &Call,
        token: &[u8],
        audiences: &[String],
    ) -> Result<(User, Vec<String>), Failure> {
        let own = &self.service_accounts.audiences;
        let wanted = if audiences.is_empty() { own } else { audiences };
        let outcome = match (self.review_here(registry, call, token, wanted).await, &self.webhook) {
            (Err(failure @ (Failure::Unknown | Failure::Refused(_))), Some(webhook)) => {
                let outcome = Box::pin(webhook.review(token, own, wanted)).await;
                outcome.map_err(|later| if matches!(failure, Failure::Unknown) { later } else { failure })
            }
            (outcome, _) => outcome,
        };
        outcome.map(|(user, audiences)| (with_implied_group(user), audiences))
    }

    async fn review_here(
        &self,
        registry: &Arc<Registry>,
        call: &Call,
        token: &[u8],
        wanted: &[String],
    ) -> Result<(User, Vec<String>), Failure> {
        let user = match self.tokens.user(token) {
            Some(user) => user.clone(),
            None => match self.service_accounts.review(registry, call, token, wanted).await {
                Err(Failure::Unknown) => Box::pin(self.foreign_user(registry, token)).await?,
                outcome => return outcome,
            },
        };
        // These tokens are meant for this server alone.
        let audiences = shared(&self.service_accounts.audiences, wanted);
        if audiences.is_empty() { Err(Failure::Unknown) } else { Ok((user, audiences)) }
    }

    /// The user of a token that this server did not sign.
    async fn foreign_user(&self, registry: &Arc<Registry>, token: &[u8]) -> Result<User, Failure> {
        if let Some(parsed) = Token::parse(token) {
            let issuer = self.issuers.iter().find(|issuer| issuer.url == parsed.issuer()).ok_or(Failure::Unknown)?;
            issuer.user(&parsed).await.map_err(|why| refused(format_args!("oidc: {why}")))
        } else if self.bootstrap_tokens {
            bootstrap_token::user(registry, token).await?.ok_or(Failure::Unknown)
        } else {
            Err(Failure::Unknown)
        }
    }
}

fn shared(audiences: &[String], wanted: &[String]) -> Vec<String> {
    audiences.iter().filter(|audience| wanted.contains(audience)).cloned().collect()
}

pub(crate) fn with_implied_group(mut user: User) -> User {
    if !user.groups.iter().any(|group| group == AUTHENTICATED || group == UNAUTHENTICATED) {
        user.groups.push(if user.name == ANONYMOUS { UNAUTHENTICATED } else { AUTHENTICATED }.to_owned());
    }
    user
}
