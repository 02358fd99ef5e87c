//! An issuer's keys, found through its discovery document.
//!
//! One task fetches them: at the start, while the issuer fails, when a token fits none of them, and when they are in
//! use but old. However many tokens ask, the issuer sees at most one fetch a second.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::Full;
use hyper::Request;
use hyper::header::ACCEPT;
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use crate::auth::authenticate::jose::{PublicKey, Token};
use crate::auth::digest_cache::DigestCache;
use crate::outbound::{OutboundError, Peer, Resolver, Tls, exchange_failed};

const MIN_INTERVAL: Duration = Duration::from_secs(1);
const MAX_RETRY_INTERVAL: Duration = Duration::from_secs(30);
/// Older keys are fetched again when they are used, so that a withdrawn one does not count for ever.
const MAX_AGE: Duration = Duration::from_secs(10 * 60);
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_KEYS: usize = 256;

pub(crate) struct KeySource {
    issuer: String,
    discovery_url: String,
    /// PEM. If it is empty, the system's authorities are trusted.
    authorities: Vec<u8>,
    state: watch::Sender<State>,
    wanted: Notify,
}

#[derive(Default)]
struct State {
    /// From the last fetch that worked.
    keys: Option<Arc<KeySet>>,
    /// When the last finished fetch began.
    tried: Option<Instant>,
    problem: Option<String>,
}

struct KeySet {
    keys: Vec<PublicKey>,
    fetched: Instant,
    verified: DigestCache<()>,
}

impl KeySet {
    fn verifies(&self, token: &Token<'_>) -> bool {
        if self.verified.get(token.whole).is_some() {
            return true;
        }
        let good = token.candidates(&self.keys).any(|key| key.verifies(token));
        if good {
            self.verified.insert(token.whole, ());
        }
        good
    }
}

impl KeySource {
    pub(crate) fn new(issuer: &str, discovery_url: Option<String>, authorities: Vec<u8>) -> Self {
        let usual = || format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        KeySource {
            issuer: issuer.to_owned(),
            discovery_url: discovery_url.unwrap_or_else(usual),
            authorities,
            state: watch::Sender::new(State::default()),
            wanted: Notify::new(),
        }
    }

    pub(super) fn health(&self) -> Result<(), String> {
        self.state.borrow().problem.clone().map_or(Ok(()), Err)
    }

    pub(super) async fn verify(&self, token: &Token<'_>) -> Result<(), String> {
        let (arrived, known) = (Instant::now(), self.state.borrow().keys.clone());
        if let Some(known) = known.filter(|known| known.verifies(token)) {
            if known.fetched.elapsed() > MAX_AGE && self.health().is_ok() {
                self.wanted.notify_one();
            }
            return Ok(());
        }
        self.wanted.notify_one();
        let mut state = self.state.subscribe();
        let _ = timeout(TIMEOUT, state.wait_for(|state| state.tried.is_some_and(|tried| tried >= arrived))).await;
        let fresh = state.borrow().keys.clone();
        match fresh {
            Some(fresh) if fresh.verifies(token) => Ok(()),
            Some(_) => Err("the token is signed by none of the issuer's keys".to_owned()),
            None => Err("the issuer's keys could not be fetched".to_owned()),
        }
    }

    pub(super) async fn run(&self) {
        let mut retry = MIN_INTERVAL;
        loop {
            let began = Instant::now();
            let outcome = self.fetch().await;
            let (failed, had_failed) = (outcome.is_err(), self.health().is_err());
            match &outcome {
                Err(error) if !had_failed => {
                    tracing::warn!(issuer = self.issuer, error, "cannot fetch an issuer's keys")
                }
                Ok(_) if had_failed => tracing::info!(issuer = self.issuer, "fetched an issuer's keys again"),
                _ => {}
            }
            self.state.send_modify(|state| {
                state.tried = Some(began);
                state.problem = outcome.as_ref().err().cloned();
                if let Ok(keys) = outcome {
                    state.keys = Some(Arc::new(KeySet { keys, fetched: began, verified: DigestCache::new() }));
                }
            });
            sleep(MIN_INTERVAL).await;
            if failed {
                let _ = timeout(retry, self.wanted.notified()).await;
                retry = MAX_RETRY_INTERVAL.min(retry * 2);
            } else {
                retry = MIN_INTERVAL;
                self.wanted.notified().await;
            }
        }
    }

    async fn fetch(&self) -> Result<Vec<PublicKey>, String> {
        let discovery = self.get(&self.discovery_url).await?;
        if discovery["issuer"] != *self.issuer {
            return Err(format!("{} names another issuer than {}", self.discovery_url, self.issuer));
        }
        let url = discovery["jwks_uri"].as_str().ok_or_else(|| format!("{} has no jwks_uri", self.discovery_url))?;
        // An empty set is an answer too: it withdraws every key.
        let set = self.get(url).await?;
        let listed = set["keys"].as_array().ok_or_else(|| format!("{url:?} is not a key set"))?;
        Ok(listed.iter().filter_map(PublicKey::from_jwk).take(MAX_KEYS).collect())
    }

    async fn get(&self, url: &str) -> Result<Value, String> {
        let get = async {
            let (peer, path) = Peer::from_url(url, Tls::trusting(self.authorities.clone()))?;
            let request = Request::get(path).header(ACCEPT, "application/json, application/jwk-set+json");
            peer.fetch_json(&Resolver::default(), request.body(Full::default()).map_err(exchange_failed)?, TIMEOUT)
                .await
        };
        get.await.map_err(|error: OutboundError| format!("GET {url:?}: {error}"))
    }
}
