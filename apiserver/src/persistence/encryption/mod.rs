//! Encryption at rest: `--encryption-provider-config`, with kube-apiserver's providers and ciphertexts.

mod cipher;
mod config;
mod key_use;
mod pattern;
mod records;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use cipher::Key;
use coracle_runtime::Runtime;
use coracle_storage::Store;
pub(crate) use key_use::{KeyUse, check_keys, count};
use pattern::Pattern;

use crate::base::StartError;

const FLAG: &str = "encryption-provider-config";
const IDENTITY: &str = "identity";
/// How kube-apiserver marks an encrypted value in etcd: `k8s:enc:PROVIDER:v1:KEY:CIPHERTEXT`.
const ETCD_PREFIX: &[u8] = b"k8s:enc:";

/// The keys of each resource.
pub(crate) struct Keyring {
    entries: Vec<Entry>,
}

struct Entry {
    resources: Vec<Pattern>,
    /// The first one writes. `None` is the identity provider.
    keys: Vec<Option<Key>>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum EncryptionError {
    #[error("--{FLAG} lacks the key {0:?} for this resource")]
    MissingKey(String),
    #[error("the key {0:?} does not decrypt the value")]
    Refused(String),
    #[error("encryption failed")]
    Failed,
}

/// A value that came out of etcd.
pub(crate) struct Opened {
    pub(crate) plain: Vec<u8>,
    /// Whether a write would use another key, so that even one that changes nothing has to be made.
    pub(crate) stale: bool,
}

pub(crate) async fn load(file: Option<&Path>) -> Result<Option<Arc<Keyring>>, StartError> {
    Ok(file.map(Keyring::load).transpose()?.map(Arc::new))
}

pub(crate) fn start(_keyring: Option<&Arc<Keyring>>, _reload: bool, _runtime: &Runtime, _store: &Store) {}

impl Keyring {
    /// Those of every entry that names the collection, or else those of the first wildcard that takes it in.
    fn keys<'a>(&'a self, collection: &'a str) -> impl Iterator<Item = Option<&'a Key>> {
        let deciding = self.patterns().find(|pattern| pattern.matches(collection));
        let entries = self.entries.iter().filter(move |entry| deciding.is_some_and(|it| entry.resources.contains(it)));
        entries.flat_map(|entry| entry.keys.iter().map(Option::as_ref))
    }

    fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.entries.iter().flat_map(|entry| &entry.resources)
    }

    fn writing_key<'a>(&'a self, collection: &'a str) -> Option<&'a Key> {
        self.keys(collection).next().flatten()
    }

    /// A value as kube-apiserver would put it into etcd under `etcd_key`.
    pub(crate) fn encrypt(&self, collection: &str, etcd_key: &str, plain: Vec<u8>) -> Result<Vec<u8>, EncryptionError> {
        let Some(key) = self.writing_key(collection) else { return Ok(plain) };
        Ok([etcd_prefix(key), key.encrypt(etcd_key.as_bytes(), &plain)?].concat())
    }

    /// The reverse of [`Self::encrypt`], for any key that the collection has.
    pub(crate) fn open(&self, collection: &str, etcd_key: &str, stored: &[u8]) -> Result<Opened, EncryptionError> {
        if !stored.starts_with(ETCD_PREFIX) {
            return Ok(Opened { plain: stored.to_vec(), stale: self.writing_key(collection).is_some() });
        }
        let mut failure = EncryptionError::MissingKey(etcd_label(stored));
        for (position, key) in self.keys(collection).enumerate() {
            let Some((key, ciphertext)) = key.and_then(|key| Some((key, stored.strip_prefix(&etcd_prefix(key)[..])?)))
            else {
                continue;
            };
            match key.decrypt(etcd_key.as_bytes(), ciphertext) {
                Some(plain) => return Ok(Opened { plain, stale: position > 0 }),
                None => failure = EncryptionError::Refused(etcd_label(stored)),
            }
        }
        Err(failure)
    }
}

fn etcd_prefix(key: &Key) -> Vec<u8> {
    [ETCD_PREFIX, key.provider.name().as_bytes(), b":v1:", key.name.as_bytes(), b":"].concat()
}

/// `PROVIDER:KEY` of an encrypted value in etcd.
fn etcd_label(stored: &[u8]) -> String {
    let mut parts = stored[..stored.len().min(256)].split(|&byte| byte == b':').map(String::from_utf8_lossy);
    format!("{}:{}", parts.nth(2).unwrap_or_default(), parts.nth(1).unwrap_or_default())
}

/// Leaves the keys out.
impl fmt::Debug for Keyring {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Keyring").finish_non_exhaustive()
    }
}
