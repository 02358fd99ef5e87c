//! Service account tokens: the keys, and the way of a token to its user.
//!
//! Only the signature check is cached. The account, and what the token is bound to, are looked up for every request.

mod bound;
mod discovery;
mod legacy;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use coracle_kinds::User;
use coracle_registry::account::{self, user_name};
use coracle_registry::{ApiError, Call, Exemption, Registry};
use openssl::pkey::{PKey, Private};
use serde::Deserialize;

pub(crate) use self::bound::{Binding, Reference};
use self::discovery::Discovery;
use super::jose::{PublicKey, SigningKey, Token};
use super::{Failure, ServiceAccountConfig, refused, shared};
use crate::access::AuthenticationSettings;
use crate::access::digest_cache::DigestCache;
use crate::base::StartError;
use crate::base::config_file::ConfigFile;
use crate::base::data_dir::{self, Durability};
use crate::base::pki::pem;

pub(crate) struct ServiceAccounts {
    config: ServiceAccountConfig,
    /// The server's own.
    pub(crate) audiences: Vec<String>,
    /// `None` unless the issuer is an https URL.
    pub(crate) discovery: Option<Discovery>,
    signing_key: SigningKey,
    keys: Vec<PublicKey>,
    verified: DigestCache<Arc<Claims>>,
    /// For noting the use of a legacy token.
    exemption: Exemption,
}

enum Claims {
    Bound(Box<bound::Claims>),
    Legacy(legacy::Claims),
}

impl ServiceAccounts {
    /// `claims` are JSON.
    pub(crate) fn sign(&self, claims: &[u8]) -> Result<String, ApiError> {
        self.signing_key.sign(claims).map_err(|why| ApiError::internal(format_args!("failed to generate token: {why}")))
    }

    pub(super) fn load(
        server: &AuthenticationSettings<'_>,
        pki: &Path,
        advertised: SocketAddr,
        exemption: Exemption,
    ) -> Result<Self, StartError> {
        let config = server.authentication.service_account.clone();
        check(&config)?;
        let own_key = pki.join("sa.key");
        let path = config.signing_key_file.as_ref().unwrap_or(&own_key);
        let file = ConfigFile::read("service-account-signing-key-file", path)?;
        let private = pem::private_key(&file)?;
        if config.signing_key_file.is_none() {
            keep_public_half(&private, &pki.join("sa.pub"))?;
        }
        let (signing_key, public) = SigningKey::new(private).map_err(|why| file.problem(why))?;
        let mut keys = vec![public];
        for path in &config.key_files {
            let file = ConfigFile::read("service-account-key-file", path)?;
            for key in public_keys(file.text()).map_err(|why| file.problem(why))? {
                if keys.iter().all(|known| known.id != key.id) {
                    keys.push(key);
                }
            }
        }
        let given = &server.authentication.api_audiences;
        Ok(ServiceAccounts {
            audiences: if given.is_empty() { config.issuers.clone() } else { given.clone() },
            discovery: Discovery::new(server, advertised, &keys)?,
            config,
            signing_key,
            keys,
            verified: DigestCache::new(),
            exemption,
        })
    }

    /// The token's user, and those of the `wanted` audiences that it is meant for.
    pub(super) async fn review(
        &self,
        registry: &Arc<Registry>,
        call: &Call,
        token: &[u8],
        wanted: &[String],
    ) -> Result<(User, Vec<String>), Failure> {
        let claims = self.verified.get(token).map_or_else(|| self.verify(token), Ok)?;
        let meant_for = match &*claims {
            Claims::Bound(claims) if !claims.aud.is_empty() => &claims.aud,
            _ => &self.audiences,
        };
        let audiences = shared(meant_for, wanted);
        if audiences.is_empty() {
            let [meant_for, wanted] = [meant_for.as_slice(), wanted]
                .map(|list| list.iter().map(|audience| format!("{audience:?}")).collect::<Vec<_>>().join(" "));
            return Err(refused(format_args!(
                "token audiences [{meant_for}] is invalid for the target audiences [{wanted}]"
            )));
        }
        // Unboxed, the rare paths would add their size to the future of every request.
        let user = match &*claims {
            Claims::Bound(claims) => claims.user(registry, call).await?,
            Claims::Legacy(claims) => {
                Box::pin(claims.user(registry, call, token, self.config.lookup, self.exemption)).await?
            }
        };
        Ok((user, audiences))
    }

    fn verify(&self, text: &[u8]) -> Result<Arc<Claims>, Failure> {
        let mut token = Token::parse(text).ok_or(Failure::Unknown)?;
        let is_legacy = token.issuer() == legacy::ISSUER;
        if !is_legacy && !self.config.issuers.iter().any(|issuer| issuer == token.issuer()) {
            return Err(Failure::Unknown);
        }
        if !token.candidates(&self.keys).any(|key| key.verifies(&token)) {
            return Err(refused("invalid signature"));
        }
        if token.claims["aud"].is_string() {
            token.claims["aud"] = vec![token.claims["aud"].take()].into();
        }
        let claims = if is_legacy {
            legacy::Claims::deserialize(&token.claims).map(Claims::Legacy)
        } else {
            Box::<bound::Claims>::deserialize(&token.claims).map(Claims::Bound)
        };
        let claims = Arc::new(claims.map_err(|_| refused("service account token claims could not be validated"))?);
        self.verified.insert(text, claims.clone());
        Ok(claims)
    }
}

fn check(config: &ServiceAccountConfig) -> Result<(), StartError> {
    let bad = |flag, problem: &str| Err(StartError::Flag { flag, problem: problem.to_owned() });
    let (issuers, limit) = (&config.issuers, config.max_token_expiration);
    if issuers.is_empty() || issuers.iter().any(|issuer| issuer.is_empty() || issuer == legacy::ISSUER) {
        return bad("service-account-issuer", "give a name of the cluster's own, such as an https URL");
    }
    if !limit.is_zero() && !(Duration::from_secs(3600)..=Duration::from_secs(1 << 32)).contains(&limit) {
        return bad("service-account-max-token-expiration", "it must be between 1 hour and 2^32 seconds");
    }
    Ok(())
}

/// For whoever verifies tokens elsewhere.
fn keep_public_half(key: &PKey<Private>, path: &Path) -> Result<(), StartError> {
    let pem = key.public_key_to_pem()?;
    let is_kept = data_dir::read(path)?.is_some_and(|kept| kept.windows(pem.len()).any(|part| part == pem));
    if is_kept { Ok(()) } else { data_dir::write(path, &pem, Durability::Disposable) }
}

fn public_keys(text: &str) -> Result<Vec<PublicKey>, String> {
    let mut keys = Vec::new();
    for block in coracle_kinds::pem::blocks(text) {
        if let Some(key) = pem::public_key(&block)? {
            keys.push(PublicKey::of(&key).map_err(|why| format!("line {}: {why}", block.line))?);
        }
    }
    if keys.is_empty() { Err("it holds no PEM key or certificate".to_owned()) } else { Ok(keys) }
}

fn account_user(namespace: &str, account: &str, uid: &str) -> User {
    let mut user = account::user(namespace, account);
    uid.clone_into(&mut user.uid);
    user
}
