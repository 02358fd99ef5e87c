//! A controller's list of things to look at. A key is in it at most once, so it is no longer than the store is full.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt::Debug;
use std::hash::Hash;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use coracle_registry::{ApiError, Reason};
use coracle_storage::Watch;
use futures_util::future::select_all;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::DropGuard;

use crate::health::{Health, Severity};
use crate::{Backoff, Runtime};

/// How many keys of one lane run at once. Writes in flight together share one synced write.
const CONCURRENCY: usize = 64;
/// A run that takes this long is waiting for a webhook or a backend, and gives its place to the next key.
const STUCK_AFTER: Duration = Duration::from_secs(1);
const MAX_STUCK: usize = 1024;
const BACKOFF: Backoff = Backoff::doubling(Duration::from_millis(10), Duration::from_secs(30));
/// Fewer failures in a row than this are the ordinary races between controllers.
const FAILURES_TO_REPORT: u32 = 5;
/// Lets a burst of changes pass before a key that waited for them runs.
pub const SETTLE: Duration = Duration::from_millis(100);

pub struct Queue<K> {
    state: Mutex<State<K>>,
    wake: Notify,
}

struct State<K> {
    lane_of: fn(&K) -> &str,
    /// Only those that have a key waiting or running.
    lanes: HashMap<String, Lane<K>>,
    /// Those that wait in a lane, and those that must run again when their present run ends.
    wanted: HashSet<K>,
    running: HashSet<K>,
    /// Those that run, and have given up their place.
    stuck: HashSet<K>,
    failing: HashMap<K, Failure>,
    retries: BTreeSet<(Instant, K)>,
    /// The tasks of [`Queue::add_when`].
    waits: HashMap<K, DropGuard>,
}

struct Lane<K> {
    waiting: VecDeque<K>,
    running: usize,
}

/// A controller's check goes with it, since a replica starts its controllers anew for each turn at leading.
struct Registered(Health, u64);

impl Drop for Registered {
    fn drop(&mut self) {
        self.0.remove(self.1);
    }
}

struct Failure {
    count: u32,
    backoff: Backoff,
    error: String,
    retry: Instant,
}

impl<K: Clone + Ord + Hash + Debug + Send + Sync + 'static> Queue<K> {
    pub fn new() -> Arc<Self> {
        Self::in_lanes(|_| "")
    }

    /// Keys of different lanes never wait for each other.
    pub fn in_lanes(lane_of: fn(&K) -> &str) -> Arc<Self> {
        let state = State {
            lane_of,
            lanes: HashMap::new(),
            stuck: HashSet::new(),
            wanted: HashSet::new(),
            running: HashSet::new(),
            failing: HashMap::new(),
            retries: BTreeSet::new(),
            waits: HashMap::new(),
        };
        Arc::new(Queue { state: Mutex::new(state), wake: Notify::new() })
    }

    pub fn add(&self, key: K) {
        self.state.lock().add(key);
        self.wake.notify_one();
    }

    /// Adds `key` when one of the watches has an event, unless it runs before that. Waiting costs nothing.
    pub fn add_on_change(self: &Arc<Self>, runtime: &Runtime, key: K, mut watches: Vec<Watch>) {
        if watches.is_empty() {
            return;
        }
        self.add_when(runtime, key, async move {
            // A failed watch is a reason to look again too.
            let _ = select_all(watches.iter_mut().map(|watch| Box::pin(watch.next()))).await;
            tokio::time::sleep(SETTLE).await;
        });
    }

    /// Adds `key` once `due` ends, unless it runs before that. This replaces what the key was waiting for.
    pub fn add_when(self: &Arc<Self>, runtime: &Runtime, key: K, due: impl Future<Output = ()> + Send + 'static) {
        let (waiting, queue) = (runtime.stopping.child_token(), self.clone());
        self.state.lock().waits.insert(key.clone(), waiting.clone().drop_guard());
        runtime.spawn(waiting.run_until_cancelled_owned(async move {
            due.await;
            queue.add(key);
        }));
    }

    /// Runs `work` on each key, never twice at once for one, and again after a failure. Keys that keep failing
    /// fail the check `controller/NAME`.
    pub fn start<Work>(
        self: &Arc<Self>,
        runtime: &Runtime,
        name: &'static str,
        work: impl Fn(K) -> Work + Send + 'static,
    ) where
        Work: Future<Output = Result<(), ApiError>> + Send,
    {
        let queue = self.clone();
        let check = runtime.health.add(&format!("controller/{name}"), Severity::Degraded, move || {
            match queue.state.lock().failing.iter().find(|(_, failure)| failure.count >= FAILURES_TO_REPORT) {
                Some((key, failure)) => Err(format!("{key:?} has failed {} times: {}", failure.count, failure.error)),
                None => Ok(()),
            }
        });
        let (queue, check) = (self.clone(), Registered(runtime.health.clone(), check));
        runtime.spawn(async move {
            let _check = check;
            let mut running = FuturesUnordered::new();
            loop {
                let (keys, retry) = queue.state.lock().take();
                for key in keys {
                    running.push(queue.run(key.clone(), Box::pin(AssertUnwindSafe(work(key)).catch_unwind())));
                }
                tokio::select! {
                    Some((key, outcome)) = running.next() => {
                        let outcome = outcome.unwrap_or_else(|_| Err(ApiError::internal("the controller panicked")));
                        queue.state.lock().finish(name, key, outcome);
                    }
                    () = queue.wake.notified() => {}
                    () = tokio::time::sleep_until(retry.unwrap_or_else(Instant::now)), if retry.is_some() => {}
                }
                tokio::task::consume_budget().await;
            }
        });
    }

    async fn run<T>(&self, key: K, mut work: impl Future<Output = T> + Unpin) -> (K, T) {
        if let Ok(outcome) = tokio::time::timeout(STUCK_AFTER, &mut work).await {
            return (key, outcome);
        }
        self.state.lock().set_aside(&key);
        self.wake.notify_one();
        (key, work.await)
    }
}

