//! Runs the controllers on one replica at a time.
//!
//! The leader gives up well before its key can expire, by its own clock, so two terms never overlap.

use std::sync::Arc;
use std::time::Duration;

use coracle_storage::{Entry, Error as StorageError, Selection, Start};

use coracle_controllers::Context;
use coracle_runtime::Runtime;
use prometheus_client::metrics::gauge::Gauge;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use tokio_util::sync::DropGuard;

use super::{RENEWAL, RETRY, Replica, renew, serial};

pub(super) const KEY: &str = "leader";
/// From the start of the last renewal that succeeded.
const GIVE_UP: Duration = Duration::from_secs(12);

struct Term {
    since: Instant,
    _running: DropGuard,
}

impl Replica {
    /// If nobody leads, the controllers have started when this returns.
    pub(super) async fn lead(self: &Arc<Self>, runtime: &Runtime, controllers: Context, first_start: bool) {
        let leading = runtime.metrics.leader_status("coracle-controllers");
        let mut term = None;
        if let Ok(Some(since)) = self.claim().await {
            term = Some(begin(runtime, since, &controllers, first_start, &leading).await);
        }
        let (replica, later) = (self.clone(), runtime.clone());
        runtime.spawn(async move {
            loop {
                if let Some(term) = term.take() {
                    replica.hold(term).await;
                    leading.set(0);
                    tracing::warn!("this replica has stopped its controllers, since it could not renew its lead");
                }
                match replica.await_turn().await {
                    Ok(since) => term = Some(begin(&later, since, &controllers, false, &leading).await),
                    Err(_) => sleep(RETRY).await,
                }
            }
        });
    }

    /// Takes or renews the lead, unless another has it. Gives a time before the key was written.
    async fn claim(&self) -> Result<Option<Instant>, StorageError> {
        let (member, started) = (&self.member, Instant::now());
        let value = |stored: Option<&Entry>| {
            stored.is_none_or(|stored| member.wrote(stored)).then(|| member.encode(serial(stored)))
        };
        Ok(renew(&self.own, KEY, &value).await?.then_some(started))
    }

    async fn await_turn(&self) -> Result<Instant, StorageError> {
        let mut changes = self.own.watch(Selection::key(KEY), Start::Present).await?;
        loop {
            match self.claim().await? {
                Some(since) if since.elapsed() < RENEWAL => return Ok(since),
                Some(_) => {}
                None => drop(changes.next().await?),
            }
        }
    }

    /// Returns once the lead is lost, with the controllers told to stop.
    async fn hold(&self, mut term: Term) {
        loop {
            let renewal = async {
                sleep_until(term.since + RENEWAL).await;
                loop {
                    match self.claim().await {
                        Ok(since) => return since,
                        Err(_) => sleep(RETRY).await,
                    }
                }
            };
            let Ok(Some(since)) = timeout_at(term.since + GIVE_UP, renewal).await else { return };
            term.since = since;
        }
    }
}

async fn begin(runtime: &Runtime, since: Instant, controllers: &Context, first_start: bool, leading: &Gauge) -> Term {
    tracing::info!("this replica runs the controllers");
    let runtime = runtime.child();
    let term = Term { since, _running: runtime.stopping.clone().drop_guard() };
    leading.set(1);
    coracle_controllers::start(&runtime, controllers, first_start).await;
    term
}
