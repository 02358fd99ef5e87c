//! ID tokens of an OpenID Connect issuer.

mod distributed;
mod key_source;
mod mapping;

use std::sync::Arc;

use coracle_kinds::User;
use coracle_runtime::Runtime;
use coracle_runtime::health::Severity;
use jiff::Timestamp;

pub(super) use self::distributed::Distributed;
pub(super) use self::key_source::KeySource;
pub(super) use self::mapping::{ClaimRule, Mapping, Rule, Source};
use super::OidcConfig;
use super::jose::{self, LEEWAY, SCHEMES, Scheme, Token};
use crate::base::StartError;
use crate::base::config_file::ConfigFile;
use crate::base::pki::pem;
use crate::base::pki::verify::Authorities;

pub(super) struct Issuer {
    pub(super) url: String,
    /// A token must be meant for one of them.
    pub(super) audiences: Vec<String>,
    pub(super) schemes: Vec<&'static Scheme>,
    pub(super) keys: KeySource,
    pub(super) distributed: Distributed,
    pub(super) mapping: Mapping,
}

/// OpenID's rule for the name of an issuer.
pub(super) fn check_url(url: &str) -> Result<(), &'static str> {
    let uri = url.parse::<hyper::Uri>().ok().filter(|uri| uri.scheme_str() == Some("https"));
    let is_plain = |uri: hyper::Uri| uri.authority().is_some_and(|authority| !authority.as_str().contains('@'));
    if uri.is_some_and(is_plain) && !url.contains(['?', '#']) {
        Ok(())
    } else {
        Err("give an https URL without a user, a query or a fragment")
    }
}

impl Issuer {
    pub(super) fn from_flags(config: &OidcConfig) -> Result<Self, StartError> {
        let bad = |flag, problem: &str| StartError::Flag { flag, problem: problem.to_owned() };
        let (url, claim) = (&config.issuer_url, &config.username_claim);
        for (flag, text) in
            [("oidc-issuer-url", url), ("oidc-client-id", &config.client_id), ("oidc-username-claim", claim)]
        {
            if text.is_empty() {
                return Err(bad(flag, "the other --oidc flags need it"));
            }
        }
        check_url(url).map_err(|why| bad("oidc-issuer-url", why))?;
        let schemes: Option<Vec<_>> = config.signing_algs.iter().map(|name| Scheme::named(name)).collect();
        let schemes = schemes.filter(|schemes| !schemes.is_empty()).ok_or_else(|| {
            let names: Vec<_> = SCHEMES.iter().map(|scheme| scheme.name).collect();
            bad("oidc-signing-algs", &format!("choose among {}", names.join(", ")))
        })?;
        let authorities = match &config.ca_file {
            Some(path) => Authorities::new(pem::certificates(&ConfigFile::read("oidc-ca-file", path)?)?),
            None => Authorities::of_system(),
        };
        let prefix = match config.username_prefix.as_str() {
            "-" => String::new(),
            // Without it, an issuer could hand out the name of a user from elsewhere.
            "" if claim != "email" => format!("{url}#"),
            given => given.to_owned(),
        };
        let groups = Source::Claim { name: config.groups_claim.clone(), prefix: config.groups_prefix.clone() };
        let required = config.required_claims.iter();
        let mapping = Mapping {
            claim_rules: required.map(|(name, value)| ClaimRule::Equals(name.clone(), value.clone())).collect(),
            username: Source::Claim { name: claim.clone(), prefix },
            groups: (!config.groups_claim.is_empty()).then_some(groups),
            uid: None,
            extra: Vec::new(),
            user_rules: Vec::new(),
        };
        let keys = KeySource::new(url, None, authorities);
        Ok(Issuer {
            url: url.clone(),
            audiences: vec![config.client_id.clone()],
            schemes,
            keys,
            distributed: Distributed::new(),
            mapping,
        })
    }

    /// An issuer that cannot be reached stops neither the start nor anybody else's requests.
    pub(super) fn start(self: &Arc<Self>, runtime: &Runtime, index: usize) {
        let (checked, issuer) = (self.clone(), self.clone());
        runtime.health.add(&format!("oidc-issuer-{index}"), Severity::Degraded, move || checked.keys.health());
        runtime.spawn(async move { issuer.keys.run().await });
    }

    pub(super) async fn user(&self, token: &Token<'_>) -> Result<User, String> {
        self.check_terms(token)?;
        self.keys.verify(token).await?;
        if let Some(Source::Claim { name, .. }) = &self.mapping.groups
            && token.claims.get(name).is_none()
            && let Some(groups) = Box::pin(self.distributed_claim(token, name))
                .await
                .map_err(|why| format!("the distributed claim {name:?}: {why}"))?
        {
            let mut claims = token.claims.clone();
            claims[name] = groups;
            return self.mapping.user(&claims);
        }
        self.mapping.user(&token.claims)
    }

    /// Everything about a token but its signature.
    fn check_terms(&self, token: &Token<'_>) -> Result<(), String> {
        if !token.scheme().is_some_and(|used| self.schemes.iter().any(|allowed| allowed.name == used.name)) {
            return Err("the token is signed with an algorithm that is not allowed".to_owned());
        }
        let (claims, now) = (&token.claims, Timestamp::now().as_second());
        if !jose::strings(&claims["aud"]).into_iter().flatten().any(|audience| self.audiences.contains(&audience)) {
            return Err("the token is meant for another audience".to_owned());
        }
        if !claims["exp"].as_f64().is_some_and(|end| end > now as f64) {
            return Err("the token has expired".to_owned());
        }
        if !claims["nbf"].is_null() && !claims["nbf"].as_f64().is_some_and(|start| start <= (now + LEEWAY) as f64) {
            return Err("the token is not valid yet".to_owned());
        }
        Ok(())
    }
}
