//! `/debug/status`: what the server knows about itself, with the reasons that `/readyz` withholds.

use std::sync::Arc;
use std::time::{Duration, Instant};

use coracle_kinds::Minor;
use coracle_registry::{ApiError, Registry};
use coracle_runtime::health::Health;
use coracle_storage::Store;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::stuck::StuckClient;
use super::text::clipped;
use super::{Managers, StuckClients, objects};
use crate::persistence::encryption::{self, KeyUse, Keyring};

const MAX_ERROR_BYTES: usize = 1024;
/// For what has to be read from the store.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ServerStatus {
    pub(super) version: String,
    /// The minor of Kubernetes that is served, and the newest that could be.
    #[serde(default)]
    pub(super) served_version: String,
    #[serde(default)]
    pub(super) available_version: String,
    pub(super) live: bool,
    pub(super) ready: bool,
    pub(super) store: StoreStatus,
    #[serde(default)]
    pub(super) encryption: Vec<KeyUse>,
    pub(super) failing_informers: Vec<Failure>,
    pub(super) failing_controllers: Vec<Failure>,
    /// By the name of the file.
    #[serde(default)]
    pub(super) failing_manifests: Vec<Failure>,
    #[serde(default)]
    pub(super) stuck_namespaces: Vec<Failure>,
    #[serde(default)]
    pub(super) unready_nodes: Vec<Failure>,
    /// Those that belong under none of the other headings.
    pub(super) failing_checks: Vec<Failure>,
    pub(super) stuck_clients: Vec<StuckClient>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StoreStatus {
    pub(super) revision: u64,
    pub(super) objects: u64,
    pub(super) size_bytes: u64,
    pub(super) write_error: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Failure {
    pub(super) name: String,
    pub(super) error: String,
}

impl Failure {
    pub(super) fn new(name: &str, error: &str) -> Self {
        Failure { name: name.to_owned(), error: clipped(error, MAX_ERROR_BYTES) }
    }
}

impl ServerStatus {
    pub(crate) async fn count_keys(&mut self, store: &Store, keyring: Option<&Keyring>) {
        let Some(keyring) = keyring else { return };
        match encryption::count(store, keyring).await {
            Ok(uses) => self.encryption = uses,
            Err(error) => self.failing_checks.push(Failure { name: "encryption".to_owned(), error: error.to_string() }),
        }
    }

    pub(crate) async fn check_objects(&mut self, managers: &Managers, registry: &Arc<Registry>) {
        let now = Timestamp::now();
        let (workloads, namespaces, nodes) = tokio::join!(
            timeout(PATIENCE, managers.problem(registry)),
            timeout(PATIENCE, objects::stuck_namespaces(registry, now)),
            timeout(PATIENCE, objects::unready_nodes(registry)),
        );
        // A store that does not answer has its own check.
        self.failing_controllers.extend(workloads.ok().flatten());
        let lists = [("namespaces", namespaces, &mut self.stuck_namespaces), ("nodes", nodes, &mut self.unready_nodes)];
        for (name, found, list) in lists {
            match found.unwrap_or_else(|_| Err(ApiError::timeout("the store is too slow"))) {
                Ok(found) => *list = found,
                Err(_) if !self.ready => {}
                Err(error) => self.failing_checks.push(Failure::new(name, &format!("cannot look at them: {error}"))),
            }
        }
    }

    pub(crate) fn gather(registry: &Registry, health: &Health, clients: &StuckClients) -> Self {
        let stats = registry.store().stats();
        let mut status = ServerStatus {
            version: coracle_runtime::version::GIT_VERSION.to_owned(),
            served_version: registry.release().minor().to_string(),
            available_version: Minor::NEWEST.to_string(),
            live: true,
            ready: true,
            store: StoreStatus {
                revision: stats.revision.get(),
                objects: stats.collections.iter().map(|collection| collection.objects).sum(),
                size_bytes: stats.disk_bytes,
                write_error: None,
            },
            encryption: Vec::new(),
            failing_informers: Vec::new(),
            failing_controllers: Vec::new(),
            failing_manifests: Vec::new(),
            stuck_namespaces: Vec::new(),
            unready_nodes: Vec::new(),
            failing_checks: Vec::new(),
            stuck_clients: clients.list(Instant::now()),
        };
        for check in health.checks("healthz") {
            let Err(error) = (check.probe)() else { continue };
            status.live &= !check.severity.fails_livez();
            status.ready &= !check.severity.fails_readyz();
            let error = clipped(&error, MAX_ERROR_BYTES);
            let (list, name) = match check.name.split_once('/') {
                Some(("informer", name)) => (&mut status.failing_informers, name),
                Some(("controller", name)) => (&mut status.failing_controllers, name),
                Some(("manifest", name)) => (&mut status.failing_manifests, name),
                None if check.name == "store-writes" => {
                    status.store.write_error = Some(error);
                    continue;
                }
                _ => (&mut status.failing_checks, check.name.as_str()),
            };
            list.push(Failure { name: name.to_owned(), error });
        }
        status.failing_manifests.sort_by(|one, other| one.name.cmp(&other.name));
        status
    }
}
