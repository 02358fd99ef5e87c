//! One server among several on an etcd: it says that it is alive, and takes its turn at running the controllers.
//!
//! ```text
//! masterleases/ADDRESS    an address of the `kubernetes` Service, as kube-apiserver writes it
//! coracle/replicas/ID     a replica, and the fingerprints of its keys
//! coracle/leader          the replica that runs the controllers
//! ```

mod election;
mod members;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coracle_schema::{Type, json, protobuf};
use coracle_storage::{Collection, Entry, Error as StorageError, Store};

use coracle_controllers::{Context, need_a_leader};
use coracle_runtime::Runtime;
use futures_util::future::{join3, try_join};
use openssl::pkey::PKey;
use openssl::x509::X509;
use tokio::sync::{Mutex, watch};

use self::members::Member;
use crate::base::StartError;
use crate::persistence::etcd::{leases, paths, plain_collection};

/// How long a key outlives its replica.
const TIME_TO_LIVE: Duration = Duration::from_secs(15);
const RENEWAL: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(500);
/// A stop does not wait longer for an etcd that is away. The keys expire instead.
const TO_LEAVE: Duration = Duration::from_secs(1);

pub(crate) struct Replica {
    member: Member,
    address: watch::Receiver<SocketAddr>,
    own: Collection,
    leases: Collection,
    /// Whether it has a key among the `leases`. Locked while that is written, so that no renewal follows its removal.
    is_endpoint: Mutex<bool>,
}

/// Writes a key with a new time to live, unless `value` declines. Returns whether it did.
///
/// `value` is shown what is stored. It must differ from that, or the write would change nothing.
async fn renew(
    collection: &Collection,
    key: &str,
    value: &(dyn Fn(Option<&Entry>) -> Option<Bytes> + Sync),
) -> Result<bool, StorageError> {
    loop {
        let stored = collection.get(key, None).await?;
        let Some(value) = value(stored.as_deref()) else { return Ok(false) };
        let written = match stored {
            Some(stored) => collection.update(key, stored.revision(), value, Some(TIME_TO_LIVE)).await,
            None => collection.create(key, value, Some(TIME_TO_LIVE)).await,
        };
        match written {
            Err(StorageError::Conflict | StorageError::NotFound | StorageError::AlreadyExists) => {}
            outcome => return outcome.map(|_| true),
        }
    }
}

/// Removes a key if it is there and `is_own`.
async fn remove(collection: &Collection, key: &str, is_own: impl Fn(&Entry) -> bool) -> Result<(), StorageError> {
    match collection.get(key, None).await?.filter(|stored| is_own(stored)) {
        Some(stored) => collection.delete(key, stored.revision()).await.map(drop),
        None => Ok(()),
    }
}

/// A number that no earlier value of the key has had.
fn serial(stored: Option<&Entry>) -> u64 {
    stored.map_or(1, |stored| stored.revision().get())
}

/// None for a loopback address, which is of no use to a pod, and which kube-apiserver would fail to publish.
fn lease(address: SocketAddr, generation: u64) -> Option<Bytes> {
    if address.ip().to_canonical().is_loopback() {
        return None;
    }
    let subsets = json!([{"addresses": [{"ip": address.ip().to_canonical().to_string()}]}]);
    let endpoints = json!({"metadata": {"generation": generation}, "subsets": subsets});
    Some(protobuf::wrap("v1", "Endpoints", &protobuf::encode(&endpoints, Type::kind("v1", "Endpoints")?)).into())
}

