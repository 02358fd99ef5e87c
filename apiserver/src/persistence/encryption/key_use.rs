//! Counts the records under each key, for `coracle status` and so that a start without a needed key stops.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use coracle_registry::Envelope;
use coracle_storage::{Codec, Store};
use serde::{Deserialize, Serialize};

use super::{ETCD_PREFIX, FLAG, IDENTITY, Keyring, Pattern, etcd_label};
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
    /// `PROVIDER:NAME`, or `identity`.
    pub(crate) key: String,
    pub(crate) records: u64,
    /// Whether any of them can be read. One damaged record says nothing about its key.
    #[serde(skip)]
    readable: bool,
}

/// Over the collections that the configuration names.
pub(crate) async fn count(store: &Store, keyring: &Keyring) -> Result<Vec<KeyUse>, coracle_storage::Error> {
    // Only the counts are shown, so nothing has to be decrypted under its key in etcd.
    count_in(store, keyring, "", &|collection| keyring.covers(collection)).await
}

async fn count_in(
    store: &Store,
    keyring: &Keyring,
    etcd_root: &str,
    wanted: &(dyn Fn(&str) -> bool + Sync),
) -> Result<Vec<KeyUse>, coracle_storage::Error> {
    let mut all = Vec::new();
    for collection in
        store.stored_collections().iter().filter(|collection| wanted(collection) && !paths::is_plain(collection))
    {
        let plain_is_read = !keyring.covers(collection) || keyring.keys(collection).any(|key| key.is_none());
        let mut uses: BTreeMap<String, KeyUse> = BTreeMap::new();
        let mut visit = |key: &str, stored: &[u8]| {
            let Some(label) = label(stored) else { return };
            let is_plain = label == IDENTITY;
            let tally = uses.entry(label).or_default();
            tally.records += 1;
            tally.readable = tally.readable
                || if is_plain { plain_is_read } else { keyring.decrypts(etcd_root, collection, key, stored) };
        };
        store.scan_stored(collection, &mut visit).await?;
        all.extend(uses.into_iter().map(|(key, tally)| KeyUse { resource: collection.clone(), key, ..tally }));
    }
    Ok(all)
}

/// `None` for a value that is no object, and so is never encrypted.
fn label(stored: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy;
    match Envelope::open(stored) {
        Some(Envelope { provider: b"", .. }) => Some(IDENTITY.to_owned()),
        Some(Envelope { provider, key_name, .. }) => Some(format!("{}:{}", text(provider), text(key_name))),
        None if stored.starts_with(ETCD_PREFIX) => Some(etcd_label(stored)),
        None => is_etcd_object(stored).then(|| IDENTITY.to_owned()),
    }
}

fn is_etcd_object(plain: &[u8]) -> bool {
    plain.starts_with(b"k8s\0") || plain.starts_with(b"{\"")
}

impl Keyring {
    fn decrypts(&self, etcd_root: &str, collection: &str, key: &str, stored: &[u8]) -> bool {
        if stored.starts_with(ETCD_PREFIX) {
            let etcd_key = format!("{etcd_root}{}{key}", paths::directory(collection));
            return self.open(collection, &etcd_key, stored).is_ok_and(|opened| is_etcd_object(&opened.plain));
        }
        self.decode(collection, key, stored).is_some()
    }

    fn has(&self, KeyUse { resource, key: label, .. }: &KeyUse) -> bool {
        self.keys(resource).flatten().any(|key| *label == format!("{}:{}", key.provider.name(), key.name))
    }
}

/// Runs before anything is written.
pub(crate) async fn check_keys(
    store: &Store,
    keyring: Option<&Keyring>,
    data_dir: &Path,
    etcd_root: &str,
) -> Result<(), StartError> {
    let keyring = keyring.unwrap_or(const { &Keyring { entries: Vec::new() } });
    let path = data_dir.join(EVER_COVERED);
    let before = String::from_utf8_lossy(&data_dir::read(&path)?.unwrap_or_default()).into_owned();
    let named = before.lines().map(str::to_owned).chain(keyring.patterns().map(Pattern::to_string));
    let named: BTreeSet<String> = named.collect();
    let patterns: Vec<Pattern> = named.iter().filter_map(|text| Pattern::parse(text).ok()).collect();
    if patterns.is_empty() {
        return Ok(());
    }

    let wanted = |collection: &str| patterns.iter().any(|pattern| pattern.matches(collection));
    let uses =
        count_in(store, keyring, etcd_root, &wanted).await.map_err(|error| StartError::Bootstrap(error.into()))?;
    let problems = uses.iter().filter(|tally| !tally.readable).map(|tally| {
        let KeyUse { resource, key, records, .. } = tally;
        let cure = match () {
            () if key == IDENTITY => "add the provider identity for them",
            () if keyring.has(tally) => "the secret of that name does not decrypt them; put the right one back",
            () => "add that key for them",
        };
        format!("{records} stored {resource} need the key {key:?}: {cure}")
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
