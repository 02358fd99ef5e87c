//! Takes each pod from its arrival to its binding. It is told of changes and of the time, and does no I/O.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::{Duration, Instant};

use coracle_cluster::Plan;
use coracle_runtime::Backoff;
use coracle_runtime::clock::Now;
use coracle_runtime::metrics::{Attempt, Scheduling};
use coracle_schema::Text;
use foldhash::{HashMap, HashSet};

use crate::cache::Cache;
use crate::changes::Changes;
use crate::digest::{Node, Pod};
use crate::placement::{self, Decision, Failure, Preparation, Remedy};
use crate::queue::{Queue, Turn, Wait};
use crate::{devices, writes};

/// How long a pod keeps its node while its volumes are made, or its devices prepared.
const PREPARATION_TIMEOUT: Duration = Duration::from_secs(600);
/// After a write failed.
const BACKOFF: Backoff = Backoff::doubling(Duration::from_millis(100), Duration::from_secs(10));
const UNSCHEDULABLE: &str = "Unschedulable";
const ERROR: &str = "SchedulerError";

#[derive(Default)]
pub struct Scheduler {
    pub cache: Cache,
    pub queue: Queue,
    pub metrics: Scheduling,
    pending: HashMap<Text, Pending>,
    gated: HashSet<Text>,
    cursor: usize,
    tickets: u64,
    /// Until anything changes, it holds for the pod's siblings too.
    last_failure: Option<(Arc<Pod>, Failure)>,
}

struct Pending {
    pod: Arc<Pod>,
    stage: Stage,
    /// That of its latest job.
    ticket: u64,
    backoff: Backoff,
    history: History,
}

/// For the metrics, which decide nothing, and so use the real clock.
#[derive(Clone, Copy)]
struct History {
    arrived: Instant,
    attempts: u32,
    last_attempt: Instant,
}

/// From `Preparing` on, the pod counts on its node.
#[derive(Clone)]
enum Stage {
    Unplaced,
    /// Its claims are being written, or have until this time to take effect.
    Preparing(Text, Arc<Preparation>, Instant),
    /// This ends when the pod is seen on its node.
    Binding,
    /// A write failed, for this reason. It may have landed nonetheless, so the node is kept until the pod's next turn.
    Failed(String),
}

/// Writes for one pod. Its receipt goes to [`Scheduler::finish`].
pub struct Job {
    pub receipt: Receipt,
    pub work: Work,
}

/// That of a binding has the history, since the pod may be seen on its node, and be forgotten, before the job ends.
pub struct Receipt(Text, u64, Option<History>);

pub enum Work {
    Plan(Plan),
    Prepare(Arc<Pod>, Text, Arc<Preparation>),
}

impl Scheduler {
    pub fn note(&mut self, changes: Changes) {
        if changes != Changes::NONE {
            self.last_failure = None;
            self.queue.note(changes);
        }
    }

    pub fn report_pending(&self) {
        let mut counts = self.queue.counts();
        counts[Wait::Gated as usize] += self.gated.len();
        self.metrics.set_pending(counts);
    }

    pub fn set_node(&mut self, name: &Text, node: Option<Arc<Node>>) {
        let is_news = self.cache.set_node(name, node);
        self.note(Changes::NODES.when(is_news));
    }

    pub fn set_pod(&mut self, key: &Text, pod: Option<Arc<Pod>>) {
        match pod.as_ref().is_some_and(|pod| pod.is_gated) {
            true => self.gated.insert(key.clone()),
            false => self.gated.remove(key),
        };
        let is_same = |old: &Pending| pod.as_ref().is_some_and(|pod| pod.uid == old.pod.uid && pod.request.is_some());
        if self.pending.get(key).is_some_and(|old| !is_same(old)) {
            self.pending.remove(key).into_iter().for_each(|old| self.nominate(&old.pod, ""));
            self.queue.remove(key);
            if self.pending.is_empty() {
                self.pending.shrink_to(64);
            }
        }
        match pod.filter(|pod| !pod.has_ended) {
            Some(pod) if !pod.node.is_empty() => self.place(&pod, &pod.node),
            Some(pod) if pod.request.is_some() => self.set_pending(pod),
            _ => self.unplace(key),
        }
    }

    fn set_pending(&mut self, pod: Arc<Pod>) {
        let Some(pending) = self.pending.get_mut(&pod.key) else {
            self.unplace(&pod.key);
            self.nominate(&pod, pod.nominated());
            self.queue.add(&pod.key, (Reverse(pod.priority()), pod.revision));
            let arrived = Instant::now();
            let history = History { arrived, attempts: 0, last_attempt: arrived };
            let pending = Pending { pod: pod.clone(), stage: Stage::Unplaced, ticket: 0, backoff: BACKOFF, history };
            self.pending.insert(pod.key.clone(), pending);
            return;
        };
        let old = std::mem::replace(&mut pending.pod, pod.clone());
        if let Some((_, node)) = self.cache.placed(&pod.key) {
            return self.place(&pod, &node.clone());
        }
        // The cache is ahead of the status, unless somebody else has changed that.
        let known = self.cache.nomination(&pod.key).cloned().unwrap_or_default();
        self.nominate(&pod, if old.nominated() == pod.nominated() { &known } else { pod.nominated() });
        if !old.is_like(&pod) {
            self.queue.set_turn(&pod.key, Turn::Now);
        }
    }

