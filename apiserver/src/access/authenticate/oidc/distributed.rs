//! A claim that a token does not hold, but points to: at a URL there is another token, which has it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use coracle_schema::Value;
use hyper::Method;
use hyper::header::{AUTHORIZATION, HeaderValue};
use parking_lot::Mutex;

use super::key_source::TIMEOUT;
use super::{Issuer, KeySource};
use crate::access::authenticate::jose::Token;
use crate::access::digest_cache::DigestCache;
use crate::net::outbound::{self, OutboundError, Retries};

/// As long as kube-apiserver remembers what a token stands for.
const REMEMBERED: Duration = Duration::from_secs(10);
const MAX_OTHER_ISSUERS: usize = 64;

pub(crate) struct Distributed {
    /// By the token that points to them.
    values: DigestCache<(Arc<Value>, Instant)>,
    other_issuers: Mutex<HashMap<String, Arc<KeySource>>>,
}

impl Distributed {
    pub(crate) fn new() -> Self {
        Distributed { values: DigestCache::new(), other_issuers: Mutex::default() }
    }

    fn keys_of(&self, url: &str, first: &KeySource) -> Arc<KeySource> {
        let mut known = self.other_issuers.lock();
        if known.len() >= MAX_OTHER_ISSUERS && !known.contains_key(url) {
            known.clear();
        }
        known.entry(url.to_owned()).or_insert_with(|| Arc::new(first.for_issuer(url))).clone()
    }
}

impl Issuer {
    /// The value of the claim `name`, if the verified `token` points to one.
    pub(super) async fn distributed_claim(&self, token: &Token<'_>, name: &str) -> Result<Option<Value>, String> {
        let Some(source) = token.claims["_claim_names"][name].as_str() else { return Ok(None) };
        let source = token.claims["_claim_sources"].get(source).ok_or("_claim_sources lacks its source")?;
        // Without an endpoint it is an aggregated claim, which Kubernetes passes over.
        let Some(url) = source["endpoint"].as_str().filter(|url| !url.is_empty()) else { return Ok(None) };
        let known = self.distributed.values.get(token.whole).filter(|(_, fetched)| fetched.elapsed() < REMEMBERED);
        if let Some((value, _)) = known {
            return Ok(Some(Value::clone(&value)));
        }
        let answer = self.ask_source(url, source["access_token"].as_str().unwrap_or_default()).await?;
        let holder = Token::parse(answer.trim_ascii()).ok_or("its endpoint gives no token")?;
        self.check_terms(&holder)?;
        if holder.issuer() == self.url {
            self.keys.verify(&holder).await?;
        } else {
            self.distributed.keys_of(holder.issuer(), &self.keys).verify_unattended(&holder).await?;
        }
        let value = holder.claims.get(name).ok_or("the token of its endpoint lacks it")?;
        self.distributed.values.insert(token.whole, (Arc::new(value.clone()), Instant::now()));
        Ok(Some(value.clone()))
    }

    async fn ask_source(&self, url: &str, access_token: &str) -> Result<bytes::Bytes, String> {
        let mut request = outbound::request(Method::GET, url, "*/*", None).map_err(|error| error.to_string())?;
        if !access_token.is_empty() {
            let header = HeaderValue::try_from(format!("Bearer {access_token}"));
            request.headers_mut().insert(AUTHORIZATION, header.map_err(|_| "its access token is malformed")?);
        }
        self.keys.client.fetch(&request, Retries::Never, TIMEOUT).await.map_err(|error| match error {
            // The body may repeat the access token.
            OutboundError::Refused { code, .. } => format!("its endpoint answered {code}"),
            other => other.to_string(),
        })
    }
}
