//! The provider `kms`, version 2. Values are encrypted here, under a seed that a plugin has wrapped.
//!
//! Encrypting and decrypting never call the plugin, so they may run on any thread. A probe keeps the seed for writing
//! up to date, and a reader awaits [`Plugin::prepare`] for the seed that a value names.

mod client;
mod envelope;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

pub(super) use self::client::Client;
use self::client::excerpt;
pub(super) use self::envelope::Wrapped;
use self::envelope::{SEED_BYTES, check_key_id};
use super::EncryptionError;

/// How long a seed is written with after the plugin has last named its key, which may since have been withdrawn.
const GRACE: Duration = Duration::from_secs(3 * 60);
const PROBE_INTERVAL: Duration = Duration::from_secs(10);
const START_PAUSE: Duration = Duration::from_millis(100);
const CONCURRENT_CALLS: usize = 8;
/// A server makes one for each start and each rotation.
const MAX_KNOWN: usize = 1 << 16;
const MAX_MISSING: usize = 256;

pub(super) struct Plugin {
    pub(super) name: String,
    pub(super) client: Client,
    calls: Semaphore,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What the last probe found wrong.
    problem: Option<String>,
    probed: Option<Instant>,
    /// When a seed was last added to `missing`.
    missed: Option<Instant>,
    /// With the time at which the plugin last named its key.
    writing: Option<(Arc<Seed>, Instant)>,
    /// By the digest of their wrapped form.
    known: HashMap<[u8; 32], Arc<[u8]>>,
    /// Seeds that were wanted in vain, and why. Only probes ask for them again, so no reader waits twice.
    missing: HashMap<Wrapped, String>,
}

struct Seed {
    wrapped: Wrapped,
    secret: Arc<[u8]>,
}

impl State {
    fn learn(&mut self, wrapped: &Wrapped, secret: Arc<[u8]>) {
        if self.known.len() >= MAX_KNOWN {
            self.known.extract_if(|_, _| true).next();
        }
        self.known.insert(wrapped.digest(), secret);
        self.missing.remove(wrapped);
    }

    fn miss(&mut self, wrapped: &Wrapped, why: &str) {
        if self.missing.len() < MAX_MISSING && self.missing.insert(wrapped.clone(), why.to_owned()).is_none() {
            self.missed = Some(Instant::now());
        }
    }

    /// A seed that stays missing for long may be so for good, and is no reason to hurry.
    fn wants_probe(&self) -> bool {
        let is_recent = |time: Option<Instant>| time.is_some_and(|time| time.elapsed() < PROBE_INTERVAL);
        self.problem.is_some() || !is_recent(self.probed) || (is_recent(self.missed) && !self.missing.is_empty())
    }
}

impl Plugin {
    pub(super) fn new(name: String, client: Client) -> Self {
        Plugin { name, client, calls: Semaphore::new(CONCURRENT_CALLS), state: Mutex::default() }
    }

    fn blame(&self, why: &str) -> String {
        format!("the KMS plugin {:?}: {why}", self.name)
    }

    pub(super) fn problem(&self) -> Option<String> {
        self.state.lock().problem.clone()
    }

    /// The first probe. The plugin may be starting at the same time, and gets its timeout for that.
    pub(super) async fn meet(&self) {
        let started = Instant::now();
        let mut outcome = self.ask_status().await;
        while outcome.is_err() && started.elapsed() < self.client.timeout {
            tokio::time::sleep(START_PAUSE).await;
            outcome = self.ask_status().await;
        }
        self.report(outcome);
    }

    /// Says whether a seed has come that was missing.
    pub(super) async fn probe_if_due(&self) -> bool {
        if !self.state.lock().wants_probe() {
            return false;
        }
        self.report(self.ask_status().await);
        let missing: Vec<Wrapped> = self.state.lock().missing.keys().cloned().collect();
        self.problem().is_none() && self.fetch_all(missing).await > 0
    }

    fn report(&self, outcome: Result<(), String>) {
        let problem = outcome.err().map(|why| self.blame(&why));
        let mut state = self.state.lock();
        state.probed = Some(Instant::now());
        match (std::mem::replace(&mut state.problem, problem.clone()), problem) {
            (None, Some(problem)) => tracing::error!(problem, "a KMS plugin is failing"),
            (Some(_), None) => tracing::info!(plugin = self.name, "the KMS plugin is back"),
            _ => {}
        }
    }

    async fn ask_status(&self) -> Result<(), String> {
        let status = self.client.status().await?;
        if !["v2", "v2beta1"].contains(&status.version.as_str()) {
            return Err(format!("it speaks the version {:?}, and not v2", excerpt(&status.version)));
        }
        let followed = self.follow_key(&status.key_id).await;
        if status.healthz != "ok" {
            return Err(format!("it reports {:?}", excerpt(&status.healthz)));
        }
        followed
    }