    fn place(&mut self, pod: &Arc<Pod>, node: &Text) {
        let changes = match self.cache.placed(&pod.key) {
            Some((old, old_node)) => Changes::PODS.when(old_node != node || !old.is_like(pod)),
            None => Changes::ARRIVALS,
        };
        self.cache.place(pod, node);
        self.note(changes);
    }

    fn unplace(&mut self, key: &str) {
        let was_placed = self.cache.unplace(key);
        self.note(Changes::DEPARTURES.when(was_placed));
    }

    fn nominate(&mut self, pod: &Arc<Pod>, node: &str) {
        let frees_room = self.cache.nominate(pod, node);
        self.note(Changes::DEPARTURES.when(frees_room));
        self.last_failure.take_if(|_| !node.is_empty());
    }

    /// Gives the first pod of the queue its turn. The cache must have every write of every finished job.
    pub fn step(&mut self, now: Now) -> Option<Job> {
        let key = self.queue.first()?.clone();
        self.queue.set_turn(&key, Turn::NEVER);
        let Pending { pod, stage, .. } = self.pending.get(&key)?;
        let (pod, stage) = (pod.clone(), stage.clone());
        let work = match stage {
            Stage::Unplaced => self.attempt(&pod, now),
            Stage::Preparing(node, preparation, deadline) => self.follow_up(&pod, &node, &preparation, deadline, now),
            Stage::Binding => None,
            Stage::Failed(message) => self.give_up_node(&pod, &message, now),
        }?;
        self.tickets += 1;
        let pending = self.pending.get_mut(&key)?;
        pending.ticket = self.tickets;
        let history = matches!(pending.stage, Stage::Binding).then_some(pending.history);
        self.queue.set_busy(&key, true);
        if let Work::Prepare(_, _, preparation) = &work {
            self.cache.promises.insert(self.tickets, preparation.clone());
        }
        Some(Job { receipt: Receipt(key, self.tickets, history), work })
    }

    pub fn finish(&mut self, Receipt(key, ticket, history): Receipt, outcome: Result<(), String>, now: Now) {
        if let Some(history) = history.filter(|_| outcome.is_ok()) {
            self.metrics.attempt_ended(Attempt::Scheduled, history.last_attempt.elapsed());
            self.metrics.pod_bound(history.attempts, history.arrived.elapsed());
        }
        if self.cache.promises.remove(&ticket).is_some() {
            self.note(Changes::STORAGE | Changes::DEVICES);
        }
        let Some(pending) = self.pending.get_mut(&key).filter(|pending| pending.ticket == ticket) else { return };
        let turn = match (&pending.stage, outcome) {
            (Stage::Preparing(..), Ok(())) => Some(Turn::Now),
            (_, Ok(())) => None,
            (Stage::Unplaced, Err(error)) => {
                tracing::warn!(pod = key.as_str(), error, "a write for a pod that cannot be placed failed");
                let turn = Turn::After(Changes::NONE, Some(now.steady + pending.backoff.next_pause()));
                self.queue.put_back(&key, turn, Wait::Backoff);
                None
            }
            (stage, Err(error)) => {
                let what =
                    if matches!(stage, Stage::Binding) { "Bind plugin \"DefaultBinder\"" } else { "PreBind plugins" };
                pending.stage = Stage::Failed(format!("running {what}: {error}"));
                Some(Turn::Now)
            }
        };
        turn.into_iter().for_each(|turn| self.queue.set_turn(&key, turn));
        self.queue.set_busy(&key, false);
    }

    fn set_stage(&mut self, pod: &Pod, stage: Stage) {
        self.pending.get_mut(&pod.key).into_iter().for_each(|pending| pending.stage = stage.clone());
    }

    fn attempt(&mut self, pod: &Arc<Pod>, now: Now) -> Option<Work> {
        // The claims of a pod, and its nomination, are its own.
        let is_typical = pod.volume_claims.is_empty()
            && pod.device_claims().is_empty()
            && pod.needs.extended.is_empty()
            && self.cache.nomination(&pod.key).is_none();
        let began = Instant::now();
        let decision = match &self.last_failure {
            Some((sibling, failure)) if is_typical && sibling.is_like(pod) => Decision::Fail(failure.clone()),
            _ => placement::decide(&self.cache, pod, &mut self.cursor, now.wall),
        };
        if !matches!(decision, Decision::Hold) {
            self.count_attempt(pod, began, &decision);
        }
        match decision {
            Decision::Hold => {
                self.queue.put_back(&pod.key, Turn::NEVER, Wait::Gated);
                None
            }
            Decision::Fail(failure) => {
                self.last_failure = is_typical.then(|| (pod.clone(), failure.clone()));
                self.fail(pod, failure, now)
            }
            Decision::Place(node, preparation) => {
                self.nominate(pod, "");
                self.place(pod, &node);
                if preparation.is_empty() {
                    return self.bind(pod, &node);
                }
                let preparation = Arc::new(preparation);
                self.set_stage(
                    pod,
                    Stage::Preparing(node.clone(), preparation.clone(), now.steady + PREPARATION_TIMEOUT),
                );
                Some(Work::Prepare(pod.clone(), node, preparation))
            }
        }
    }