impl<K: Clone + Ord + Hash + Debug> State<K> {
    fn add(&mut self, key: K) {
        if self.wanted.insert(key.clone()) && !self.running.contains(&key) {
            self.lane(&key).waiting.push_back(key);
        }
    }

    fn lane(&mut self, key: &K) -> &mut Lane<K> {
        let name = (self.lane_of)(key).to_owned();
        self.lanes.entry(name).or_insert_with(|| Lane { waiting: VecDeque::new(), running: 0 })
    }

    fn set_aside(&mut self, key: &K) {
        if self.stuck.len() < MAX_STUCK && self.stuck.insert(key.clone()) {
            self.lane(key).running -= 1;
        }
    }

    /// The keys to run now, and the time of the next retry.
    fn take(&mut self) -> (Vec<K>, Option<Instant>) {
        while self.retries.first().is_some_and(|(due, _)| *due <= Instant::now())
            && let Some((_, key)) = self.retries.pop_first()
        {
            self.add(key);
        }
        let mut keys = Vec::new();
        self.lanes.retain(|_, lane| {
            let count = lane.waiting.len().min(CONCURRENCY - lane.running);
            keys.extend(lane.waiting.drain(..count));
            lane.running += count;
            lane.running > 0
        });
        for key in &keys {
            self.wanted.remove(key);
            self.waits.remove(key);
            self.running.insert(key.clone());
        }
        (keys, self.retries.first().map(|(due, _)| *due))
    }

    fn finish(&mut self, controller: &str, key: K, outcome: Result<(), ApiError>) {
        self.running.remove(&key);
        if !self.stuck.remove(&key) {
            self.lane(&key).running -= 1;
        }
        if self.wanted.contains(&key) {
            self.lane(&key).waiting.push_back(key.clone());
        }
        let (earlier, mut backoff) = self.failing.remove(&key).map_or((0, BACKOFF), |failure| {
            self.retries.remove(&(failure.retry, key.clone()));
            (failure.count, failure.backoff)
        });
        let Err(error) = outcome else { return };
        let count = earlier.saturating_add(1);
        if count == FAILURES_TO_REPORT || (count == 1 && error.reason == Reason::InternalError) {
            tracing::warn!(controller, ?key, error = error.message, "a controller is failing, and keeps trying");
        }
        let retry = Instant::now() + backoff.next_pause();
        self.retries.insert((retry, key.clone()));
        self.failing.insert(key, Failure { count, backoff, error: error.message, retry });
    }
}