    /// Makes a new seed if the plugin has a new key.
    async fn follow_key(&self, key_id: &str) -> Result<(), String> {
        check_key_id(key_id)?;
        if let Some((_, named)) = self.state.lock().writing.as_mut().filter(|(seed, _)| seed.wrapped.key_id == key_id) {
            *named = Instant::now();
            return Ok(());
        }
        let mut secret = [0; SEED_BYTES];
        openssl::rand::rand_priv_bytes(&mut secret).map_err(|error| error.to_string())?;
        let (wrapped, secret) = (self.client.wrap(&secret).await?, Arc::<[u8]>::from(secret));
        wrapped.check().map_err(|rule| format!("the answer of Encrypt is unusable: {rule}"))?;
        if wrapped.key_id != key_id {
            return Err(format!("Status names the key {key_id:?}, and Encrypt used {:?}", wrapped.key_id));
        }
        tracing::info!(plugin = self.name, key_id, "writing under this KMS key");
        let mut state = self.state.lock();
        state.learn(&wrapped, secret.clone());
        state.writing = Some((Arc::new(Seed { wrapped, secret }), Instant::now()));
        Ok(())
    }

    /// Fetches the seed of a value, unless it is known.
    pub(super) fn prepare(self: &Arc<Self>, value: &[u8]) -> Option<BoxFuture<'static, Result<(), String>>> {
        let (wrapped, state) = (Wrapped::of(value)?, self.state.lock());
        if state.known.contains_key(&wrapped.digest()) {
            return None;
        }
        let (plugin, failure) = (self.clone(), state.missing.get(&wrapped).cloned());
        Some(Box::pin(async move {
            match failure {
                Some(why) => Err(why),
                None => plugin.fetch(wrapped).await,
            }
        }))
    }

    /// Says how many of them are known now.
    pub(super) async fn fetch_all(&self, all: Vec<Wrapped>) -> usize {
        let fetches: Vec<_> = all.into_iter().map(|wrapped| self.fetch(wrapped)).collect();
        let outcomes: Vec<_> = stream::iter(fetches).buffer_unordered(CONCURRENT_CALLS).collect().await;
        outcomes.into_iter().flatten().count()
    }

    async fn fetch(&self, wrapped: Wrapped) -> Result<(), String> {
        let _turn = self.calls.acquire().await;
        if self.state.lock().known.contains_key(&wrapped.digest()) {
            return Ok(());
        }
        let why = match self.client.unwrap(wrapped.clone()).await {
            Ok(secret) if wrapped.fits(&secret) => {
                self.state.lock().learn(&wrapped, secret.into());
                return Ok(());
            }
            Ok(secret) => self.blame(&format!("Decrypt gave {} bytes, which are no key", secret.len())),
            Err(why) => self.blame(&why),
        };
        let mut state = self.state.lock();
        if !state.missing.contains_key(&wrapped) {
            tracing::warn!(why, key_id = wrapped.key_id, "some stored objects cannot be read for now");
        }
        state.miss(&wrapped, &why);
        Err(why)
    }

    pub(super) fn encrypt(&self, place: &[u8], plain: &[u8]) -> Result<Vec<u8>, EncryptionError> {
        let state = self.state.lock();
        let Some((seed, _)) = state.writing.clone().filter(|(_, named)| named.elapsed() < GRACE) else {
            let why = state.problem.clone().unwrap_or_else(|| self.blame("it has not named its key of late"));
            return Err(EncryptionError::Plugin(why));
        };
        drop(state);
        seed.wrapped.seal(&seed.secret, place, plain)
    }

    /// `Ok(None)` if the value is damaged, or has been moved.
    pub(super) fn decrypt(&self, place: &[u8], value: &[u8]) -> Result<Option<Vec<u8>>, EncryptionError> {
        let Some(wrapped) = Wrapped::of(value) else { return Ok(None) };
        let mut state = self.state.lock();
        let Some(secret) = state.known.get(&wrapped.digest()).cloned() else {
            let why = state.missing.get(&wrapped).cloned().unwrap_or_else(|| self.blame("Decrypt is not answered yet"));
            state.miss(&wrapped, &why);
            return Err(EncryptionError::Plugin(why));
        };
        drop(state);
        Ok(wrapped.open(&secret, place, value))
    }

    /// Whether a value is under the plugin's present key.
    pub(super) fn is_current(&self, value: &[u8]) -> bool {
        let writing = self.state.lock().writing.clone();
        writing.zip(Wrapped::of(value)).is_some_and(|((seed, _), wrapped)| wrapped.is_as_good_as(&seed.wrapped))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silent_plugin_ends_writes_after_the_grace_and_never_reads() {
        let plugin = Plugin::new("p".into(), Client::new("unix:///unused", GRACE).unwrap());
        let (wrapped, secret) = (Wrapped::seed("k".into(), vec![1], [].into()), Arc::<[u8]>::from([7; SEED_BYTES]));
        plugin.state.lock().learn(&wrapped, secret.clone());
        let seed = Arc::new(Seed { wrapped, secret });
        plugin.state.lock().writing = Some((seed.clone(), Instant::now()));
        let value = plugin.encrypt(b"here", b"value").unwrap();

        plugin.state.lock().writing = Some((seed, Instant::now() - GRACE));
        plugin.report(Err("gone".into()));
        assert_eq!(plugin.encrypt(b"here", b"value").unwrap_err().to_string(), r#"the KMS plugin "p": gone"#);
        assert_eq!(plugin.decrypt(b"here", &value).unwrap().unwrap(), b"value");
    }
}
