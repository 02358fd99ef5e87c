//! Keeps what every namespace has, the `default` ServiceAccount and `kube-root-ca.crt`, and the system namespaces.

use std::sync::Arc;

use coracle_registry::{ApiError, Endpoint, Reason, Registry, ensure, meta, unless_gone};
use coracle_runtime::informer::Subscription;
use coracle_runtime::{Queue, Runtime};
use coracle_schema::{Value, json};
use futures_util::future::join_all;
use tokio::sync::watch;

use super::call_as;

pub const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];
const CONTROLLER: &str = "namespace-defaults";
const DESCRIPTION_KEY: &str = "kubernetes.io/description";
/// The value that the stock publisher writes.
const DESCRIPTION: &str = "Contains a CA bundle that can be used to verify the kube-apiserver when using internal \
    endpoints such as the internal service IP or kubernetes.default.svc. No other usage is guaranteed across \
    distributions of Kubernetes clusters.";

/// What a client must trust in order to verify the server.
pub trait RootCa: Send + Sync {
    fn pem(&self) -> &str;

    /// Whether somebody else's bundle does as well.
    fn is_met_by(&self, bundle: &str) -> bool;
}

pub(super) enum Fixture {
    ServiceAccount,
    RootCa(watch::Receiver<Arc<dyn RootCa>>),
}

impl Fixture {
    /// Its resource, its name, and the account of the stock controller.
    fn place(&self) -> (&'static str, &'static str, &'static str) {
        match self {
            Fixture::ServiceAccount => ("serviceaccounts", "default", "service-account-controller"),
            Fixture::RootCa(_) => ("configmaps", "kube-root-ca.crt", "root-ca-cert-publisher"),
        }
    }

    fn is_intact(&self, object: &Value) -> bool {
        let Fixture::RootCa(root_ca) = self else { return true };
        // Another bundle that works is left alone: it is a stock publisher's, and the two would never stop.
        object["data"].as_object().is_some_and(|data| data.len() == 1)
            && object["data"]["ca.crt"].as_str().is_some_and(|bundle| root_ca.borrow().is_met_by(bundle))
            && object["metadata"]["annotations"][DESCRIPTION_KEY].as_str().is_some_and(|text| !text.is_empty())
    }

    fn fill(&self, object: &mut Value) {
        if let Fixture::RootCa(root_ca) = self {
            object["data"] = json!({"ca.crt": root_ca.borrow().pem()});
            object["metadata"]["annotations"][DESCRIPTION_KEY] = DESCRIPTION.into();
        }
    }

    async fn keep(&self, registry: &Arc<Registry>, namespace: &str) -> Result<(), ApiError> {
        let (plural, name, account) = self.place();
        let (endpoint, call) = (registry.endpoint("v1", plural)?, call_as(account, namespace, name));
        match endpoint.find(namespace, name).await? {
            Some(object) if self.is_intact(&object) => Ok(()),
            Some(_) => {
                let repair = |object: &mut Value| {
                    self.fill(object);
                    Ok(())
                };
                unless_gone(endpoint.edit(&call, repair).await)
            }
            None => {
                let mut object = json!({"metadata": {"name": name}});
                self.fill(&mut object);
                match endpoint.create(&call, object).await {
                    Err(error) if error.reason == Reason::AlreadyExists => Ok(()),
                    outcome => unless_gone(outcome),
                }
            }
        }
    }
}

async fn reconcile(namespaces: &Endpoint, fixtures: &[Fixture], name: &str) -> Result<(), ApiError> {
    let registry = namespaces.registry();
    match namespaces.find("", name).await? {
        None if SYSTEM_NAMESPACES.contains(&name) => {
            ensure(registry, "v1", "namespaces", json!({"metadata": {"name": name}})).await
        }
        Some(namespace) if meta(&namespace, "deletionTimestamp").is_empty() => {
            join_all(fixtures.iter().map(|fixture| fixture.keep(registry, name))).await.into_iter().collect()
        }
        _ => Ok(()),
    }
}

pub(super) async fn start(runtime: &Runtime, registry: &Arc<Registry>, fixtures: Vec<Fixture>, first_start: bool) {
    let Ok(namespaces) = registry.endpoint("v1", "namespaces") else { return };
    // Only on a first start: later, a webhook that is not up yet could hold the server's own start back.
    // What fails here is tried again, and reported, by the queue.
    if first_start {
        join_all(SYSTEM_NAMESPACES.map(|name| reconcile(&namespaces, &fixtures, name))).await;
    }

    let queue = Queue::<String>::new();
    let wanted = fixtures.iter().map(Fixture::place).map(|(plural, name, _)| (plural, Some(name)));
    let informers: Vec<_> = wanted
        .chain([("namespaces", None)])
        .filter_map(|(plural, name)| {
            let (endpoint, queue) = (registry.endpoint("v1", plural).ok()?, queue.clone());
            let digest = move |_: &Endpoint, entry: &Arc<coracle_storage::Entry>| {
                Ok((entry.key().split_once('/').map(|(_, name)| name) == name).then_some(()))
            };
            let subscription = Subscription::unparsed(CONTROLLER, endpoint, digest)
                .on_change(move |key, _, _| queue.add(key.split('/').next().unwrap_or_default().to_owned()));
            Some(subscription.start(runtime))
        })
        .collect();
    if let (Some(Fixture::RootCa(root_ca)), Some(all)) = (fixtures.last(), informers.last().cloned()) {
        let (mut root_ca, queue) = (root_ca.clone(), queue.clone());
        runtime.spawn(async move {
            while root_ca.changed().await.is_ok() {
                all.items().keys().for_each(|name| queue.add(name.to_string()));
            }
        });
    }
    let shared = Arc::new((namespaces, fixtures, informers));
    queue.start(runtime, CONTROLLER, move |name| {
        let shared = shared.clone();
        async move { reconcile(&shared.0, &shared.1, &name).await }
    });
}
