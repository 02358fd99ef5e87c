//! Carries changes from the informers to the scheduler.

use std::sync::Arc;

use coracle_cluster::{Cluster, Digest, Kind, Outline, Shared, kinds};
use coracle_kinds::Feature;
use coracle_registry::ApiError;
use coracle_runtime::Runtime;
use coracle_schema::Text;
use foldhash::HashSet;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::cache::{Catalog, Table};
use crate::changes::Changes;
use crate::scheduler::Scheduler;

pub trait Feed: Send + Sync {
    fn synced(&self) -> BoxFuture<'_, Result<(), ApiError>>;

    /// Tells the scheduler the present state of each object that has changed.
    fn deliver(&self, scheduler: &mut Scheduler);
}

type Apply<T> = Box<dyn Fn(&mut Scheduler, &Text, Option<Arc<T>>) + Send + Sync>;

struct Followed<T> {
    informer: Shared<T>,
    /// Only keys are queued, each once, however often their objects change.
    changed: Arc<Mutex<HashSet<Text>>>,
    apply: Apply<T>,
}

impl<T: Digest> Feed for Followed<T> {
    fn synced(&self) -> BoxFuture<'_, Result<(), ApiError>> {
        Box::pin(async { self.informer.synced().await.map(drop) })
    }

    fn deliver(&self, scheduler: &mut Scheduler) {
        let changed = std::mem::take(&mut *self.changed.lock());
        changed.iter().for_each(|key| (self.apply)(scheduler, key, self.informer.get(key)));
    }
}

pub struct Feeds {
    pub pods: Box<dyn Feed>,
    pub others: Vec<Box<dyn Feed>>,
}

struct Follower<'a> {
    cluster: &'a Cluster,
    runtime: &'a Runtime,
    wake: &'a Arc<Notify>,
}

impl Follower<'_> {
    fn follow<T: Digest>(&self, kind: &'static Kind, apply: Apply<T>) -> Box<dyn Feed> {
        let (informer, changed) = (self.cluster.informer::<T>(kind), Arc::<Mutex<HashSet<Text>>>::default());
        let (keys, wake) = (changed.clone(), self.wake.clone());
        informer.listen(self.runtime, move |old, new| {
            keys.lock().extend(new.or(old).map(|digest| digest.meta().key.clone()));
            wake.notify_one();
        });
        Box::new(Followed { informer, changed, apply })
    }

    fn table<T: Digest>(
        &self,
        kind: &'static Kind,
        changes: Changes,
        of: fn(&mut Catalog) -> &mut Table<T>,
    ) -> Box<dyn Feed> {
        let apply = move |scheduler: &mut Scheduler, key: &Text, digest| {
            put(of(&mut scheduler.cache.catalog), key, digest);
            scheduler.note(changes);
        };
        self.follow(kind, Box::new(apply))
    }
}

fn put<T>(table: &mut Table<T>, key: &Text, digest: Option<Arc<T>>) -> Option<Arc<T>> {
    match digest {
        Some(digest) => table.insert(key.clone(), digest),
        None => table.remove(key),
    }
}

fn set_namespace(scheduler: &mut Scheduler, name: &Text, namespace: Option<Arc<Outline>>) {
    let old = put(&mut scheduler.cache.catalog.namespaces, name, namespace.clone());
    if namespace.is_some_and(|new| old.is_none_or(|old| old.labels != new.labels)) {
        scheduler.cache.forget_tallies_by_namespace_labels();
        scheduler.note(Changes::PODS);
    }
}

impl Feeds {
    /// `wake` is notified of each change.
    pub fn follow(cluster: &Cluster, runtime: &Runtime, wake: &Arc<Notify>) -> Self {
        let (none, storage, devices) = (Changes::NONE, Changes::STORAGE, Changes::DEVICES);
        let feed = Follower { cluster, runtime, wake };
        let mut others = vec![
            feed.follow(&kinds::NODES, Box::new(Scheduler::set_node)),
            feed.follow(&kinds::NAMESPACES, Box::new(set_namespace)),
            feed.table(&kinds::SERVICES, none, |it| &mut it.services),
            feed.table(&kinds::REPLICA_SETS, none, |it| &mut it.replica_sets),
            feed.table(&kinds::REPLICATION_CONTROLLERS, none, |it| &mut it.replication_controllers),
            feed.table(&kinds::STATEFUL_SETS, none, |it| &mut it.stateful_sets),
            feed.table(&kinds::DISRUPTION_BUDGETS, none, |it| &mut it.budgets),
            feed.table(&kinds::CLAIMS, storage, |it| &mut it.claims),
            feed.table(&kinds::VOLUMES, storage, |it| &mut it.volumes),
            feed.table(&kinds::STORAGE_CLASSES, storage, |it| &mut it.storage_classes),
            feed.table(&kinds::CSI_DRIVERS, storage, |it| &mut it.csi_drivers),
            feed.table(&kinds::CSI_NODES, storage, |it| &mut it.csi_nodes),
            feed.table(&kinds::STORAGE_CAPACITIES, storage, |it| &mut it.capacities),
            feed.table(&kinds::VOLUME_ATTACHMENTS, storage, |it| &mut it.attachments),
            feed.table(&kinds::DEVICE_CLAIMS, devices, |it| &mut it.device_claims),
            feed.table(&kinds::DEVICE_CLASSES, devices, |it| &mut it.device_classes),
            feed.table(&kinds::DEVICE_SLICES, devices, |it| &mut it.device_slices),
        ];
        if cluster.has(Feature::DRADeviceTaintRules) {
            others.push(feed.table(&kinds::DEVICE_TAINT_RULES, devices, |it| &mut it.device_taint_rules));
        }
        Feeds { pods: feed.follow(&kinds::PODS, Box::new(Scheduler::set_pod)), others }
    }
}
