//! Everything under etcd's prefix as it lies there, so that no key can go unnoticed.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use coracle_registry::record;
use coracle_schema::Value;
use coracle_storage::{Collection, Decoded, Entry, Layout, Store};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::{CONFIG_MAPS, Migration, Outcome, UNSERVED, store_options};
use crate::base::cluster_authorities::Authorities;
use crate::persistence::encryption::Keyring;
use crate::persistence::etcd::{Failure, Translation, paths, plain_collection};
use crate::persistence::served_version;

/// Directories whose keys speak of running servers, or are made anew from the Services.
const PASSING: [&str; 4] = [paths::MASTER_LEASES, "peerserverleases", paths::OWN, paths::RANGES];
/// Goes before an unserved value in RocksDB, where nothing must take it for a record or a ciphertext.
const UNSERVED_MARK: u8 = 0;

/// One collection, whose keys are paths.
struct Verbatim(Option<Arc<Keyring>>);

impl Layout for Verbatim {
    fn directory(&self, _: &str) -> String {
        String::new()
    }

    fn locate<'a>(&self, path: &'a str) -> Option<(String, &'a str)> {
        Some((String::new(), path))
    }

    fn encode(&self, _: &str, _: &str, value: &Bytes) -> Result<Bytes, Failure> {
        Ok(value.clone())
    }

    /// A value is decrypted after it has been read.
    fn prepare(&self, stored: &[u8]) -> Option<BoxFuture<'_, Result<(), String>>> {
        self.0.as_ref()?.fetch_seed(stored)
    }

    fn decode(&self, _: &str, _: &str, value: Bytes) -> Decoded {
        Decoded { value, outdated: false }
    }
}

/// A key as RocksDB holds it.
pub(super) struct Item {
    pub(super) collection: String,
    pub(super) key: String,
    pub(super) value: Bytes,
}

pub(super) struct RawEtcd {
    pub(super) store: Store,
    pub(super) keys: Collection,
    pub(super) root: String,
    pub(super) translation: Translation,
    /// By the name of their definition.
    kinds: Arc<Mutex<HashMap<String, String>>>,
}

pub(super) fn top_directory(path: &str) -> &str {
    path.split('/').next().unwrap_or_default()
}

pub(super) fn version_path() -> String {
    format!("{}/{}", paths::OWN, served_version::KEY)
}

pub(super) fn is_passing(path: &str) -> bool {
    PASSING.contains(&top_directory(path))
}

impl RawEtcd {
    pub(super) async fn connect(migration: &Migration, keyring: Option<Arc<Keyring>>) -> Outcome<Self> {
        let store = migration.etcd.connect(Arc::new(Verbatim(keyring.clone())), store_options(None)).await?;
        let (translation, kinds) = (Translation::new(keyring), Arc::<Mutex<HashMap<String, String>>>::default());
        let known = kinds.clone();
        translation.set_kinds(move |collection| known.lock().get(collection).cloned());
        Ok(RawEtcd { keys: plain_collection(&store, ""), store, root: migration.etcd.root(), translation, kinds })
    }

    pub(super) fn size(&self) -> u64 {
        self.store.stats().collections.iter().map(|collection| collection.objects).sum()
    }

    /// Takes in a definition's record. One that cannot be read is reported when it is copied.
    pub(super) fn define(&self, name: &str, definition: &[u8]) {
        let Some(object) = record::body(definition).ok().and_then(|body| coracle_schema::json::read(body).ok()) else {
            return;
        };
        let kinds = [&object["status"]["acceptedNames"]["kind"], &object["spec"]["names"]["kind"]];
        if let Some(kind) = kinds.into_iter().filter_map(|kind| kind.as_str()).find(|kind| !kind.is_empty()) {
            self.kinds.lock().insert(name.to_owned(), kind.to_owned());
        }
    }

    pub(super) fn serves(&self, collection: &str) -> bool {
        !paths::versions(collection).is_empty() || self.kinds.lock().contains_key(collection)
    }

    pub(super) fn to_item(&self, path: &str, stored: &[u8]) -> Result<Item, Failure> {
        Ok(match paths::locate(path).filter(|(collection, _)| self.serves(collection)) {
            Some((collection, key)) => {
                let value = self.translation.read(&collection, &format!("{}{path}", self.root), stored)?;
                Item { collection, key: key.to_owned(), value }
            }
            None => {
                let value = [&[UNSERVED_MARK], stored].concat().into();
                Item { collection: UNSERVED.to_owned(), key: path.to_owned(), value }
            }
        })
    }

    /// The paths of all that the bytes at `path` hold and `item` does not.
    pub(super) fn lost_in(&self, item: &Item, path: &str, stored: &[u8]) -> Result<Vec<String>, Failure> {
        if item.collection == UNSERVED {
            return Ok(Vec::new());
        }
        self.translation.lost_in_record(&item.collection, &format!("{}{path}", self.root), stored, &item.value)
    }

    /// An object that cannot be read counts as absent here, and is reported when it is copied.
    pub(super) fn object(&self, entry: &Entry) -> Option<Value> {
        let item = self.to_item(entry.key(), entry.value()).ok()?;
        coracle_schema::json::read(record::body(&item.value).ok()?).ok()
    }

    pub(super) async fn authorities(&self) -> Outcome<Authorities> {
        Authorities::read(|namespace, name| async move {
            let found = self.keys.get(&format!("{CONFIG_MAPS}/{namespace}/{name}"), None).await?;
            Ok(found.and_then(|entry| self.object(&entry)))
        })
        .await
    }

    /// The path and the value in etcd.
    pub(super) fn to_stored(&self, collection: &str, key: &str, value: &Bytes) -> Result<(String, Bytes), Failure> {
        if collection == UNSERVED {
            return Ok((key.to_owned(), value.slice(value.len().min(1)..)));
        }
        let path = format!("{}{key}", paths::directory(collection));
        let stored = self.translation.encode(collection, &format!("{}{path}", self.root), value)?;
        Ok((path, stored))
    }
}
