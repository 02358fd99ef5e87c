//! Holds a stock component's Lease, so that it and its built-in counterpart never both act.
//!
//! A server on RocksDB is alone with its store, so it writes a Lease that lasts for decades once, and gives it up when
//! it stops. Replicas on etcd renew theirs.

use std::sync::Arc;
use std::time::Duration;

use coracle_registry::{ApiError, Call, Exempt, Exemption, Reason, Registry, meta};
use coracle_schema::{Value, json, time};
use coracle_storage::{Selection, Start};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use crate::Runtime;
use crate::health::Severity;

const NAMESPACE: &str = "kube-system";
/// The holder on RocksDB. Whoever has the store now has followed that server, and so may take its Lease at once.
const SOLE_HOLDER: &str = "coracle";
const SHARED_DURATION: i32 = 15;
const RENEWAL: Duration = Duration::from_secs(4);
/// From the start of the last renewal that succeeded. It is well before anybody else may take over.
const GIVE_UP: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(1);

pub struct Lease {
    name: &'static str,
    /// Taking part in an election is the server's own bookkeeping, which no webhook may hold up.
    leases: Exempt,
    holder: String,
    is_shared: bool,
    /// Why this server cannot tell who leads.
    failure: Mutex<Option<String>>,
}

/// Another's hold, as it has been seen.
struct Rival {
    version: String,
    expires: Instant,
}

fn holder(lease: &Value) -> &str {
    lease["spec"]["holderIdentity"].as_str().unwrap_or_default()
}

impl Lease {
    /// `name` is `kube-controller-manager` or `kube-scheduler`.
    pub fn new(registry: &Arc<Registry>, name: &'static str, exemption: Exemption) -> Result<Arc<Self>, ApiError> {
        let is_shared = registry.is_shared();
        Ok(Arc::new(Lease {
            name,
            leases: registry.endpoint("coordination.k8s.io/v1", "leases")?.exempt(exemption),
            holder: if is_shared { format!("{SOLE_HOLDER}_{}", uuid::Uuid::new_v4()) } else { SOLE_HOLDER.to_owned() },
            is_shared,
            failure: Mutex::default(),
        }))
    }

    /// Calls `begin` each time that this server gets the Lease, with a runtime that stops when it loses it.
    pub fn lead(self: &Arc<Self>, runtime: &Runtime, begin: impl Fn(&Runtime) + Send + Sync + 'static) {
        let checked = self.clone();
        runtime.health.add(&format!("controller/{}-lease", self.name), Severity::Degraded, move || {
            checked.failure.lock().clone().map_or(Ok(()), Err)
        });
        let (lease, parent) = (self.clone(), runtime.clone());
        let leading = runtime.metrics.leader_status(self.name);
        runtime.spawn(async move {
            loop {
                let since = match lease.acquire().await {
                    Ok(since) => since,
                    Err(error) => {
                        *lease.failure.lock() = Some(error.message);
                        sleep(RETRY).await;
                        continue;
                    }
                };
                tracing::info!(lease = lease.name, "this server leads");
                let term = parent.child();
                let _running = term.stopping.clone().drop_guard();
                leading.set(1);
                begin(&term);
                lease.hold(since).await;
                leading.set(0);
                tracing::warn!(lease = lease.name, "this server has lost the lead, and waits to get it again");
            }
        });
    }

    /// Lets another take over at once. Whatever acted under the Lease has ended.
    pub async fn release(&self) {
        let release = async {
            let Some(mut lease) = self.read().await?.filter(|lease| self.is_own(lease)) else { return Ok(()) };
            (lease["spec"]["holderIdentity"], lease["spec"]["leaseDurationSeconds"]) = ("".into(), 1.into());
            self.replace(lease).await
        };
        let outcome = timeout(RETRY, release).await.unwrap_or_else(|_| Err(ApiError::timeout("the store is slow")));
        if let Err(error) = outcome {
            tracing::warn!(lease = self.name, error = error.message, "cannot give a Lease up");
        }
    }

    fn is_own(&self, lease: &Value) -> bool {
        [SOLE_HOLDER, &self.holder].contains(&holder(lease))
    }

    async fn read(&self) -> Result<Option<Value>, ApiError> {
        self.leases.find(NAMESPACE, self.name).await
    }

    async fn watch(&self) -> Result<coracle_storage::Watch, ApiError> {
        Ok(self.leases.stored().watch(Selection::key(self.leases.key(NAMESPACE, self.name)), Start::Present).await?)
    }

