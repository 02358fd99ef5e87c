//! What one reading of the configuration says: which keys each resource has, and their values in etcd.

use std::sync::Arc;

use coracle_registry::Envelope;

use super::cipher;
use super::kms::{Plugin, Wrapped};
use super::{EncryptionError, Opened, Pattern};

/// How kube-apiserver marks an encrypted value in etcd: `k8s:enc:PROVIDER:VERSION:NAME:CIPHERTEXT`.
pub(super) const ETCD_PREFIX: &[u8] = b"k8s:enc:";
const KMS: &str = "kms";
/// What the label of a value under KMS v1 starts with.
pub(super) const KMS_V1: &str = "kms-v1";

#[derive(Default)]
pub(super) struct Keys {
    pub(super) entries: Vec<Entry>,
    /// Those of all entries. No two have one name.
    pub(super) plugins: Vec<Arc<Plugin>>,
}

pub(super) struct Entry {
    pub(super) resources: Vec<Pattern>,
    /// The first one writes. `None` is the identity provider.
    pub(super) keys: Vec<Option<Key>>,
}

pub(super) enum Key {
    Given(cipher::Key),
    Kms(Arc<Plugin>),
}

impl Key {
    pub(super) fn provider(&self) -> &'static str {
        match self {
            Key::Given(key) => key.provider.name(),
            Key::Kms(_) => KMS,
        }
    }

    pub(super) fn name(&self) -> &str {
        match self {
            Key::Given(key) => &key.name,
            Key::Kms(plugin) => &plugin.name,
        }
    }

    pub(super) fn encrypt(&self, place: &[u8], plain: &[u8]) -> Result<Vec<u8>, EncryptionError> {
        match self {
            Key::Given(key) => key.encrypt(place, plain),
            Key::Kms(plugin) => plugin.encrypt(place, plain),
        }
    }

    pub(super) fn decrypt(&self, place: &[u8], encrypted: &[u8]) -> Result<Vec<u8>, EncryptionError> {
        let plain = match self {
            Key::Given(key) => key.decrypt(place, encrypted),
            Key::Kms(plugin) => plugin.decrypt(place, encrypted)?,
        };
        plain.ok_or_else(|| EncryptionError::Refused(format!("{}:{}", self.provider(), self.name())))
    }

    /// Whether encrypting one of its values again would gain nothing.
    pub(super) fn is_current(&self, encrypted: &[u8]) -> bool {
        match self {
            Key::Given(_) => true,
            Key::Kms(plugin) => plugin.is_current(encrypted),
        }
    }

    fn etcd_prefix(&self) -> Vec<u8> {
        let version = if matches!(self, Key::Kms(_)) { b":v2:" } else { b":v1:" };
        [ETCD_PREFIX, self.provider().as_bytes(), version, self.name().as_bytes(), b":"].concat()
    }
}

impl Keys {
    /// Those of every entry that names the collection, or else those of the first wildcard that takes it in.
    pub(super) fn of<'a>(&'a self, collection: &'a str) -> impl Iterator<Item = Option<&'a Key>> {
        let deciding = self.patterns().find(|pattern| pattern.matches(collection));
        let entries = self.entries.iter().filter(move |entry| deciding.is_some_and(|it| entry.resources.contains(it)));
        entries.flat_map(|entry| entry.keys.iter().map(Option::as_ref))
    }

    pub(super) fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.entries.iter().flat_map(|entry| &entry.resources)
    }

    pub(super) fn covers(&self, collection: &str) -> bool {
        self.of(collection).next().is_some()
    }

    pub(super) fn writing<'a>(&'a self, collection: &'a str) -> Option<&'a Key> {
        self.of(collection).next().flatten()
    }

    /// The plugin that a value of either store names, and the part of the value that is for it.
    pub(super) fn plugin_of<'a>(&self, stored: &'a [u8]) -> Option<(&Arc<Plugin>, &'a [u8])> {
        let (name, value) = (!self.plugins.is_empty()).then(|| under_kms(stored))??;
        Some((self.plugins.iter().find(|plugin| plugin.name.as_bytes() == name)?, value))
    }

    pub(super) async fn meet_plugins(&self) {
        futures_util::future::join_all(self.plugins.iter().map(|plugin| plugin.meet())).await;
    }

    /// Of any plugin that the collection has.
    pub(super) fn plugin_problem(&self, collection: &str) -> Option<String> {
        self.of(collection).flatten().find_map(|key| match key {
            Key::Given(_) => None,
            Key::Kms(plugin) => plugin.problem(),
        })
    }

    pub(super) fn check_plugins(&self) -> Result<(), String> {
        let problems: Vec<String> = self.plugins.iter().filter_map(|plugin| plugin.problem()).collect();
        if problems.is_empty() { Ok(()) } else { Err(problems.join("; ")) }
    }

    pub(super) fn encrypt(&self, collection: &str, etcd_key: &str, plain: Vec<u8>) -> Result<Vec<u8>, EncryptionError> {
        let Some(key) = self.writing(collection) else { return Ok(plain) };
        Ok([key.etcd_prefix(), key.encrypt(etcd_key.as_bytes(), &plain)?].concat())
    }

    pub(super) fn open(&self, collection: &str, etcd_key: &str, stored: &[u8]) -> Result<Opened, EncryptionError> {
        if !stored.starts_with(ETCD_PREFIX) {
            return Ok(Opened { plain: stored.to_vec(), stale: self.writing(collection).is_some() });
        }
        let mut failure = None;
        for (position, key) in self.of(collection).enumerate() {
            let Some((key, ciphertext)) = key.and_then(|key| Some((key, stored.strip_prefix(&key.etcd_prefix()[..])?)))
            else {
                continue;
            };
            match key.decrypt(etcd_key.as_bytes(), ciphertext) {
                Ok(plain) => return Ok(Opened { plain, stale: position > 0 || !key.is_current(ciphertext) }),
                Err(error) => failure = Some(error),
            }
        }
        Err(failure.unwrap_or_else(|| EncryptionError::MissingKey(label(stored).unwrap_or_default())))
    }
}

/// The name of the plugin, and the rest of the value.
fn under_kms(stored: &[u8]) -> Option<(&[u8], &[u8])> {
    if let Some(envelope) = Envelope::open(stored) {
        return (envelope.provider == KMS.as_bytes()).then_some((envelope.key_name, envelope.body));
    }
    let mut parts = stored.strip_prefix(ETCD_PREFIX)?.strip_prefix(b"kms:v2:")?.splitn(2, |&byte| byte == b':');
    parts.next().zip(parts.next())
}

/// `PROVIDER:NAME` or `kms:NAME:KEY-ID` of a value of either store. `None` if it is not encrypted.
pub(super) fn label(stored: &[u8]) -> Option<String> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(&bytes[..bytes.len().min(256)]).into_owned();
    if let Some((name, value)) = under_kms(stored) {
        return Some(format!("{KMS}:{}:{}", text(name), Wrapped::of(value).unwrap_or_default().key_id));
    }
    if let Some(Envelope { provider, key_name, .. }) = Envelope::open(stored) {
        return (!provider.is_empty()).then(|| format!("{}:{}", text(provider), text(key_name)));
    }
    let mut parts = stored.strip_prefix(ETCD_PREFIX)?.splitn(4, |&byte| byte == b':').map(text);
    let (provider, name) = (parts.next().unwrap_or_default(), parts.nth(1).unwrap_or_default());
    Some(format!("{}:{name}", if provider == KMS { KMS_V1 } else { &provider }))
}