/// Announces a server on etcd to the others. One on RocksDB has none.
///
/// `authority` is left out if the replicas need not share it.
pub(crate) async fn join(
    store: &Store,
    address: watch::Receiver<SocketAddr>,
    data_dir: &Path,
    authority: Option<&X509>,
    signing_key_file: Option<&Path>,
    is_endpoint: bool,
) -> Result<Option<Arc<Replica>>, StartError> {
    if !store.is_shared() {
        return Ok(None);
    }
    let authority = authority.map(|authority| authority.public_key()?.public_key_to_der()).transpose()?;
    let mut keys = Vec::from_iter(authority.map(|key| ("certificate authority", key)));
    let signing_key = signing_key_file.map(Path::to_owned);
    keys.extend(
        token_key(&signing_key.unwrap_or_else(|| data_dir.join("pki/sa.key"))).map(|key| ("service account key", key)),
    );
    let member = Member::new(*address.borrow(), data_dir, &keys);
    let replica = Replica {
        member,
        address,
        own: plain_collection(store, paths::OWN),
        leases: leases(store),
        is_endpoint: is_endpoint.into(),
    };
    // An etcd that is full must still be served, so that objects can be deleted.
    if let Err(error) = replica.announce().await {
        tracing::warn!(%error, "cannot announce this replica yet");
    }
    Ok(Some(Arc::new(replica)))
}

/// The public half. A file that is of no use is for the authenticator to report.
fn token_key(path: &Path) -> Option<Vec<u8>> {
    PKey::private_key_from_pem_passphrase(&std::fs::read(path).ok()?, b"").ok()?.public_key_to_der().ok()
}

/// Starts the controllers at once, or on a replica whenever its turn comes.
pub(crate) async fn start_controllers(
    replica: Option<&Arc<Replica>>,
    runtime: &Runtime,
    controllers: Context,
    first_start: bool,
) {
    if let Some(replica) = replica {
        replica.start(runtime).await;
    }
    let Some(replica) = replica.filter(|_| need_a_leader(&controllers.enabled)) else {
        return coracle_controllers::start(runtime, &controllers, first_start).await;
    };
    replica.lead(runtime, controllers, first_start).await;
}

impl Replica {
    fn lease_key(&self) -> String {
        self.address.borrow().ip().to_canonical().to_string()
    }

    async fn announce(&self) -> Result<(), StorageError> {
        let (mut member, lease_key, member_key) = (self.member.clone(), self.lease_key(), self.member.key());
        member.address = *self.address.borrow();
        let lease = |stored: Option<&Entry>| lease(member.address, serial(stored));
        let record = |stored: Option<&Entry>| Some(member.encode(serial(stored)));
        let is_endpoint = self.is_endpoint.lock().await;
        let renew_lease = async { Ok(*is_endpoint && renew(&self.leases, &lease_key, &lease).await?) };
        try_join(renew_lease, renew(&self.own, &member_key, &record)).await.map(drop)
    }

    /// Has the others take this server out of the `kubernetes` Service.
    async fn withdraw(&self) -> Result<(), StorageError> {
        let mut is_endpoint = self.is_endpoint.lock().await;
        if *is_endpoint {
            remove(&self.leases, &self.lease_key(), |_| true).await?;
            *is_endpoint = false;
        }
        Ok(())
    }

    /// Stays announced, and follows the other replicas, until the server stops.
    async fn start(self: &Arc<Self>, runtime: &Runtime) {
        members::follow(runtime, self.own.clone(), self.member.clone()).await;
        let (replica, draining) = (self.clone(), runtime.draining.clone());
        runtime.spawn(async move {
            draining.cancelled().await;
            // `leave` tries again, and reports a failure.
            let _ = replica.withdraw().await;
        });
        let replica = self.clone();
        runtime.spawn(async move {
            let mut pause = RENEWAL;
            loop {
                tokio::time::sleep(pause).await;
                // The store reports an etcd that is away or full.
                pause = if replica.announce().await.is_ok() { RENEWAL } else { RETRY };
            }
        });
    }

    /// Lets the others take over at once. The server's tasks have ended.
    pub(crate) async fn leave(&self) {
        let (member_key, is_own) = (self.member.key(), |stored: &Entry| self.member.wrote(stored));
        let removals =
            join3(self.withdraw(), remove(&self.own, &member_key, is_own), remove(&self.own, election::KEY, is_own));
        if !matches!(tokio::time::timeout(TO_LEAVE, removals).await, Ok((Ok(()), Ok(()), Ok(())))) {
            tracing::warn!("cannot tell the other replicas of this stop; they notice within {TIME_TO_LIVE:?}");
        }
    }
}
