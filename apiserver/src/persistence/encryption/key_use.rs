//! Counts the records under each key, for `coracle status` and so that no configuration without a needed key is used.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use coracle_registry::Envelope;
use coracle_storage::Store;
use serde::{Deserialize, Serialize};

use super::keys::{self, ETCD_PREFIX, KMS_V1, Keys};
use super::kms::Wrapped;
use super::{FLAG, IDENTITY, Keyring, Pattern};
use crate::base::StartError;
use crate::base::data_dir::{self, Durability};
use crate::persistence::etcd::paths;

/// Lists the resources that a configuration has ever named, so that a start has no others to read through.
/// It lies beside the keys, and so is part of a snapshot.
const EVER_COVERED: &str = "pki/encrypted-resources";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct KeyUse {
    pub(crate) resource: String,
    /// `PROVIDER:NAME`, `kms:NAME:KEY-ID`, or `identity`.
    pub(crate) key: String,
    pub(crate) records: u64,
    /// Whether any of them can be read. One damaged record says nothing about its key.
    #[serde(skip)]
    readable: bool,
}

pub(super) struct Places {
    data_dir: PathBuf,
    etcd_root: String,
}

/// Is given the collection, the key and the stored bytes.
type IsReadable<'a> = &'a (dyn Fn(&str, &str, &[u8]) -> bool + Sync);

/// Over the collections that the configuration names.
pub(crate) async fn count(store: &Store, keyring: &Keyring) -> Result<Vec<KeyUse>, coracle_storage::Error> {
    let keys = keyring.present();
    count_in(store, &collections(store, |collection| keys.covers(collection)), &|_, _, _| true).await
}

fn collections(store: &Store, wanted: impl Fn(&str) -> bool) -> Vec<String> {
    store.stored_collections().into_iter().filter(|name| wanted(name) && !paths::is_plain(name)).collect()
}

async fn count_in(
    store: &Store,
    collections: &[String],
    is_readable: IsReadable<'_>,
) -> Result<Vec<KeyUse>, coracle_storage::Error> {
    let mut all = Vec::new();
    for collection in collections {
        let mut uses: BTreeMap<String, KeyUse> = BTreeMap::new();
        let mut visit = |key: &str, stored: &[u8]| {
            let Some(label) = label(stored) else { return };
            let tally = uses.entry(label).or_default();
            tally.records += 1;
            tally.readable = tally.readable || is_readable(collection, key, stored);
        };
        store.scan_stored(collection, &mut visit).await?;
        all.extend(uses.into_iter().map(|(key, tally)| KeyUse { resource: collection.clone(), key, ..tally }));
    }
    Ok(all)
}

/// `None` for a value that is no object, and so is never encrypted.
fn label(stored: &[u8]) -> Option<String> {
    let is_object = Envelope::open(stored).is_some() || is_etcd_object(stored);
    keys::label(stored).or_else(|| is_object.then(|| IDENTITY.to_owned()))
}

fn is_etcd_object(plain: &[u8]) -> bool {
    plain.starts_with(b"k8s\0") || plain.starts_with(b"{\"")
}

impl Keys {
    fn can_read(&self, etcd_root: &str, collection: &str, key: &str, stored: &[u8]) -> bool {
        if keys::label(stored).is_none() {
            return !self.covers(collection) || self.of(collection).any(|key| key.is_none());
        }
        // A plugin that is away may well have the key, and the server waits for it.
        if let Some((plugin, _)) = self.plugin_of(stored).filter(|(plugin, _)| plugin.problem().is_some()) {
            return self.of(collection).flatten().any(|key| key.name() == plugin.name);
        }
        if stored.starts_with(ETCD_PREFIX) {
            let etcd_key = format!("{etcd_root}{}{key}", paths::directory(collection));
            return self.open(collection, &etcd_key, stored).is_ok_and(|opened| is_etcd_object(&opened.plain));
        }
        self.decode(collection, key, stored).is_some()
    }

