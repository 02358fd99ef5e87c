//! The task that puts the server's own objects back. It sleeps until one of them changes.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use coracle_registry::{ApiError, Registry};
use coracle_runtime::Backoff;
use coracle_runtime::health::{Health, Severity};
use coracle_storage::{Selection, Start};
use futures_util::future::{join3, select_all};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Services;
use super::own_objects::{NAME, OwnObjects, OwnServiceSettings, PLACES};
use super::shared_repair::{self, SharedRepair};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const PAUSE_WITHOUT_WATCH: Duration = Duration::from_secs(1);

pub(crate) struct OwnServiceController {
    objects: OwnObjects,
    /// With the pause before its next round.
    shared_repair: Option<(SharedRepair, Duration)>,
    /// Whether the objects have been right at some time since the start.
    settled: bool,
    cluster_ips: watch::Sender<Vec<IpAddr>>,
    /// Why the objects are not right.
    failure: Arc<Mutex<Option<String>>>,
}

impl OwnServiceController {
    /// Makes the objects once, so that the first client finds them. The namespace `default` must exist.
    ///
    /// A failure does not stop the start: its cure may be a request, such as one that deletes an outdated range.
    pub(crate) async fn start(
        services: Arc<Services>,
        registry: Arc<Registry>,
        address: watch::Receiver<SocketAddr>,
        settings: OwnServiceSettings,
    ) -> Self {
        let objects = OwnObjects { services, registry, address, settings };
        let mut shared_repair = SharedRepair::default();
        // No node port can be had before the first round.
        let next_round = objects.shared_repair(&mut shared_repair).await;
        let (cluster_ips, failure) = (watch::Sender::default(), Arc::default());
        let mut own_service = OwnServiceController {
            objects,
            shared_repair: Some((shared_repair, next_round)),
            settled: false,
            cluster_ips,
            failure,
        };
        own_service.reconcile().await.unwrap_or_else(|error| report(&error));
        own_service
    }

    /// Those of the Service `kubernetes`, as it is stored.
    pub(crate) fn cluster_ips(&self) -> watch::Receiver<Vec<IpAddr>> {
        self.cluster_ips.subscribe()
    }

    pub(crate) fn add_check(&self, health: &Health) {
        let failure = self.failure.clone();
        health.add("kubernetes-service", Severity::Degraded, move || failure.lock().clone().map_or(Ok(()), Err));
    }

    pub(crate) async fn run(mut self) -> Infallible {
        let (objects, shared_repair) = (self.objects.clone(), self.shared_repair.take());
        let Some((mut shared_repair, mut pause)) = shared_repair.filter(|_| objects.services.ledger.is_shared()) else {
            return self.keep_reconciling().await;
        };
        let keep_repairing = async {
            loop {
                tokio::time::sleep(pause).await;
                pause = objects.shared_repair(&mut shared_repair).await;
            }
        };
        tokio::select! {
            never = self.keep_reconciling() => never,
            never = keep_repairing => never,
        }
    }

    async fn keep_reconciling(&mut self) -> Infallible {
        // Here it does not hold up the start. Any change to a claim waits for it, and reports its failure too.
        if let Err(error) = self.objects.services.ledger.repair(&self.objects.registry).await {
            tracing::warn!(error = error.message, "cannot repair the claims on cluster IPs and node ports");
        }
        let mut backoff = Backoff::doubling(FIRST_PAUSE, LONGEST_PAUSE);
        loop {
            if let Err(error) = self.reconcile_until_change(&mut backoff).await {
                report(&error);
                tokio::time::sleep(PAUSE_WITHOUT_WATCH).await;
            }
        }
    }

    async fn reconcile_until_change(&mut self, backoff: &mut Backoff) -> Result<(), ApiError> {
        let mut watches = Vec::new();
        for (api_version, plural, namespace) in PLACES {
            let key = if namespace.is_empty() { NAME.to_owned() } else { format!("{namespace}/{NAME}") };
            let endpoint = self.objects.registry.endpoint(api_version, plural)?;
            watches.push(endpoint.stored().watch(Selection::key(key), Start::Present).await?);
        }
        self.objects.address.mark_unchanged();
        if self.objects.services.ledger.is_shared() {
            let leases = crate::persistence::etcd::leases(self.objects.registry.store());
            watches.push(leases.watch(Selection::all(), Start::Present).await?);
        }
        let outcome = self.reconcile().await;
        let change = async {
            tokio::select! {
                (event, ..) = select_all(watches.iter_mut().map(|watch| Box::pin(watch.next()))) => event.map(drop),
                Ok(()) = self.objects.address.changed() => Ok(()),
            }
        };
        if let Err(error) = outcome {
            report(&error);
            // Waiting out the first pause keeps a failure that itself changes something from spinning.
            tokio::time::sleep(FIRST_PAUSE).await;
            let _either = tokio::time::timeout(backoff.next_pause(), change).await;
            return Ok(());
        }
        backoff.reset();
        Ok(change.await?)
    }

    async fn reconcile(&mut self) -> Result<(), ApiError> {
        let outcome = self.put_right().await;
        // Pods dial what is stored, whether or not that could be put right.
        let published = self.objects.cluster_ips().await.map(|stored| drop(self.cluster_ips.send_replace(stored)));
        let outcome = outcome.and(published);
        *self.failure.lock() = outcome.as_ref().err().map(|error| error.message.clone());
        outcome
    }

    async fn put_right(&mut self) -> Result<(), ApiError> {
        let (objects, first) = (&self.objects, !self.settled);
        if !objects.range().await? && first {
            tracing::warn!(
                "the ServiceCIDR `kubernetes` differs from --service-cluster-ip-range and stays in force; \
                 delete it, and the Service `kubernetes`, to have them made from the flag"
            );
        }
        let (status, service, endpoints) =
            join3(objects.range_status(), objects.service(first), objects.endpoints(first)).await;
        status.and(service).and(endpoints)?;
        self.settled = true;
        Ok(())
    }
}

impl OwnObjects {
    /// One round, if claims are shared. Gives the pause before the next.
    async fn shared_repair(&self, shared_repair: &mut SharedRepair) -> Duration {
        let ledger = &self.services.ledger;
        let Some(bitmap) = &ledger.bitmap else { return shared_repair::INTERVAL };
        let Err(error) = shared_repair.round(ledger, bitmap, &self.registry).await else {
            return shared_repair::INTERVAL;
        };
        tracing::warn!(error = error.message, "cannot repair the claims on cluster IPs and node ports");
        *shared_repair = SharedRepair::default();
        shared_repair::INTERVAL / 6
    }
}

fn report(error: &ApiError) {
    tracing::warn!(error = error.message, "cannot bring the `kubernetes` Service and its range up to date yet");
}
