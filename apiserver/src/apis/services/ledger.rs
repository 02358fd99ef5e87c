//! Claims in the store, and the locks under which they change.
//!
//! The claim on an address is an IPAddress object. The claim on a node port is a key in a collection that is not
//! served: `30080 -> namespace/name`. In etcd it is a bit in the [`Bitmap`] instead, which has no owner.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use coracle_kinds::IpFamily;
use coracle_registry::{ApiError, Call, Endpoint, Exemption, Object, Reason, Registry};
use coracle_schema::{Value, json};
use coracle_storage::{Collection, Entry, Error as StorageError, Store};
use futures_util::future::join_all;
use tokio::sync::{Mutex, OwnedMutexGuard, OwnedRwLockReadGuard, RwLock};

use super::bitmap::Bitmap;
use super::claim::{Claim, Owner};
use super::{NETWORKING, repair};
use crate::persistence::etcd::plain_collection;

/// Part of the disk format.
pub(crate) const NODE_PORTS: &str = "servicenodeports";
/// The label, and its value, on the IPAddresses that the server may free.
pub(super) const MANAGED_BY: (&str, &str) = ("ipaddress.kubernetes.io/managed-by", "ipallocator.k8s.io");
/// How many Services can have writes under way together.
const TURNS: usize = 64;

pub(super) struct Ledger {
    pub(super) ports: Collection,
    /// Set if other servers share the store. The locks here then say nothing about their writes.
    pub(super) bitmap: Option<Bitmap>,
    /// Claims that a request has picked and may not have written yet.
    pub(super) reserved: parking_lot::Mutex<HashSet<Claim>>,
    /// Whether claims and Services may disagree: from the start, and after any failure, until the next repair.
    suspect: AtomicBool,
    /// A repair runs alone, since a claim whose Service is about to be written looks like a leak.
    gate: Arc<RwLock<()>>,
    turns: [Arc<Mutex<()>>; TURNS],
    hasher: RandomState,
    /// Claims are the server's bookkeeping, and no plugin may keep one from being freed.
    pub(super) exemption: Exemption,
}

/// The right to change the claims of one Service.
pub(super) struct Turn {
    _gate: OwnedRwLockReadGuard<()>,
    _service: OwnedMutexGuard<()>,
}

/// A stored claim.
pub(super) struct Record {
    entry: Arc<Entry>,
    pub(super) owner: Option<Owner>,
}

pub(super) fn addresses(registry: &Arc<Registry>) -> Result<Endpoint, ApiError> {
    registry.endpoint(NETWORKING, "ipaddresses")
}

/// The claims that the Service needs as it is stored now.
pub(super) async fn in_use(registry: &Arc<Registry>, owner: &Owner) -> Result<HashSet<Claim>, ApiError> {
    let service = registry.endpoint("v1", "services")?.find(&owner.namespace, &owner.name).await?;
    Ok(service.as_ref().map(Claim::held_by).unwrap_or_default())
}

impl Ledger {
    pub(super) fn new(store: &Store, node_ports: &RangeInclusive<u16>, exemption: Exemption) -> Self {
        Ledger {
            ports: plain_collection(store, NODE_PORTS),
            bitmap: store.is_shared().then(|| Bitmap::new(store, node_ports.clone())),
            reserved: Default::default(),
            suspect: AtomicBool::new(true),
            gate: Arc::default(),
            turns: std::array::from_fn(|_| Arc::default()),
            hasher: RandomState::new(),
            exemption,
        }
    }

    pub(super) fn is_shared(&self) -> bool {
        self.bitmap.is_some()
    }

    pub(super) async fn turn(&self, registry: &Arc<Registry>, owner: &Owner) -> Turn {
        // One unreadable Service must not stop all the others, and the claims that exist still hold.
        if let Err(error) = self.repair(registry).await {
            tracing::warn!(error = error.message, "cannot repair the claims on cluster IPs and node ports");
        }
        let gate = self.gate.clone().read_owned().await;
        let service = self.turns[self.hasher.hash_one(owner) as usize % TURNS].clone();
        Turn { _gate: gate, _service: service.lock_owned().await }
    }

    /// Has the next turn begin with a repair.
    pub(super) fn doubt(&self) {
        self.suspect.store(true, Ordering::SeqCst);
    }

    /// Makes claims and Services agree, if there is any doubt that they do. Shared ones are left to `SharedRepair`.
    pub(super) async fn repair(&self, registry: &Arc<Registry>) -> Result<(), ApiError> {
        if !self.is_shared() && self.suspect.load(Ordering::SeqCst) {
            let _alone = self.gate.write().await;
            if self.suspect.load(Ordering::SeqCst) {
                repair::run(self, registry).await?;
                self.suspect.store(false, Ordering::SeqCst);
            }
        }
        Ok(())
    }