    fn count_attempt(&mut self, pod: &Pod, began: Instant, decision: &Decision) {
        if let Some(Pending { history, .. }) = self.pending.get_mut(&pod.key) {
            (history.attempts, history.last_attempt) = (history.attempts.saturating_add(1), began);
        }
        self.metrics.decided(began.elapsed());
        let Decision::Fail(Failure { remedy, .. }) = decision else { return };
        match remedy {
            Remedy::Mend => return self.metrics.attempt_ended(Attempt::Error, began.elapsed()),
            Remedy::Preempt(_, victims) => self.metrics.sought_victims(victims.len()),
            Remedy::None | Remedy::Wait if self.cache.node_count() > 0 => self.metrics.sought_victims(0),
            _ => {}
        }
        self.metrics.attempt_ended(Attempt::Unschedulable, began.elapsed());
    }

    fn bind(&mut self, pod: &Pod, node: &str) -> Option<Work> {
        self.set_stage(pod, Stage::Binding);
        Some(Work::Plan(writes::bind(pod, node).into()))
    }

    fn fail(&mut self, pod: &Arc<Pod>, failure: Failure, now: Now) -> Option<Work> {
        let (mut plan, mut reason) = (Plan::default(), UNSCHEDULABLE);
        let mut nominated = Text::new();
        match &failure.remedy {
            Remedy::None => {}
            Remedy::Mend => reason = ERROR,
            Remedy::Wait => nominated = self.cache.nomination(&pod.key).cloned().unwrap_or_default(),
            Remedy::Release(claim) => plan.append(devices::binding::release(claim)),
            Remedy::Preempt(node, victims) => {
                nominated = node.clone();
                plan.append(writes::preempt(pod, node, victims, now));
                plan.append(self.displace_nominees(pod, node));
            }
        }
        self.nominate(pod, &nominated);
        self.queue.put_back(&pod.key, Turn::After(failure.awaits, None), Wait::Unschedulable);
        // The nomination is stored before any victim goes, so that the room is still the pod's after a restart.
        let mut all = writes::complain(pod, reason, &failure.message, &nominated, now);
        all.append(plan);
        all.has_writes().then_some(Work::Plan(all))
    }

    /// Pods of lower priority that waited for a node may no longer fit there.
    fn displace_nominees(&mut self, pod: &Pod, node: &str) -> Plan {
        let nominees = self.cache.host(node).into_iter().flat_map(|host| &host.nominees);
        let displaced: Vec<_> = nominees.filter(|other| other.priority() < pod.priority()).cloned().collect();
        for other in &displaced {
            self.nominate(other, "");
            self.queue.set_turn(&other.key, Turn::Now);
        }
        Plan::of(displaced.iter().map(|other| writes::withdraw_nomination(other, node)))
    }

    fn follow_up(
        &mut self,
        pod: &Arc<Pod>,
        node: &str,
        preparation: &Preparation,
        deadline: Instant,
        now: Now,
    ) -> Option<Work> {
        match preparation.is_done(&self.cache, pod, node, now.wall) {
            Ok(true) => self.bind(pod, node),
            Ok(false) if now.steady < deadline => {
                let awaits = Changes::NODES | Changes::STORAGE | Changes::DEVICES;
                self.queue.set_turn(&pod.key, Turn::After(awaits, Some(deadline)));
                None
            }
            Ok(false) => {
                self.give_up_node(pod, "running PreBind plugins: timed out waiting for volumes or devices", now)
            }
            Err(message) => self.give_up_node(pod, &message, now),
        }
    }

    fn give_up_node(&mut self, pod: &Arc<Pod>, message: &str, now: Now) -> Option<Work> {
        self.unplace(&pod.key);
        self.set_stage(pod, Stage::Unplaced);
        let pending = self.pending.get_mut(&pod.key)?;
        self.metrics.attempt_ended(Attempt::Error, pending.history.last_attempt.elapsed());
        let turn = Turn::After(Changes::NONE, Some(now.steady + pending.backoff.next_pause()));
        self.queue.put_back(&pod.key, turn, Wait::Backoff);
        let plan = writes::complain(pod, ERROR, message, "", now);
        plan.has_writes().then_some(Work::Plan(plan))
    }
}
