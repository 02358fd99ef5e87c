//! One queue of a controller, and what runs its keys.

use std::sync::Arc;
use std::time::Duration;

use coracle_registry::{ApiError, Reason};
use coracle_runtime::{Queue, Runtime};
use coracle_schema::Text;
use futures_util::future::BoxFuture;

use crate::{Client, Cluster, Digest, Identity, Kind, Plan, Shared};

/// Lets a burst of changes to an owner's objects become one look, and one write of its status.
const BURST: Duration = Duration::from_millis(20);
/// After a plan was found out of date. The change behind that usually brings its key back sooner.
const AFTER_CONFLICT: Duration = Duration::from_millis(100);

type Reconcile = Box<dyn Fn(Text) -> BoxFuture<'static, Result<Plan, ApiError>> + Send + Sync>;

pub struct Worker {
    pub client: Client,
    pub trigger: Trigger,
    runtime: Runtime,
    name: &'static str,
}

/// Puts keys into a worker's queue. Cheap to clone.
#[derive(Clone)]
pub struct Trigger(Arc<Queue<Text>>);

impl Trigger {
    pub fn now(&self, key: &str) {
        self.0.add(key.into());
    }

    /// For a change of which more are likely to follow.
    pub fn soon(&self, key: &str) {
        self.after(key, BURST);
    }

    pub fn after(&self, key: &str, delay: Duration) {
        self.0.add_after(key.into(), delay);
    }
}

impl Worker {
    /// It ends when `runtime` stops.
    pub fn new(cluster: &Cluster, runtime: &Runtime, identity: Identity) -> Self {
        let client = Client::new(cluster, runtime, identity);
        Worker { client, trigger: Trigger(Queue::new()), runtime: runtime.clone(), name: identity.queue }
    }

    /// Calls `react` with the old digest and the new one: for each object now, and then at each change.
    pub fn on_change<T: Digest>(
        &self,
        informer: &Shared<T>,
        react: impl Fn(&Trigger, Option<&T>, Option<&T>) + Send + Sync + 'static,
    ) -> &Self {
        let trigger = self.trigger.clone();
        informer.listen(&self.runtime, move |old, new| react(&trigger, old.map(Arc::as_ref), new.map(Arc::as_ref)));
        self
    }

    /// The same, for each of the two digests by itself.
    pub fn on_either<T: Digest>(
        &self,
        informer: &Shared<T>,
        react: impl Fn(&Trigger, &T) + Send + Sync + 'static,
    ) -> &Self {
        self.on_change(informer, move |trigger, old, new| old.into_iter().chain(new).for_each(|it| react(trigger, it)))
    }

    /// Looks at each object of a kind, by its key, whenever it changes.
    pub fn on_each(&self, kind: &'static Kind) -> &Self {
        self.on_change(&self.client.cluster().outlines(kind), |trigger, old, new| {
            new.or(old).into_iter().for_each(|object| trigger.now(&object.key));
        })
    }

    /// Carries out the plan that `reconcile` gives for each key. No key runs twice at once.
    pub fn start<Planning>(&self, reconcile: impl Fn(Cluster, Text) -> Planning + Send + Sync + 'static)
    where
        Planning: Future<Output = Result<Plan, ApiError>> + Send + 'static,
    {
        let cluster = self.client.cluster().clone();
        self.start_boxed(Box::new(move |key| Box::pin(reconcile(cluster.clone(), key))));
    }

    /// Not generic, so that one copy of the queue's code serves all controllers.
    fn start_boxed(&self, reconcile: Reconcile) {
        let shared = Arc::new((reconcile, self.client.clone(), self.trigger.0.clone()));
        self.trigger.0.start(&self.runtime, self.name, move |key: Text| {
            let shared = shared.clone();
            async move {
                let (reconcile, client, queue) = &*shared;
                let outcome = async {
                    let plan = reconcile(key.clone()).await?;
                    plan.wake_date.into_iter().for_each(|date| queue.add_at(key.clone(), date));
                    plan.wake_delay.into_iter().for_each(|delay| queue.add_after(key.clone(), delay));
                    client.run(plan).await
                };
                match outcome.await {
                    Err(error) if error.reason == Reason::Conflict => queue.add_after(key, AFTER_CONFLICT),
                    outcome => outcome?,
                }
                Ok(())
            }
        });
    }
}
