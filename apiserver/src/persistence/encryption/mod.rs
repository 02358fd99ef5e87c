//! Encryption at rest: `--encryption-provider-config`, with kube-apiserver's providers and ciphertexts.

mod cipher;
mod config;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod key_use;
mod keys;
mod kms;
mod pattern;
mod records;
mod reload;

use std::convert::Infallible;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use coracle_runtime::Runtime;
use coracle_runtime::health::Severity;
use coracle_storage::Store;
use futures_util::future::{BoxFuture, join_all};
pub(crate) use key_use::{KeyUse, check_keys, count};
use keys::Keys;
use parking_lot::RwLock;
use pattern::Pattern;
use tokio::sync::Notify;

use crate::base::StartError;
use crate::base::config_file::ConfigFile;

const FLAG: &str = "encryption-provider-config";
const IDENTITY: &str = "identity";
/// Between the probes of a plugin that is failing.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// A start reads and writes these, so it cannot go on without their plugin.
const NEEDED_TO_START: [&str; 8] = [
    "namespaces",
    "priorityclasses.scheduling.k8s.io",
    "clusterroles.rbac.authorization.k8s.io",
    "clusterrolebindings.rbac.authorization.k8s.io",
    "roles.rbac.authorization.k8s.io",
    "rolebindings.rbac.authorization.k8s.io",
    "flowschemas.flowcontrol.apiserver.k8s.io",
    "prioritylevelconfigurations.flowcontrol.apiserver.k8s.io",
];
/// As for etcd.
const START_PATIENCE: Duration = Duration::from_secs(15);

/// The keys of each resource. They change when the file is reloaded, and when a KMS plugin rotates its own.
pub(crate) struct Keyring {
    path: PathBuf,
    /// Of the file as it was at the start.
    first_digest: [u8; 32],
    in_force: RwLock<InForce>,
    /// Known once the store has been checked.
    places: OnceLock<key_use::Places>,
    /// Whether a value from etcd could not be opened. The store may be keeping it in that state.
    has_failed_to_open: AtomicBool,
    readable_again: Notify,
}

#[derive(Clone)]
struct InForce {
    present: Arc<Keys>,
    /// Those from before a reload, which still read until nothing is found that needs them.
    former: Option<Arc<Keys>>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum EncryptionError {
    #[error("--{FLAG} lacks the key {0:?} for this resource")]
    MissingKey(String),
    #[error("the key {0:?} does not decrypt the value")]
    Refused(String),
    #[error("{0}")]
    Plugin(String),
    #[error("encryption failed")]
    Failed,
}

/// A value that came out of etcd.
pub(crate) struct Opened {
    pub(crate) plain: Vec<u8>,
    /// Whether a write would use another key, so that even one that changes nothing has to be made.
    pub(crate) stale: bool,
}

/// Where it can, a server starts without a KMS plugin that fails, and is not ready.
pub(crate) async fn load(path: Option<&Path>) -> Result<Option<Arc<Keyring>>, StartError> {
    let Some(path) = path else { return Ok(None) };
    let file = ConfigFile::read(FLAG, path)?;
    let keys = Keys::read(&file, &[])?;
    let started = Instant::now();
    keys.meet_plugins().await;
    while let Some(why) = NEEDED_TO_START.iter().find_map(|collection| keys.plugin_problem(collection)) {
        if started.elapsed() > START_PATIENCE {
            let problem = format!("{why}; the built-in objects need it, so start it first");
            return Err(StartError::Flag { flag: FLAG, problem });
        }
        tokio::time::sleep(SHORTEST_PAUSE).await;
        keys.meet_plugins().await;
    }
    Ok(Some(Arc::new(Keyring {
        path: path.to_owned(),
        first_digest: reload::digest(&file),
        in_force: RwLock::new(InForce { present: Arc::new(keys), former: None }),
        places: OnceLock::new(),
        has_failed_to_open: AtomicBool::new(false),
        readable_again: Notify::new(),
    })))
}

pub(crate) fn start(keyring: Option<&Arc<Keyring>>, reload: bool, runtime: &Runtime, store: &Store) {
    let Some(keyring) = keyring else {
        if reload {
            tracing::warn!("--{FLAG}-automatic-reload is ignored without --{FLAG}");
        }
        return;
    };
    if reload {
        reload::start(keyring.clone(), runtime, store.clone());
    }
    if reload || !keyring.present().plugins.is_empty() {
        let (checked, probed) = (keyring.clone(), keyring.clone());
        runtime.health.add("kms-providers", Severity::Unready, move || checked.check_plugins());
        runtime.spawn(async move { probed.follow_plugins().await });
    }
}

impl Keyring {
    fn present(&self) -> Arc<Keys> {
        self.in_force.read().present.clone()
    }

    pub(crate) fn check_plugins(&self) -> Result<(), String> {
        self.present().check_plugins()
    }

    /// Writes under a KMS plugin go on only while this runs.
    pub(crate) async fn follow_plugins(&self) -> Infallible {
        loop {
            tokio::time::sleep(SHORTEST_PAUSE).await;
            let keys = self.present();
            if join_all(keys.plugins.iter().map(|plugin| plugin.probe_if_due())).await.contains(&true) {
                self.announce_new_keys();
            }
        }
    }

    fn announce_new_keys(&self) {
        if self.has_failed_to_open.swap(false, Ordering::SeqCst) {
            self.readable_again.notify_one();
        }
    }

    /// Ends when a key has come after [`Self::open`] has failed.
    pub(crate) async fn readable_again(&self) {
        self.readable_again.notified().await;
    }

    /// Fetches what a value of either store needs from a KMS plugin, if it needs anything.
    pub(crate) fn fetch_seed(&self, stored: &[u8]) -> Option<BoxFuture<'static, Result<(), String>>> {
        let in_force = self.in_force.read();
        let (plugin, value) = in_force.present.plugin_of(stored)?;
        plugin.prepare(value)
    }

    /// A value as kube-apiserver would put it into etcd under `etcd_key`.
    pub(crate) fn encrypt(&self, collection: &str, etcd_key: &str, plain: Vec<u8>) -> Result<Vec<u8>, EncryptionError> {
        self.present().encrypt(collection, etcd_key, plain)
    }

    /// The reverse of [`Self::encrypt`], for any key that the collection has. It follows [`Self::fetch_seed`].
    pub(crate) fn open(&self, collection: &str, etcd_key: &str, stored: &[u8]) -> Result<Opened, EncryptionError> {
        let InForce { present, former } = self.in_force.read().clone();
        present.open(collection, etcd_key, stored).or_else(|error| {
            let opened = former.and_then(|keys| keys.open(collection, etcd_key, stored).ok());
            self.has_failed_to_open.fetch_or(opened.is_none(), Ordering::SeqCst);
            opened.map(|opened| Opened { stale: true, ..opened }).ok_or(error)
        })
    }
}

/// Leaves the keys out.
impl fmt::Debug for Keyring {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Keyring").finish_non_exhaustive()
    }
}