    /// Fails with a `Conflict` if the Lease has changed since it was read.
    async fn replace(&self, lease: Value) -> Result<(), ApiError> {
        let replace = |stored: &mut Value| {
            *stored = lease.clone();
            Ok(())
        };
        self.leases.edit(&Call::system(NAMESPACE, self.name), replace).await.map(drop)
    }

    /// Writes this server into the Lease, as it was read.
    async fn claim(&self, stored: Option<Value>) -> Result<(), ApiError> {
        let (now, exists) = (time::format_micro(jiff::Timestamp::now()), stored.is_some());
        let mut lease = stored.unwrap_or_else(|| json!({"metadata": {"name": self.name}}));
        if holder(&lease) != self.holder {
            let transitions =
                lease["spec"]["leaseTransitions"].as_i64().map_or(0, |count| (count + 1) % i64::from(i32::MAX));
            lease["spec"] = json!({"holderIdentity": self.holder, "acquireTime": now, "leaseTransitions": transitions});
        } else if !self.is_shared && lease["spec"]["leaseDurationSeconds"] == i32::MAX {
            return Ok(());
        }
        lease["spec"]["renewTime"] = now.into();
        lease["spec"]["leaseDurationSeconds"] = if self.is_shared { SHARED_DURATION } else { i32::MAX }.into();
        match exists {
            true => self.replace(lease).await,
            false => self.leases.create(&Call::system(NAMESPACE, ""), lease).await.map(drop),
        }
    }

    /// Gives a time before the Lease was written.
    async fn acquire(&self) -> Result<Instant, ApiError> {
        let (mut changes, mut rival) = (self.watch().await?, None::<Rival>);
        loop {
            let (stored, started) = (self.read().await?, Instant::now());
            if let Some(lease) = stored.as_ref().filter(|lease| !holder(lease).is_empty() && !self.is_own(lease)) {
                if rival.is_none() {
                    tracing::info!(lease = self.name, holder = holder(lease), "another holds the lead");
                }
                // The holder's clock may be any, so its time runs from when its last write is seen here.
                let version = meta(lease, "resourceVersion");
                if rival.as_ref().is_none_or(|rival| rival.version != version) {
                    let duration =
                        Duration::from_secs(lease["spec"]["leaseDurationSeconds"].as_u64().unwrap_or_default());
                    rival = Some(Rival { version: version.to_owned(), expires: started + duration });
                }
            } else if stored.is_some() {
                rival = None;
            }
            // Deleting a Lease does not stop its holder, so that is waited out too.
            if let Some(rival) = rival.as_ref().filter(|rival| rival.expires > started) {
                *self.failure.lock() = None;
                timeout_at(rival.expires, changes.next()).await.ok().transpose()?;
                continue;
            }
            match self.claim(stored).await {
                Ok(()) if self.is_shared && started.elapsed() > RENEWAL => {}
                Err(error) if [Reason::Conflict, Reason::AlreadyExists].contains(&error.reason) => {}
                outcome => return outcome.map(|()| started).inspect(|_| *self.failure.lock() = None),
            }
        }
    }

    /// `false` if another has taken the Lease.
    async fn renew(&self) -> Result<bool, ApiError> {
        match self.read().await? {
            Some(lease) if !holder(&lease).is_empty() && !self.is_own(&lease) => Ok(false),
            stored => self.claim(stored).await.map(|()| true),
        }
    }

    /// Returns once the lead is lost.
    async fn hold(&self, mut since: Instant) {
        loop {
            let renewal = async {
                if self.is_shared {
                    sleep_until(since + RENEWAL).await;
                }
                loop {
                    let started = Instant::now();
                    match self.renew_or_wait().await {
                        Ok(is_held) => return is_held.then_some(started),
                        Err(_) => sleep(RETRY).await,
                    }
                }
            };
            let renewed =
                if self.is_shared { timeout_at(since + GIVE_UP, renewal).await.ok().flatten() } else { renewal.await };
            let Some(renewed) = renewed else { return };
            since = renewed;
        }
    }

    /// On RocksDB nothing needs doing until somebody touches the Lease, so this returns only then.
    async fn renew_or_wait(&self) -> Result<bool, ApiError> {
        if self.is_shared {
            return self.renew().await;
        }
        let mut changes = self.watch().await?;
        Ok(self.renew().await? && changes.next().await.map(|_| true)?)
    }
}