    fn collection(&self, registry: &Arc<Registry>, claim: Claim) -> Result<Collection, ApiError> {
        Ok(match claim {
            Claim::Address(_) => addresses(registry)?.raw(self.exemption).clone(),
            Claim::Port(_) => self.ports.clone(),
        })
    }

    pub(super) async fn exists(&self, registry: &Arc<Registry>, claim: Claim) -> Result<bool, ApiError> {
        if let (Some(bitmap), Claim::Port(port)) = (&self.bitmap, claim) {
            return bitmap.has(port).await;
        }
        Ok(self.collection(registry, claim)?.get(&claim.to_string(), None).await?.is_some())
    }

    pub(super) async fn find(&self, registry: &Arc<Registry>, claim: Claim) -> Result<Option<Record>, ApiError> {
        let Some(entry) = self.collection(registry, claim)?.get(&claim.to_string(), None).await? else {
            return Ok(None);
        };
        let owner = match claim {
            Claim::Address(_) => Owner::of_address(&addresses(registry)?.value(&Object::Stored(entry.clone()))?),
            Claim::Port(_) => Owner::from_key(entry.value()),
        };
        Ok(Some(Record { entry, owner }))
    }

    pub(super) async fn belongs_to(
        &self,
        registry: &Arc<Registry>,
        claim: Claim,
        owner: &Owner,
    ) -> Result<bool, ApiError> {
        Ok(self.find(registry, claim).await?.is_some_and(|record| record.owner.as_ref() == Some(owner)))
    }

    /// Writes a claim unless it exists. Returns whether it is `owner`'s.
    pub(super) async fn claim(&self, registry: &Arc<Registry>, claim: Claim, owner: &Owner) -> Result<bool, ApiError> {
        Ok(self.create(registry, claim, owner).await? || self.belongs_to(registry, claim, owner).await?)
    }

    /// Writes a claim unless it exists. Returns whether it did.
    pub(super) async fn create(&self, registry: &Arc<Registry>, claim: Claim, owner: &Owner) -> Result<bool, ApiError> {
        match (claim, &self.bitmap) {
            (Claim::Address(address), _) => {
                match addresses(registry)?.create(&Call::system("", ""), ip_address(address, owner)).await {
                    Err(error) if error.reason == Reason::AlreadyExists => Ok(false),
                    outcome => outcome.map(|_| true),
                }
            }
            (Claim::Port(port), Some(bitmap)) => bitmap.set(port, true).await,
            (Claim::Port(_), None) => match self.ports.create(&claim.to_string(), owner.to_string().into(), None).await
            {
                Err(StorageError::AlreadyExists) => Ok(false),
                outcome => Ok(outcome.map(|_| true)?),
            },
        }
    }

    /// Deletes a claim if it is `owner`'s.
    pub(super) async fn release(
        &self,
        registry: &Arc<Registry>,
        claim: Claim,
        owner: Option<&Owner>,
    ) -> Result<(), ApiError> {
        if let (Some(bitmap), Claim::Port(port)) = (&self.bitmap, claim) {
            return bitmap.set(port, false).await.map(drop);
        }
        while let Some(Record { entry, .. }) = self.find(registry, claim).await?.filter(|r| r.owner.as_ref() == owner) {
            match self.collection(registry, claim)?.delete(entry.key(), entry.revision()).await {
                Err(StorageError::Conflict | StorageError::NotFound) => {}
                outcome => return Ok(outcome.map(drop)?),
            }
        }
        Ok(())
    }

    /// Deletes those of `claims` that the stored Service does not need. The caller has its turn.
    ///
    /// The store decides, not the outcome of a write: one that failed may have landed all the same.
    pub(super) async fn release_unused(&self, registry: &Arc<Registry>, owner: &Owner, claims: HashSet<Claim>) {
        let outcome = async {
            let used = in_use(registry, owner).await?;
            let releases = claims.difference(&used).map(|&claim| self.release(registry, claim, Some(owner)));
            join_all(releases).await.into_iter().collect::<Result<(), _>>()
        };
        if let Err(error) = outcome.await {
            tracing::warn!(service = %owner, error = error.message, "cannot free cluster IPs and node ports yet");
            self.doubt();
        }
    }
}

fn ip_address(address: IpAddr, owner: &Owner) -> Value {
    let labels = json!({MANAGED_BY.0: MANAGED_BY.1, "ipaddress.kubernetes.io/ip-family": IpFamily::of(address).name()});
    json!({
        "metadata": {"name": address.to_string(), "labels": labels},
        "spec": {"parentRef": {"resource": "services", "namespace": owner.namespace, "name": owner.name}},
    })
}
