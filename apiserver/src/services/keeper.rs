//! The task that puts the server's own objects back. It sleeps until one of them changes.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use coracle_storage::{Selection, Start};
use futures_util::future::{join3, select_all};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::Services;
use super::own_objects::{NAME, OwnObjects, PLACES};
use super::patrol::{self, Patrol};
use crate::health::{Health, Severity};
use crate::registry::Registry;
use crate::status::ApiError;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const PAUSE_WITHOUT_WATCH: Duration = Duration::from_secs(1);

pub(crate) struct Keeper {
    objects: OwnObjects,
    /// With the pause before its next round.
    patrol: Option<(Patrol, Duration)>,
    /// Whether the objects have been right at some time since the start.
    settled: bool,
    cluster_ips: watch::Sender<Vec<IpAddr>>,
    /// Why the objects are not right.
    failure: Arc<Mutex<Option<String>>>,
}

impl Keeper {
    /// Makes the objects once, so that the first client finds them. The namespace `default` must exist.
    ///
    /// A failure does not stop the start: its cure may be a request, such as one that deletes an outdated range.
    pub(crate) async fn start(
        services: Arc<Services>,
        registry: Arc<Registry>,
        address: watch::Receiver<SocketAddr>,
    ) -> Self {
        let objects = OwnObjects { services, registry, address };
        let mut patrol = Patrol::default();
        // No node port can be had before the first round.
        let patrolled = objects.patrol(&mut patrol).await;
        let (cluster_ips, failure) = (watch::Sender::default(), Arc::default());
        let mut keeper = Keeper { objects, patrol: Some((patrol, patrolled)), settled: false, cluster_ips, failure };
        keeper.tend().await.unwrap_or_else(|error| report(&error));
        keeper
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
        let (objects, patrol) = (self.objects.clone(), self.patrol.take());
        let Some((mut patrol, mut pause)) = patrol.filter(|_| objects.services.ledger.is_shared()) else {
            return self.keep_tending().await;
        };
        let keep_patrolling = async {
            loop {
                tokio::time::sleep(pause).await;
                pause = objects.patrol(&mut patrol).await;
            }
        };
        tokio::select! {
            never = self.keep_tending() => never,
            never = keep_patrolling => never,
        }
    }

    async fn keep_tending(&mut self) -> Infallible {
        // Here it does not hold up the start. Any change to a claim waits for it, and reports its failure too.
        if let Err(error) = self.objects.services.ledger.repair(&self.objects.registry).await {
            tracing::warn!(error = error.message, "cannot repair the claims on cluster IPs and node ports");
        }
        let mut pause = FIRST_PAUSE;
        loop {
            if let Err(error) = self.tend_until_change(&mut pause).await {
                report(&error);
                tokio::time::sleep(PAUSE_WITHOUT_WATCH).await;
            }
        }
    }

    async fn tend_until_change(&mut self, pause: &mut Duration) -> Result<(), ApiError> {
        let mut watches = Vec::new();
        for (api_version, plural, namespace) in PLACES {
            let key = if namespace.is_empty() { NAME.to_owned() } else { format!("{namespace}/{NAME}") };
            let endpoint = self.objects.registry.endpoint(api_version, plural)?;
            watches.push(endpoint.collection().watch(Selection::key(key), Start::Present).await?);
        }
        self.objects.address.mark_unchanged();
        if self.objects.services.ledger.is_shared() {
            let leases = crate::replicas::leases(self.objects.registry.store());
            watches.push(leases.watch(Selection::all(), Start::Present).await?);
        }
        let outcome = self.tend().await;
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
            let _either = tokio::time::timeout(*pause, change).await;
            *pause = LONGEST_PAUSE.min(*pause * 2);
            return Ok(());
        }
        *pause = FIRST_PAUSE;
        Ok(change.await?)
    }

    async fn tend(&mut self) -> Result<(), ApiError> {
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
    async fn patrol(&self, patrol: &mut Patrol) -> Duration {
        let ledger = &self.services.ledger;
        let Some(bitmap) = &ledger.bitmap else { return patrol::INTERVAL };
        let Err(error) = patrol.round(ledger, bitmap, &self.registry).await else { return patrol::INTERVAL };
        tracing::warn!(error = error.message, "cannot repair the claims on cluster IPs and node ports");
        *patrol = Patrol::default();
        patrol::INTERVAL / 6
    }
}

fn report(error: &ApiError) {
    tracing::warn!(error = error.message, "cannot bring the `kubernetes` Service and its range up to date yet");
}
