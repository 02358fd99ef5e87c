//! APIServices at work: which group versions other servers answer for, and whether they do.
//!
//! Each remote APIService has a [`Backend`] and a task that checks it. Requests and controllers only read what that
//! task last found, so nothing waits for a backend but the requests that are meant for it.

mod api_service;
mod authentication_map;
mod availability;
mod backend;
mod front_proxy;
mod objects;
mod openapi;
mod probe;
mod ranking;
mod registration;
mod shared_trust;

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_discovery::Catalog;
use coracle_registry::{ApiError, Registry};
use coracle_runtime::health::Severity;
use coracle_runtime::informer::{Informer, Subscription};
use coracle_runtime::metrics::{Labels, Series};
use coracle_runtime::{Queue, Runtime};
use parking_lot::{Mutex, RwLock};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::watch;

use self::api_service::ApiService;
use self::availability::Checker;
pub(crate) use self::backend::Backend;
pub(crate) use self::front_proxy::FrontProxy;

pub(crate) use self::openapi::Swagger;
use crate::access::Bundles;
use crate::net::outbound::Resolver;

const OWNER: &str = "aggregator";

/// Cheap to clone.
#[derive(Clone)]
pub(crate) struct Aggregator {
    api_services: Informer<ApiService>,
    table: Arc<Table>,
}

struct Table {
    /// By `group/version`, each with the number of its health check.
    backends: RwLock<BTreeMap<String, (Arc<Backend>, u64)>>,
    /// Counts the changes that show in discovery or OpenAPI.
    generation: watch::Sender<u64>,
    unavailable: Family<Labels, Gauge>,
    /// By the name of the APIService, and the reason.
    outages: Arc<Mutex<BTreeMap<(String, String), u64>>>,
}

/// Also gives the future that writes the server's own objects and sets their controllers going, so that on a first
/// start it can share a synced write with others.
pub(crate) fn start(
    runtime: &Runtime,
    registry: &Arc<Registry>,
    resolver: Resolver,
    front_proxy: FrontProxy,
    trusted: watch::Receiver<Arc<Bundles>>,
    first_start: bool,
) -> Result<(Aggregator, impl Future<Output = ()> + use<>), ApiError> {
    let endpoint = registry.endpoint("apiregistration.k8s.io/v1", "apiservices")?;
    let config_maps = registry.endpoint("v1", "configmaps")?;
    let table = Arc::new(Table {
        backends: RwLock::default(),
        generation: watch::Sender::new(0),
        unavailable: runtime.metrics.register("aggregator_unavailable_apiservice", "1 for an unavailable APIService"),
        outages: Arc::default(),
    });
    let outages = table.outages.clone();
    let list = move |series: &mut Series<'_>| {
        let all = outages.lock().clone();
        all.iter().try_for_each(|((name, reason), count)| series.counter(&[("name", name), ("reason", reason)], *count))
    };
    let help = "Times that an APIService has become unavailable";
    runtime.metrics.list("aggregator_unavailable_apiservice", help, MetricType::Counter, Box::new(list));
    let checker = Arc::new(Checker::new(runtime, endpoint.clone(), table.clone()));
    let (front_proxy, queue) = (Arc::new(front_proxy), Queue::new());
    let published = front_proxy.clone();
    let (own_runtime, own_table, told) = (runtime.clone(), table.clone(), queue.clone());
    let api_services = Subscription::new(OWNER, endpoint.clone(), |object| Some(ApiService::read(&object)))
        .on_change(move |name, old, new| {
            if let Some(backend) = own_table.follow(&own_runtime, &resolver, &front_proxy, old, new) {
                checker.start(backend);
            }
            told.add(name.to_owned());
        })
        .start(runtime);

    let runtime = runtime.clone();
    let settle = async move {
        let registered = registration::start(&runtime, endpoint, queue, first_start);
        tokio::join!(registered, authentication_map::start(&runtime, config_maps, published, trusted, first_start));
    };
    Ok((Aggregator { api_services, table }, settle))
}

fn labels(name: &str) -> Labels {
    vec![("name", name.to_owned())]
}

impl Table {
    /// Takes in a change to an APIService. Gives the backend that it calls for, if that is a new one.
    fn follow(
        &self,
        runtime: &Runtime,
        resolver: &Resolver,
        front_proxy: &Arc<FrontProxy>,
        old: Option<&Arc<ApiService>>,
        new: Option<&Arc<ApiService>>,
    ) -> Option<Arc<Backend>> {
        let service = new.or(old)?;
        let (key, remote) = (format!("{}/{}", service.group, service.version), new.and_then(|new| new.remote.as_ref()));
        let mut backends = self.backends.write();
        self.changed();
        if let Some((backend, _)) = backends.get(&key).filter(|(backend, _)| Some(&backend.remote) == remote) {
            // Someone else may have written the condition.
            if *backend.condition.borrow() != service.condition {
                backend.check_soon();
            }
            return None;
        }
        let replaced = backends.remove(&key).map(|(backend, check)| {
            runtime.health.remove(check);
            backend.retired.cancel();
            backend
        });
        if new.is_none() {
            self.unavailable.remove(&labels(&service.name));
            self.outages.lock().retain(|(name, _), _| *name != service.name);
            return None;
        }
        let unavailable = remote.is_some() && !service.condition.available;
        self.unavailable.get_or_create(&labels(&service.name)).set(unavailable.into());
        let backend = Arc::new(Backend::new(runtime, resolver, service, remote?, front_proxy, replaced.as_deref()));
        let probed = backend.clone();
        let check =
            runtime.health.add(&format!("aggregated/{}", service.name), Severity::Degraded, move || probed.health());
        backends.insert(key, (backend.clone(), check));
        Some(backend)
    }

    fn changed(&self) {
        self.generation.send_modify(|generation| *generation += 1);
    }

    fn backends(&self) -> Vec<Arc<Backend>> {
        self.backends.read().values().map(|(backend, _)| backend.clone()).collect()
    }
}

impl Aggregator {
    /// Waits until every APIService that has been written is known here.
    pub(crate) async fn synced(&self) -> Result<(), ApiError> {
        self.api_services.synced().await
    }

    /// The other server that answers for `group/version`, if one does.
    pub(crate) fn backend(&self, api_version: &str) -> Option<Arc<Backend>> {
        self.table.backends.read().get(api_version).map(|(backend, _)| backend.clone())
    }

    pub(crate) fn backends(&self) -> Vec<Arc<Backend>> {
        self.table.backends()
    }

    /// Changes when an APIService does, or what is known of a backend.
    pub(crate) fn generation(&self) -> u64 {
        *self.table.generation.borrow()
    }

    /// The local groups and the remote ones, in the order of their priorities.
    pub(crate) fn merge(&self, mut catalog: Catalog) -> Catalog {
        for backend in self.backends() {
            catalog.set_version(&backend.group, backend.discovery());
        }
        ranking::sort(&mut catalog, &self.api_services.items());
        catalog
    }
}