    fn cure(&self, KeyUse { resource, key: label, .. }: &KeyUse) -> &'static str {
        let label = format!("{label}:");
        let named = |key: &&keys::Key| label.starts_with(&format!("{}:{}:", key.provider(), key.name()));
        match self.of(resource).flatten().find(named) {
            Some(keys::Key::Given(_)) => "the secret of that name does not decrypt them; put the right one back",
            Some(keys::Key::Kms(_)) => "the plugin of that name does not decrypt them; give it that key back",
            None if label.starts_with(IDENTITY) => "add the provider identity for them",
            None if label.starts_with(KMS_V1) => "KMS v1 is not supported; have kube-apiserver rewrite them under v2",
            None => "add that key for them",
        }
    }

    /// Asks the plugins that are well for every seed that the collections name.
    async fn fetch_seeds(&self, store: &Store, collections: &[String]) -> Result<(), coracle_storage::Error> {
        let mut wanted: HashMap<String, HashSet<Wrapped>> = HashMap::new();
        let mut visit = |_: &str, stored: &[u8]| {
            if let Some((plugin, value)) = self.plugin_of(stored) {
                wanted.entry(plugin.name.clone()).or_default().extend(Wrapped::of(value));
            }
        };
        for collection in if self.plugins.is_empty() { &[] } else { collections } {
            store.scan_stored(collection, &mut visit).await?;
        }
        for plugin in &self.plugins {
            if plugin.problem().is_none() {
                plugin.fetch_all(wanted.remove(&plugin.name).into_iter().flatten().collect()).await;
            }
        }
        Ok(())
    }
}

/// Runs before anything is written.
pub(crate) async fn check_keys(
    store: &Store,
    keyring: Option<&Keyring>,
    data_dir: &Path,
    etcd_root: &str,
) -> Result<(), StartError> {
    let places = Places { data_dir: data_dir.to_owned(), etcd_root: etcd_root.to_owned() };
    let Some(keyring) = keyring else { return check(store, &Keys::default(), &places).await };
    check(store, &keyring.present(), keyring.places.get_or_init(|| places)).await
}

pub(super) async fn check(store: &Store, keys: &Keys, places: &Places) -> Result<(), StartError> {
    let path = places.data_dir.join(EVER_COVERED);
    let before = String::from_utf8_lossy(&data_dir::read(&path)?.unwrap_or_default()).into_owned();
    let named = before.lines().map(str::to_owned).chain(keys.patterns().map(Pattern::to_string));
    let named: BTreeSet<String> = named.collect();
    let patterns: Vec<Pattern> = named.iter().filter_map(|text| Pattern::parse(text).ok()).collect();
    if patterns.is_empty() {
        return Ok(());
    }

    let wanted = collections(store, |collection| patterns.iter().any(|pattern| pattern.matches(collection)));
    let unread = |error: coracle_storage::Error| StartError::Bootstrap(error.into());
    keys.fetch_seeds(store, &wanted).await.map_err(unread)?;
    let is_readable =
        |collection: &str, key: &str, stored: &[u8]| keys.can_read(&places.etcd_root, collection, key, stored);
    let uses = count_in(store, &wanted, &is_readable).await.map_err(unread)?;
    let problems = uses.iter().filter(|tally| !tally.readable).map(|tally| {
        let KeyUse { resource, key, records, .. } = tally;
        format!("{records} stored {resource} need the key {key:?}: {}", keys.cure(tally))
    });
    let problems: Vec<String> = problems.take(8).collect();
    if !problems.is_empty() {
        return Err(StartError::Flag { flag: FLAG, problem: problems.join("; ") });
    }

    let after: String = named.iter().flat_map(|text| [text, "\n"]).collect();
    if after != before {
        path.parent().map(data_dir::create).transpose()?;
        data_dir::write(&path, after.as_bytes(), Durability::Synced)?;
    }
    Ok(())
}
