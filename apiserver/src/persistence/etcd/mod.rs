//! Keeping the cluster in etcd, in the keys and encodings that kube-apiserver uses there.

mod layout;
mod leases;
mod loss;
pub(crate) mod paths;
mod stored;
mod tls;
mod versions;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coracle_registry::Registry;
use coracle_storage::{Attributes, Collection, Describe, EtcdOptions, Layout, OpenError, Options, Store};

pub(crate) use self::layout::{Failure, Translation, lost_in_etcd};
pub(crate) use self::leases::{leases, live_addresses};
use crate::base::{StartError, data_dir};
use crate::persistence::encryption::Keyring;

/// kube-apiserver keeps it outside the prefix.
const COMPACTION_KEY: &str = "compact_rev_key";
/// In [`paths::OWN`], for as long as `coracle migrate` is filling this prefix.
pub(crate) const MIGRATION_KEY: &str = "migration";

/// Which etcd holds the cluster. Fields are named after the `--etcd-` flags.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EtcdConfig {
    /// `http://HOST:PORT`, `https://HOST:PORT`, `unix://PATH` or `unixs://PATH`. With none, the store is RocksDB.
    pub servers: Vec<String>,
    /// The authorities of etcd's certificates. By default the system's.
    pub cafile: Option<PathBuf>,
    pub certfile: Option<PathBuf>,
    pub keyfile: Option<PathBuf>,
    pub prefix: String,
}

impl Default for EtcdConfig {
    fn default() -> Self {
        EtcdConfig { servers: Vec::new(), cafile: None, certfile: None, keyfile: None, prefix: "/registry".to_owned() }
    }
}

impl EtcdConfig {
    /// If so, other servers may be writing to the store.
    pub(crate) fn is_used(&self) -> bool {
        !self.servers.is_empty()
    }

    /// The prefix as kube-apiserver reads it, as a clean absolute path, with a slash at the end.
    pub(crate) fn root(&self) -> String {
        crate::base::clean_path::clean_keeping_slash(&format!("{}/", self.prefix))
    }

    pub(crate) async fn connect(&self, layout: Arc<dyn Layout>, options: Options) -> Result<Store, StartError> {
        let mut etcd = EtcdOptions::new(self.servers.clone(), &self.root(), layout);
        etcd.compaction_key = Some(COMPACTION_KEY.to_owned());
        let has_files = self.cafile.is_some() || self.certfile.is_some() || self.keyfile.is_some();
        let is_secure = |server: &String| server.to_lowercase().starts_with("https://") || server.starts_with("unixs:");
        if has_files || self.servers.iter().any(is_secure) {
            tls::context(self)?;
            let config = self.clone();
            etcd.tls = Some(Arc::new(move || Ok(tls::context(&config)?)));
        }
        Ok(Store::connect(&etcd, options).await?)
    }
}

/// The lock that a RocksDB store takes. Its keys and kubeconfig make a data directory one server's on etcd too.
pub(crate) struct StoreLock {
    directory: File,
    pub(crate) holds_files: bool,
}

impl StoreLock {
    pub(crate) fn take(store_dir: &Path) -> Result<Self, StartError> {
        data_dir::create(store_dir)?;
        let directory = File::open(store_dir).map_err(data_dir::failed(store_dir))?;
        directory.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OpenError::Locked { dir: store_dir.to_owned() }.into(),
            TryLockError::Error(error) => data_dir::failed(store_dir)(error),
        })?;
        let holds_files = store_dir.read_dir().map_err(data_dir::failed(store_dir))?.next().is_some();
        Ok(StoreLock { directory, holds_files })
    }
}

impl Drop for StoreLock {
    fn drop(&mut self) {
        // Closing the file is not enough while a child process between fork and exec holds a copy of it.
        if let Err(error) = self.directory.unlock() {
            tracing::warn!(%error, "cannot unlock the data directory");
        }
    }
}

/// What a server on etcd holds beside its store.
pub(crate) struct Attachment {
    translation: Arc<Translation>,
    _lock: StoreLock,
}

impl Attachment {
    /// Custom objects can be written from here on.
    pub(crate) fn serve(&self, registry: &Arc<Registry>) {
        self.translation.write_as(registry.release().minor());
        let registry = Arc::downgrade(registry);
        self.translation.set_kinds(move |name| Some(registry.upgrade()?.collection(name)?.resource().kind.clone()));
    }
}

/// The store that the configuration names: the one in etcd, or the one in the data directory.
pub(crate) async fn open_store(
    config: &EtcdConfig,
    data_dir: &Path,
    keyring: Option<Arc<Keyring>>,
    options: Options,
) -> Result<(Store, Option<Attachment>), StartError> {
    let store_dir = data_dir.join("store");
    if !config.is_used() {
        return Ok((Store::open(&store_dir, options).await?, None));
    }
    let lock = StoreLock::take(&store_dir)?;
    if lock.holds_files {
        tracing::warn!(dir = ?store_dir, "this RocksDB store is not used, since --etcd-servers is given");
    }
    let attachment = Attachment { translation: Arc::new(Translation::new(keyring)), _lock: lock };
    let store = config.connect(attachment.translation.clone(), options).await?;
    let migration = plain_collection(&store, paths::OWN).get(MIGRATION_KEY, None).await;
    if migration.map_err(|error| OpenError::Etcd(error.to_string()))?.is_some() {
        let problem = "a migration into this etcd has not finished; run `coracle migrate` again".to_owned();
        return Err(StartError::Flag { flag: "etcd-servers", problem });
    }
    Ok((store, Some(attachment)))
}

/// A collection whose values are not objects.
pub(crate) fn plain_collection(store: &Store, name: &str) -> Collection {
    struct NoAttributes;
    impl Describe for NoAttributes {
        fn describe(&self, _: &str, _: &[u8]) -> Result<Attributes, Box<dyn std::error::Error + Send + Sync>> {
            Ok(Attributes::default())
        }
    }
    store.collection(name, Arc::new(NoAttributes))
}
