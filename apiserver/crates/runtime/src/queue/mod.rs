//! A controller's list of things to look at. A key is in it at most once, so it is no longer than the store is full.

mod timers;

use std::collections::{HashMap, HashSet, VecDeque};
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
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::DropGuard;

use self::timers::Timers;
use crate::health::Severity;
use crate::metrics::queues::{Backlog, QueueMetrics};
use crate::{Backoff, Runtime};

/// How many keys of one lane run at once. Writes in flight together share one synced write.
const CONCURRENCY: usize = 64;
/// A run that takes this long is waiting for a webhook or a backend, and gives its place to the next key.
const STUCK_AFTER: Duration = Duration::from_secs(1);
const MAX_STUCK: usize = 1024;
const BACKOFF: Backoff = Backoff::doubling(Duration::from_millis(10), Duration::from_secs(30));
/// Fewer failures in a row than this are the ordinary races between controllers.
const FAILURES_TO_REPORT: u32 = 5;
/// How often a queue that waits for a time of day looks whether the clock has been set.
const CLOCK_CHECK: Duration = Duration::from_secs(60);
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
    /// Both have the time since which that is so.
    wanted: HashMap<K, Instant>,
    running: HashMap<K, Instant>,
    /// Those that run, and have given up their place.
    stuck: HashSet<K>,
    failing: HashMap<K, Failure>,
    delays: Timers<Instant, K>,
    dates: Timers<Timestamp, K>,
    /// Set once the queue has started.
    metrics: Option<QueueMetrics>,
    /// The tasks of [`Queue::add_when`].
    waits: HashMap<K, DropGuard>,
}

struct Lane<K> {
    waiting: VecDeque<K>,
    running: usize,
}

struct Failure {
    count: u32,
    backoff: Backoff,
    error: String,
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
            wanted: HashMap::new(),
            running: HashMap::new(),
            failing: HashMap::new(),
            delays: Timers::new(),
            dates: Timers::new(),
            metrics: None,
            waits: HashMap::new(),
        };
        Arc::new(Queue { state: Mutex::new(state), wake: Notify::new() })
    }

    pub fn add(&self, key: K) {
        self.state.lock().add(key);
        self.wake.notify_one();
    }

    /// Adds `key` after a delay, unless it runs before that.
    pub fn add_after(&self, key: K, delay: Duration) {
        let Some(due) = Instant::now().checked_add(delay) else { return };
        if self.state.lock().delays.set(key, due) {
            self.wake.notify_one();
        }
    }

    /// Adds `key` once the wall clock shows `time`, unless it runs before that.
    pub fn add_at(&self, key: K, time: Timestamp) {
        if self.state.lock().dates.set(key, time) {
            self.wake.notify_one();
        }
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
        let (queue, check, clock) = (self.clone(), runtime.health.until_dropped(check), runtime.clock.clone());
        let metrics = runtime.metrics.queues.register(name, Arc::downgrade(self) as _);
        let mut state = self.state.lock();
        state.metrics.insert(metrics).adds.clone().inc_by(state.wanted.len() as u64);
        drop(state);
        runtime.spawn(async move {
            let _check = check;
            let mut running = FuturesUnordered::new();
            loop {
                let (keys, retry) = queue.state.lock().take(clock.now().wall);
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

impl<K: Send + Sync> Backlog for Queue<K> {
    fn backlog(&self) -> (usize, Vec<Duration>) {
        let state = self.state.lock();
        (state.wanted.len(), state.running.values().map(Instant::elapsed).collect())
    }
}

impl<K: Clone + Ord + Hash + Debug> State<K> {
    fn add(&mut self, key: K) {
        if self.wanted.contains_key(&key) {
            return;
        }
        self.wanted.insert(key.clone(), Instant::now());
        self.metrics.iter().for_each(|metrics| _ = metrics.adds.inc());
        if !self.running.contains_key(&key) {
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

    /// The keys to run now, and when to ask again.
    fn take(&mut self, date: Timestamp) -> (Vec<K>, Option<Instant>) {
        let now = Instant::now();
        while let Some(key) = self.delays.pop_due(now).or_else(|| self.dates.pop_due(date)) {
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
            if let Some((since, metrics)) = self.wanted.remove(key).zip(self.metrics.as_ref()) {
                metrics.waits.observe((now - since).as_secs_f64());
            }
            self.waits.remove(key);
            self.delays.clear(key);
            self.dates.clear(key);
            self.running.insert(key.clone(), now);
        }
        let next_date = self.dates.next().map(|next| now + next.duration_since(date).unsigned_abs().min(CLOCK_CHECK));
        (keys, self.delays.next().into_iter().chain(next_date).min())
    }

    fn finish(&mut self, controller: &str, key: K, outcome: Result<(), ApiError>) {
        if let Some((since, metrics)) = self.running.remove(&key).zip(self.metrics.as_ref()) {
            metrics.runs.observe(since.elapsed().as_secs_f64());
            metrics.retries.inc_by(outcome.is_err().into());
        }
        if !self.stuck.remove(&key) {
            self.lane(&key).running -= 1;
        }
        if self.wanted.contains_key(&key) {
            self.lane(&key).waiting.push_back(key.clone());
        }
        let (earlier, mut backoff) =
            self.failing.remove(&key).map_or((0, BACKOFF), |failure| (failure.count, failure.backoff));
        let Err(error) = outcome else { return };
        let count = earlier.saturating_add(1);
        if count == FAILURES_TO_REPORT || (count == 1 && error.reason == Reason::InternalError) {
            tracing::warn!(controller, ?key, error = error.message, "a controller is failing, and keeps trying");
        }
        self.delays.set(key.clone(), Instant::now() + backoff.next_pause());
        self.failing.insert(key, Failure { count, backoff, error: error.message });
    }
}
