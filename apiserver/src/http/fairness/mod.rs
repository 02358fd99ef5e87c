//! API Priority and Fairness. A FlowSchema sends each request to a priority level, where it takes one seat.
//!
//! Seats move between levels once in a period. No timer does that: the first request that comes after a period has
//! ended does, or one that has been waiting.

mod level;
mod objects;
mod plan;
mod schema;
mod shares;
mod tally;

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use actix_web::http::header::{HeaderMap, HeaderName};
use coracle_registry::{AccessRequest, ApiError, Registry};
use coracle_runtime::Runtime;
use foldhash::quality::RandomState;
use parking_lot::{Mutex, RwLock};
use tokio::sync::oneshot;
use tokio::time::timeout_at;

pub(super) use self::level::Refusal;
use self::level::{Claim, Flow};
use self::objects::Objects;
use self::plan::{Class, Plan};

pub(super) const GROUP: &str = "flowcontrol.apiserver.k8s.io";
const PERIOD: Duration = Duration::from_secs(10);
/// How long a request waits for the objects to be read. After that it goes by those that are known.
const READING_PATIENCE: Duration = Duration::from_secs(1);
/// The seats of a server that has no limit.
const COUNTLESS: usize = 1 << 30;
const UID_HEADERS: [HeaderName; 2] = [
    HeaderName::from_static("x-kubernetes-pf-flowschema-uid"),
    HeaderName::from_static("x-kubernetes-pf-prioritylevel-uid"),
];

pub(super) struct Fairness {
    /// Even if not, the default objects are kept.
    is_enabled: bool,
    seats: usize,
    objects: Objects,
    plan: Arc<RwLock<Arc<Plan>>>,
    has_plan: AtomicBool,
    /// Held while limits are set, so that no older division overwrites a newer one.
    dividing: Mutex<()>,
    started: Instant,
    /// How many periods have been accounted for.
    periods: AtomicU64,
    hasher: RandomState,
}

/// Where a request belongs.
pub(super) struct Ticket {
    class: Arc<Class>,
    flow: Flow,
}

/// A request's place in a queue.
pub(super) struct Waiting {
    claim: Claim,
    seated: oneshot::Receiver<()>,
}

pub(super) struct Seat {
    _claim: Claim,
    class: Arc<Class>,
    since: Instant,
    is_watch: bool,
}

/// Counts a request as waiting, also if its client gives it up.
struct InQueue<'a> {
    class: &'a Class,
    since: Instant,
    is_seated: bool,
}

impl Fairness {
    /// `None` if it is switched off.
    pub(super) fn start(
        config: &super::Settings,
        runtime: &Runtime,
        registry: &Arc<Registry>,
    ) -> Result<Option<Arc<Self>>, ApiError> {
        let is_enabled = config.enable_priority_and_fairness;
        let seats = config.max_requests_inflight.saturating_add(config.max_mutating_requests_inflight).min(COUNTLESS);
        if is_enabled && seats == 0 {
            tracing::warn!("no priority level holds a request back, since both limits on requests in flight are 0");
        }
        let fairness = Arc::new(Fairness {
            is_enabled,
            seats: if seats == 0 { COUNTLESS } else { seats },
            objects: Objects::follow(runtime, registry)?,
            plan: Arc::default(),
            has_plan: AtomicBool::new(false),
            dividing: Mutex::default(),
            started: Instant::now(),
            periods: AtomicU64::new(0),
            hasher: RandomState::default(),
        });
        if is_enabled {
            tally::register(&runtime.metrics, &fairness.plan);
        }
        fairness.objects.serve(runtime, fairness.clone());
        Ok(is_enabled.then_some(fairness))
    }

    /// Puts in force every change that was acknowledged before this call, as far as those can be read.
    pub(super) async fn enforce(&self) {
        // A failure shows in the informer's check.
        let _ = tokio::time::timeout(READING_PATIENCE, self.objects.synced()).await;
        let _dividing = self.dividing.lock();
        let (schemas, levels) = (self.objects.schemas.items().clone(), self.objects.levels.items().clone());
        let plan = self.plan().revised(self.seats, schemas, levels);
        *self.plan.write() = Arc::new(plan);
        self.has_plan.store(true, Relaxed);
    }

    fn plan(&self) -> Arc<Plan> {
        self.plan.read().clone()
    }

