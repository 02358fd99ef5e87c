//! The one task that owns the scheduler. It feeds it, and carries out its jobs without waiting for them.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use coracle_cluster::{Client, Cluster, Identity, Plan, Write, kinds};
use coracle_kinds::Feature;
use coracle_registry::ApiError;
use coracle_runtime::Runtime;
use coracle_runtime::health::Severity;
use futures_util::FutureExt;
use futures_util::future::try_join_all;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::devices::Target;
use crate::digest::SCHEDULER_NAME;
use crate::feeds::Feeds;
use crate::scheduler::{Job, Receipt, Scheduler, Work};
use crate::writes;

const IDENTITY: Identity = Identity {
    queue: "scheduler",
    account: "system:kube-scheduler",
    component: SCHEDULER_NAME,
    field_manager: "kube-scheduler",
};
/// Jobs in flight share commits. With this many, the queue waits.
const MAX_JOBS: usize = 256;
/// For how long decisions may keep a thread from other tasks.
const SLICE: Duration = Duration::from_millis(2);
const AFTER_FAILED_READ: Duration = Duration::from_secs(1);
/// Long enough for the bindings that were in flight to land.
const AFTER_PANIC: Duration = Duration::from_secs(15);
/// Fewer failed jobs in a row than this are the ordinary races with other writers.
const FAILURES_TO_REPORT: u32 = 5;

type Finished = Vec<(Receipt, Result<(), String>)>;

struct Driver {
    runtime: Runtime,
    client: Client,
    scheduler: Scheduler,
    feeds: Feeds,
    wake: Arc<Notify>,
    finished: Arc<Mutex<Finished>>,
    jobs: usize,
    /// How many jobs have failed in a row, and why the last did.
    failures: (u32, String),
    /// What its health check says.
    problem: Arc<Mutex<Option<String>>>,
}

pub async fn run(cluster: Cluster, runtime: Runtime) {
    let problem = Arc::<Mutex<Option<String>>>::default();
    let shown = problem.clone();
    let check = runtime
        .health
        .add("controller/scheduler", Severity::Degraded, move || shown.lock().clone().map_or(Ok(()), Err));
    let _check = runtime.health.until_dropped(check);
    loop {
        let term = runtime.child();
        let _ = AssertUnwindSafe(Driver::new(&cluster, &term, problem.clone()).run()).catch_unwind().await;
        term.stopping.cancel();
        tracing::error!("the scheduler panicked, and will start again");
        *problem.lock() = Some("it panicked, and will start again".to_owned());
        tokio::time::sleep(AFTER_PANIC).await;
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.scheduler.metrics.set_pending([0; 4]);
    }
}

impl Driver {
    fn new(cluster: &Cluster, runtime: &Runtime, problem: Arc<Mutex<Option<String>>>) -> Self {
        let (mut scheduler, wake) = (Scheduler::default(), Arc::default());
        scheduler.metrics = runtime.metrics.scheduling().clone();
        scheduler.cache.catalog.has_extended_devices = cluster.has(Feature::DRAExtendedResource);
        let (client, feeds) = (Client::new(cluster, runtime, IDENTITY), Feeds::follow(cluster, runtime, &wake));
        Driver {
            runtime: runtime.clone(),
            client,
            scheduler,
            feeds,
            wake,
            finished: Arc::default(),
            jobs: 0,
            failures: Default::default(),
            problem,
        }
    }

    async fn run(mut self) {
        loop {
            self.take_news();
            if !self.has_work() {
                match self.scheduler.queue.next_deadline() {
                    Some(deadline) => drop(tokio::time::timeout_at(deadline.into(), self.wake.notified()).await),
                    None => self.wake.notified().await,
                }
            } else if let Err(error) = self.catch_up().await {
                tracing::warn!(error = error.message, "the scheduler cannot read the cluster");
                *self.problem.lock() = Some(format!("it cannot read the cluster: {}", error.message));
                tokio::time::sleep(AFTER_FAILED_READ).await;
            } else {
                self.decide();
                tokio::task::yield_now().await;
            }
        }
    }

    fn has_work(&self) -> bool {
        self.jobs < MAX_JOBS && self.scheduler.queue.first().is_some()
    }

    fn take_news(&mut self) {
        let now = self.runtime.clock.now();
        for (receipt, outcome) in std::mem::take(&mut *self.finished.lock()) {
            self.jobs -= 1;
            self.failures = match &outcome {
                Ok(()) => Default::default(),
                Err(error) => (self.failures.0.saturating_add(1), error.clone()),
            };
            self.scheduler.finish(receipt, outcome, now);
        }
        self.feeds.others.iter().chain([&self.feeds.pods]).for_each(|feed| feed.deliver(&mut self.scheduler));
        self.scheduler.queue.advance(now.steady);
        self.scheduler.report_pending();
        if self.scheduler.queue.is_empty() {
            self.failures = Default::default();
        }
        let (count, error) = &self.failures;
        *self.problem.lock() = (*count >= FAILURES_TO_REPORT).then(|| format!("{count} writes have failed: {error}"));
    }

    /// Afterwards the cache has the writes of every finished job and of any earlier scheduler, and all that was written
    /// before the newest pod that it knows.
    async fn catch_up(&mut self) -> Result<(), ApiError> {
        self.feeds.pods.synced().await?;
        self.feeds.pods.deliver(&mut self.scheduler);
        try_join_all(self.feeds.others.iter().map(|feed| feed.synced())).await?;
        self.feeds.others.iter().for_each(|feed| feed.deliver(&mut self.scheduler));
        Ok(())
    }

    fn decide(&mut self) {
        let (now, began) = (self.runtime.clock.now(), Instant::now());
        while self.has_work() && began.elapsed() < SLICE {
            let Some(Job { receipt, work }) = self.scheduler.step(now) else { continue };
            let (client, finished, wake) = (self.client.clone(), self.finished.clone(), self.wake.clone());
            self.jobs += 1;
            self.runtime.spawn(async move {
                let outcome = AssertUnwindSafe(carry_out(&client, work)).catch_unwind().await;
                let outcome = outcome.unwrap_or_else(|_| Err(ApiError::internal("a write panicked")));
                finished.lock().push((receipt, outcome.map_err(|error| error.message.clone())));
                wake.notify_one();
            });
        }
    }
}

async fn carry_out(client: &Client, work: Work) -> Result<(), ApiError> {
    let (pod, node, preparation) = match work {
        Work::Plan(plan) => return client.run(plan).await,
        Work::Prepare(pod, node, preparation) => (pod, node, preparation),
    };
    let volumes = preparation.volumes.iter().map(|choice| choice.write());
    client.run(Plan::of(volumes.chain(writes::nominate(&pod, &node)))).await?;
    for choice in &preparation.devices {
        let claim = match &choice.claim {
            Target::Existing(claim) => claim.meta.clone(),
            Target::New(claim, _) => {
                client.run(Write::create(&kinds::DEVICE_CLAIMS, claim.clone()).into()).await?;
                let Some(made) = client.cluster().get(&kinds::DEVICE_CLAIMS, &choice.key).await? else { continue };
                made.meta
            }
        };
        client.run(choice.plan(&claim, &pod, client.cluster().now())).await?;
    }
    Ok(())
}
