//! Who the replicas are, and whether they have the same keys.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use coracle_runtime::Runtime;
use coracle_runtime::health::Severity;
use coracle_storage::{At, Collection, Entry, Error as StorageError, Selection, Start};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::RETRY;

const DIRECTORY: &str = "replicas/";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Member {
    /// The same after a restart, so that a replica need not wait for its own keys to expire.
    id: String,
    host: String,
    pub(super) address: SocketAddr,
    /// The fingerprint of each public key, by what it is for.
    keys: BTreeMap<String, String>,
    serial: u64,
}

fn fingerprint(bytes: &[u8]) -> String {
    openssl::sha::sha256(bytes)[..12].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Member {
    pub(super) fn new(address: SocketAddr, data_dir: &Path, public_keys: &[(&str, Vec<u8>)]) -> Self {
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().to_owned();
        let place = format!("{host} {} ", address.ip());
        let id = fingerprint(&[place.as_bytes(), data_dir.as_os_str().as_bytes()].concat());
        let keys = public_keys.iter().map(|(name, key)| (name.to_string(), fingerprint(key))).collect();
        Member { id, host, address, keys, serial: 0 }
    }

    pub(super) fn key(&self) -> String {
        format!("{DIRECTORY}{}", self.id)
    }

    pub(super) fn encode(&self, serial: u64) -> Bytes {
        serde_json::to_vec(&Member { serial, ..self.clone() }).unwrap_or_default().into()
    }

    pub(super) fn wrote(&self, stored: &Entry) -> bool {
        serde_json::from_slice::<Member>(stored.value()).is_ok_and(|writer| writer.id == self.id)
    }

    /// Names the other replica if a client of one would not be at home on the other.
    fn difference(&self, other: &Member) -> Option<String> {
        let differs = |(name, key): &(&String, &String)| other.keys.get(*name).is_some_and(|theirs| theirs != *key);
        let names: Vec<&str> = self.keys.iter().filter(differs).map(|(name, _)| name.as_str()).collect();
        let Member { address, host, .. } = other;
        (!names.is_empty()).then(|| format!("the replica at {address} on {host:?} has another {}", names.join(" and ")))
    }
}

struct Members {
    collection: Collection,
    own: Member,
    strangers: Mutex<String>,
}

/// Keeps the check `replica-keys`.
pub(super) async fn follow(runtime: &Runtime, collection: Collection, own: Member) {
    let members = Arc::new(Members { collection, own, strangers: Mutex::default() });
    // The task tries again, and the store reports an etcd that is away.
    let _ = members.compare().await;
    let checked = members.clone();
    runtime.health.add("replica-keys", Severity::Degraded, move || match checked.strangers.lock().as_str() {
        "" => Ok(()),
        strangers => Err(format!("{strangers}; give all replicas the same pki directory")),
    });
    runtime.spawn(async move {
        loop {
            let Err(_) = members.keep_comparing().await;
            tokio::time::sleep(RETRY).await;
        }
    });
}

impl Members {
    async fn keep_comparing(&self) -> Result<Infallible, StorageError> {
        let mut changes = self.collection.watch(Selection::prefix(DIRECTORY), Start::Present).await?;
        loop {
            self.compare().await?;
            changes.next().await?;
        }
    }

    async fn compare(&self) -> Result<(), StorageError> {
        let entries = self.collection.list(&Selection::prefix(DIRECTORY), At::Present, None).await?.entries;
        let members = entries.iter().filter_map(|entry| serde_json::from_slice::<Member>(entry.value()).ok());
        let strangers = members.filter_map(|member| self.own.difference(&member)).collect::<Vec<_>>().join("; ");
        if std::mem::replace(&mut *self.strangers.lock(), strangers.clone()) != strangers && !strangers.is_empty() {
            tracing::warn!(strangers, "the replicas do not share their keys");
        }
        Ok(())
    }
}