    /// Whether the first requests have to wait for [`Self::enforce`].
    pub(super) fn lacks_plan(&self) -> bool {
        !self.has_plan.load(Relaxed)
    }

    pub(super) fn classify(&self, request: &AccessRequest<'_>) -> Option<Ticket> {
        let class = self.plan.read().classify(request)?.clone();
        let distinguisher = class.schema.distinguisher(request);
        let hash = self.hasher.hash_one((&class.schema.metadata.name, distinguisher));
        Some(Ticket { flow: Flow { hash, has_siblings: distinguisher.is_some() }, class })
    }

    /// Lets seats change hands if a period has ended, and gives the end of the present one.
    fn keep_time(&self, now: Instant) -> Instant {
        let periods = now.saturating_duration_since(self.started).as_secs() / PERIOD.as_secs();
        if periods > self.periods.load(Relaxed) {
            let _dividing = self.dividing.lock();
            let ended = periods.saturating_sub(self.periods.fetch_max(periods, Relaxed));
            self.plan().divide(self.seats, ended.try_into().unwrap_or(u32::MAX));
        }
        self.started + Duration::from_secs((periods + 1) * PERIOD.as_secs())
    }

    /// A seat, or a place in a queue.
    pub(super) fn arrive(&self, ticket: &Ticket, is_watch: bool) -> Result<Result<Seat, Waiting>, Refusal> {
        let (Ticket { class, flow }, now) = (ticket, Instant::now());
        self.keep_time(now);
        let (claim, seated) = match class.level.seat(*flow) {
            Some(claim) => (claim, None),
            None => {
                if class.level.recalls_loans() {
                    let _dividing = self.dividing.lock();
                    self.plan().divide(self.seats, 0);
                }
                class.level.claim(*flow)?
            }
        };
        if let Some(seated) = seated {
            return Ok(Err(Waiting { claim, seated }));
        }
        class.tally.waits[1].observe(0.0);
        Ok(Ok(Seat::new(claim, class, now, is_watch)))
    }

    pub(super) async fn wait(
        &self,
        ticket: &Ticket,
        waiting: Waiting,
        is_watch: bool,
        deadline: Instant,
    ) -> Result<Seat, Refusal> {
        let (Waiting { claim, mut seated }, class) = (waiting, &ticket.class);
        let mut counted = InQueue { class, since: Instant::now(), is_seated: false };
        class.tally.waiting.fetch_add(1, Relaxed);
        while timeout_at(self.keep_time(Instant::now()).min(deadline).into(), &mut seated).await.is_err() {
            if Instant::now() >= deadline {
                return Err(Refusal::TimeOut);
            }
        }
        counted.is_seated = true;
        Ok(Seat::new(claim, class, Instant::now(), is_watch))
    }

    pub(super) fn table(&self) -> String {
        tally::table(&self.plan())
    }
}

impl Ticket {
    pub(super) fn is_exempt(&self) -> bool {
        self.class.is_exempt
    }

    pub(super) fn has_default_level(&self) -> bool {
        self.class.has_default_level
    }

    pub(super) fn refused(&self, refusal: Refusal) {
        self.class.tally.rejected[refusal as usize].fetch_add(1, Relaxed);
    }

    /// Names could tell a client what it has no right to read, so it gets the uids.
    pub(super) fn sign(&self, headers: &mut HeaderMap) {
        for (name, uid) in UID_HEADERS.into_iter().zip(&self.class.uids) {
            headers.insert(name, uid.clone());
        }
    }
}

impl Seat {
    fn new(claim: Claim, class: &Arc<Class>, since: Instant, is_watch: bool) -> Self {
        class.tally.dispatched.fetch_add(1, Relaxed);
        class.tally.executing.fetch_add(1, Relaxed);
        Seat { _claim: claim, class: class.clone(), since, is_watch }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.class.tally.executing.fetch_sub(1, Relaxed);
        self.class.tally.executions[usize::from(self.is_watch)].observe(self.since.elapsed().as_secs_f64());
    }
}

impl Drop for InQueue<'_> {
    fn drop(&mut self) {
        self.class.tally.waiting.fetch_sub(1, Relaxed);
        self.class.tally.waits[usize::from(self.is_seated)].observe(self.since.elapsed().as_secs_f64());
    }
}
