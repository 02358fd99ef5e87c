//! Follows the configuration file. One that is bad, or that could not read what is stored, changes nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use coracle_runtime::health::Severity;
use coracle_runtime::metrics::Labels;
use coracle_runtime::{Backoff, Runtime};
use coracle_storage::Store;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::keys::Keys;
use super::{FLAG, InForce, Keyring, key_use};
use crate::base::config_file::ConfigFile;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// A refused file becomes good when its plugin comes up, or the objects are rewritten. Each try reads them all.
const RETRIES: Backoff = Backoff::doubling(LOOK_INTERVAL, Duration::from_secs(30));
const METRICS: &str = "apiserver_encryption_config_controller";

/// The digest of the file, or why it cannot be read.
type Seen = Result<[u8; 32], String>;

pub(super) fn digest(file: &ConfigFile) -> [u8; 32] {
    openssl::sha::sha256(file.text().as_bytes())
}

struct Reloader {
    keyring: Arc<Keyring>,
    store: Store,
    problem: Arc<Mutex<Option<String>>>,
    reloads: Family<Labels, Counter>,
    times: Family<Labels, Gauge>,
}

pub(super) fn start(keyring: Arc<Keyring>, runtime: &Runtime, store: Store) {
    let metrics = &runtime.metrics;
    let reloader = Reloader {
        keyring,
        store,
        problem: Arc::default(),
        reloads: metrics.register(&format!("{METRICS}_automatic_reloads"), "Readings of the encryption configuration"),
        times: metrics.register(&format!("{METRICS}_automatic_reload_last_timestamp_seconds"), "When the last one was"),
    };
    let problem = reloader.problem.clone();
    runtime.health.add("encryption-config", Severity::Degraded, move || problem.lock().clone().map_or(Ok(()), Err));
    runtime.spawn(reloader.run());
}

impl Reloader {
    async fn run(self) {
        let (mut last, mut backoff): (Seen, _) = (Ok(self.keyring.first_digest), RETRIES);
        let mut retry_at = None;
        loop {
            tokio::time::sleep(LOOK_INTERVAL).await;
            let file = ConfigFile::read(FLAG, &self.keyring.path).map_err(|error| error.to_string());
            let seen = file.as_ref().map(digest).map_err(Clone::clone);
            if std::mem::replace(&mut last, seen) != last {
                backoff.reset();
            } else if retry_at.is_none_or(|time| Instant::now() < time) {
                continue;
            }
            let outcome = async { self.adopt(&file?).await }.await;
            retry_at = outcome.is_err().then(|| Instant::now() + backoff.next_pause());
            self.report(outcome);
        }
    }

    async fn adopt(&self, file: &ConfigFile) -> Result<(), String> {
        let (keyring, before) = (&self.keyring, self.keyring.present());
        let keys = Arc::new(Keys::read(file, &before.plugins).map_err(|error| error.to_string())?);
        keys.meet_plugins().await;
        keys.check_plugins()?;
        let places = keyring.places.get().ok_or("the store has not been checked")?;
        let check = async || key_use::check(&self.store, &keys, places).await.map_err(|error| error.to_string());
        check().await?;

        // Writes have gone on during the check, under a key that the file may lack.
        *keyring.in_force.write() = InForce { present: keys.clone(), former: Some(before) };
        tokio::time::sleep(LOOK_INTERVAL).await;
        keyring.announce_new_keys();
        check().await?;
        keyring.in_force.write().former = None;
        Ok(())
    }

    fn report(&self, outcome: Result<(), String>) {
        let labels = vec![("status", if outcome.is_ok() { "success" } else { "failure" }.to_owned())];
        self.times.get_or_create(&labels).set(jiff::Timestamp::now().as_second());
        self.reloads.get_or_create(&labels).inc();
        let problem = outcome.err().map(|why| format!("the earlier keys stay in use: {why}"));
        match (std::mem::replace(&mut *self.problem.lock(), problem.clone()), problem) {
            (_, None) => tracing::info!("reloaded the encryption configuration"),
            (earlier, Some(problem)) if earlier.as_ref() != Some(&problem) => {
                tracing::error!(problem, "cannot reload the encryption configuration");
            }
            _ => {}
        }
    }
}
