//! An issuer's keys, found through its discovery document.
//!
//! One task fetches them: at the start, while the issuer fails, when a token fits none of them, and when they are in
//! use but old. However many tokens ask, the issuer sees at most one fetch a second.

use std::sync::Arc;
use std::time::Duration;

use coracle_runtime::Backoff;
use coracle_schema::Value;
use hyper::Method;
use tokio::sync::{Mutex, Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use crate::access::authenticate::jose::{PublicKey, Token};
use crate::access::digest_cache::DigestCache;
use crate::base::pki::verify::Authorities;
use crate::net::outbound::{self, Client, OutboundError, Retries, Settings, Tls};

const MIN_INTERVAL: Duration = Duration::from_secs(1);
const MAX_RETRY_INTERVAL: Duration = Duration::from_secs(30);
/// Older keys are fetched again when they are used, so that a withdrawn one does not count for ever.
const MAX_AGE: Duration = Duration::from_secs(10 * 60);
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_KEYS: usize = 256;

pub(crate) struct KeySource {
    issuer: String,
    discovery_url: String,
    pub(super) client: Arc<Client>,
    state: watch::Sender<State>,
    wanted: Notify,
    /// Held by a request that fetches the keys itself.
    fetching: Mutex<()>,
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
    pub(crate) fn new(issuer: &str, discovery_url: Option<String>, authorities: Authorities) -> Self {
        let client = Client::new(Settings::new(Arc::new(Tls::new(Some(authorities), None)), Arc::default()));
        KeySource::through(Arc::new(client), issuer, discovery_url)
    }

    /// The keys of another issuer, whose certificate comes from the same authorities.
    pub(super) fn for_issuer(&self, issuer: &str) -> Self {
        KeySource::through(self.client.clone(), issuer, None)
    }

    fn through(client: Arc<Client>, issuer: &str, discovery_url: Option<String>) -> Self {
        let usual = || format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        KeySource {
            issuer: issuer.to_owned(),
            discovery_url: discovery_url.unwrap_or_else(usual),
            client,
            state: watch::Sender::new(State::default()),
            wanted: Notify::new(),
            fetching: Mutex::default(),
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
        self.verify_by_last_keys(token)
    }

    /// For a source without a task.
    pub(super) async fn verify_unattended(&self, token: &Token<'_>) -> Result<(), String> {
        let _turn = self.fetching.lock().await;
        let (known, tried) = (self.state.borrow().keys.clone(), self.state.borrow().tried);
        let fits = known.is_some_and(|known| known.fetched.elapsed() <= MAX_AGE && known.verifies(token));
        if !fits && tried.is_none_or(|tried| tried.elapsed() >= MIN_INTERVAL) {
            self.refresh().await;
        }
        self.verify_by_last_keys(token)
    }

    fn verify_by_last_keys(&self, token: &Token<'_>) -> Result<(), String> {
        let last = self.state.borrow().keys.clone();
        match last {
            Some(last) if last.verifies(token) => Ok(()),
            Some(_) => Err("the token is signed by none of the issuer's keys".to_owned()),
            None => Err("the issuer's keys could not be fetched".to_owned()),
        }
    }

    async fn refresh(&self) {
        let began = Instant::now();
        let outcome = self.fetch().await;
        match (&outcome, self.health().is_err()) {
            (Err(error), false) => tracing::warn!(issuer = self.issuer, error, "cannot fetch an issuer's keys"),
            (Ok(_), true) => tracing::info!(issuer = self.issuer, "fetched an issuer's keys again"),
            _ => {}
        }
        self.state.send_modify(|state| {
            state.tried = Some(began);
            state.problem = outcome.as_ref().err().cloned();
            if let Ok(keys) = outcome {
                state.keys = Some(Arc::new(KeySet { keys, fetched: began, verified: DigestCache::new() }));
            }
        });
    }

    pub(super) async fn run(&self) {
        let mut backoff = Backoff::doubling(MIN_INTERVAL, MAX_RETRY_INTERVAL);
        loop {
            self.refresh().await;
            sleep(MIN_INTERVAL).await;
            if self.health().is_err() {
                let _ = timeout(backoff.next_pause(), self.wanted.notified()).await;
            } else {
                backoff.reset();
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
            let request = outbound::request(Method::GET, url, "application/json, application/jwk-set+json", None)?;
            outbound::json(&self.client.fetch(&request, Retries::Never, TIMEOUT).await?)
        };
        get.await.map_err(|error: OutboundError| format!("GET {url:?}: {error}"))
    }
}
