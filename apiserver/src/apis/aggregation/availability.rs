//! Checks a backend: first its Service and endpoints, then whether it answers for its group version.

use std::sync::{Arc, Weak};
use std::time::Duration;

use coracle_registry::{ApiError, Endpoint, Object};
use coracle_runtime::Runtime;
use coracle_runtime::informer::{Informer, Subscription};
use coracle_schema::Value;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::api_service::Condition;
use super::probe::Discovery;
use super::{Backend, OWNER, Table, labels, openapi, probe};
use crate::net::outbound::{self, Address};

const WHILE_AVAILABLE: Duration = Duration::from_secs(5);
const WHILE_UNAVAILABLE: Duration = Duration::from_secs(2);
/// However often a check is called for.
const SHORTEST_PAUSE: Duration = Duration::from_millis(200);

pub(super) struct Checker {
    runtime: Runtime,
    api_services: Endpoint,
    table: Arc<Table>,
    /// Of Services and EndpointSlices. The backends' tasks hold them, so they run only while there is one.
    informers: Mutex<Weak<Vec<Informer<String>>>>,
}

fn failed(reason: &str, message: String) -> Condition {
    Condition::new(false, reason, message)
}

impl Checker {
    pub(super) fn new(runtime: &Runtime, api_services: Endpoint, table: Arc<Table>) -> Self {
        Checker { runtime: runtime.clone(), api_services, table, informers: Mutex::default() }
    }

    pub(super) fn start(self: &Arc<Self>, backend: Arc<Backend>) {
        let checker = self.clone();
        self.runtime.spawn(backend.retired.clone().run_until_cancelled_owned(async move {
            let _informers = checker.informers();
            tokio::join!(checker.keep_checking(&backend), openapi::keep_fetching(&backend, &checker.table));
        }));
    }

    /// Each digests an object to the `namespace/name` of the Service that it concerns.
    fn informers(&self) -> Arc<Vec<Informer<String>>> {
        let mut kept = self.informers.lock();
        kept.upgrade().unwrap_or_else(|| {
            let resources = [("v1", "services"), ("discovery.k8s.io/v1", "endpointslices")];
            let endpoints =
                resources.iter().flat_map(|(version, plural)| self.api_services.registry().endpoint(version, plural));
            let informers = endpoints.map(|endpoint| {
                let table = self.table.clone();
                Subscription::unparsed(OWNER, endpoint, |endpoint, entry| {
                    if endpoint.resource().kind == "Service" {
                        return Ok(Some(entry.key().to_owned()));
                    }
                    let metadata: Value = Object::Stored(entry.clone()).metadata()?;
                    let service = metadata["labels"]["kubernetes.io/service-name"].as_str();
                    Ok(metadata["namespace"]
                        .as_str()
                        .zip(service)
                        .map(|(namespace, name)| format!("{namespace}/{name}")))
                })
                .on_change(move |_, old, new| {
                    for backend in table.backends() {
                        if let Address::Service { namespace, name, .. } = &backend.remote.address
                            && old.into_iter().chain(new).any(|key| key.split_once('/') == Some((namespace, name)))
                        {
                            backend.check_soon();
                        }
                    }
                })
                .start(&self.runtime)
            });
            let informers = Arc::new(informers.collect());
            *kept = Arc::downgrade(&informers);
            informers
        })
    }

    async fn keep_checking(&self, backend: &Backend) {
        let mut unstored = false;
        loop {
            let (condition, discovery) = match self.check(backend).await {
                Ok(discovery) => (Condition::new(true, "Passed", "all checks passed"), Some(discovery)),
                Err(condition) => (condition, None),
            };
            // This comes first, so that whoever sees the condition also finds the resources.
            self.publish(backend, &condition, discovery);
            let stored = condition.write(&self.api_services, &backend.name, Some(&backend.remote)).await;
            if let (Err(error), false) = (&stored, unstored) {
                tracing::warn!(apiservice = backend.name, error = error.message, "cannot store an APIService's status");
            }
            unstored = stored.is_err();
            sleep(SHORTEST_PAUSE).await;
            let pause = if condition.available { WHILE_AVAILABLE } else { WHILE_UNAVAILABLE };
            let _ = timeout(pause, backend.recheck.notified()).await;
        }
    }

    fn publish(&self, backend: &Backend, condition: &Condition, discovery: Option<Discovery>) {
        // Holding the table keeps a retired backend from bringing its gauge back.
        let _table = self.table.backends.read();
        if backend.retired.is_cancelled() {
            return;
        }
        let failure = discovery.as_ref().and_then(|discovery| discovery.as_ref().err().cloned());
        let was_failing = std::mem::replace(&mut *backend.discovery_failure.lock(), failure.clone()).is_some();
        if let (Some(error), false) = (&failure, was_failing) {
            tracing::warn!(apiservice = backend.name, error, "an aggregated API's discovery is stale");
        }
        let resources =
            discovery.and_then(Result::ok).filter(|found| backend.resources.lock().as_deref() != Some(found));
        let discovered = resources.map(|found| *backend.resources.lock() = Some(found.into())).is_some();
        let before = backend.condition.borrow().clone();
        if before != *condition {
            backend.condition.send_replace(condition.clone());
        }
        let Condition { available, reason, message } = condition;
        self.table.unavailable.get_or_create(&labels(&backend.name)).set((!available).into());
        if before.available && !available {
            *self.table.outages.lock().entry((backend.name.to_string(), reason.to_string())).or_default() += 1;
        }
        if discovered || was_failing != failure.is_some() || before.available != *available {
            self.table.changed();
        }
        match (before.reason == *reason, available) {
            (true, _) => {}
            (false, true) => tracing::info!(apiservice = backend.name, "an aggregated API is available"),
            (false, false) => {
                tracing::warn!(apiservice = backend.name, reason, error = message, "an aggregated API is unavailable");
            }
        }
    }

    async fn check(&self, backend: &Backend) -> Result<Discovery, Condition> {
        if let Address::Service { namespace, name, port } = &backend.remote.address {
            self.check_service(namespace, name, *port).await?;
        }
        probe::settled(backend).await.map_err(|message| failed("FailedDiscoveryCheck", message))
    }

    async fn check_service(&self, namespace: &str, name: &str, port: u16) -> Result<(), Condition> {
        let (registry, subject) =
            (self.api_services.registry(), format!("service/{} in {namespace:?}", name.escape_debug()));
        let unreadable = |error: ApiError| {
            failed("ServiceAccessError", format!("{subject} cannot be checked due to: {}", error.message))
        };
        let service = registry.endpoint("v1", "services").map_err(unreadable)?.find(namespace, name).await;
        let service = service
            .map_err(unreadable)?
            .ok_or_else(|| failed("ServiceNotFound", format!("{subject} is not present")))?;
        if service["spec"]["type"] != "ClusterIP" {
            return Ok(());
        }
        let port_name = outbound::port_name(&service, port)
            .ok_or_else(|| failed("ServicePortError", format!("{subject} is not listening on port {port}")))?;
        match outbound::ready_endpoints(registry, namespace, name, port_name).await.map_err(unreadable)? {
            None => Err(failed("EndpointsNotFound", format!("cannot find endpointslices for {subject}"))),
            Some(ready) if ready.is_empty() => Err(failed(
                "MissingEndpoints",
                format!("endpointslices for {subject} have no addresses with port name {port_name:?}"),
            )),
            Some(_) => Ok(()),
        }
    }
}
