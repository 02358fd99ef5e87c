//! Whether the workloads have exactly one set of controllers: not none, and not two.

use std::sync::Arc;

use coracle_controllers::{Controller, Controllers, replace_the_manager};
use coracle_registry::{ApiError, Registry, Selectors, meta};
use coracle_schema::{Cursor, Value};
use coracle_storage::At;
use jiff::Timestamp;

use super::document::Failure;

const WORKLOADS: [(Controller, &str); 6] = [
    (Controller::Deployment, "deployments.apps"),
    (Controller::StatefulSet, "statefulsets.apps"),
    (Controller::DaemonSet, "daemonsets.apps"),
    (Controller::ReplicaSet, "replicasets.apps"),
    (Controller::ReplicationController, "replicationcontrollers"),
    (Controller::Job, "jobs.batch"),
];
/// A controller on another replica, or under another name, has looked at a new object by then.
const PATIENCE_SECONDS: i64 = 5;

pub(crate) struct Managers {
    built_in: Controllers,
    /// Shared with each watch of pods that a stock controller manager has open. One that waits for its Lease has none.
    stock_watches: Arc<()>,
}

fn is_unattended(workload: &Value, controller: Controller) -> bool {
    let workload = Cursor::untyped(workload);
    let is_behind = match controller {
        Controller::Job => {
            matches!(workload.get("spec.managedBy").str(), "" | "kubernetes.io/job-controller")
                && !workload.get("status.startTime").exists()
                && workload.get("status.conditions").is_empty()
        }
        _ => workload.get("status.observedGeneration").int() < workload.get("metadata.generation").int(),
    };
    let changed = workload.get("metadata.managedFields").items().map(|entry| entry.get("time"));
    let changed = changed.chain([workload.get("metadata.creationTimestamp")]).filter_map(|time| time.time()).max();
    is_behind && changed.is_some_and(|time| Timestamp::now().as_second() - time.as_second() >= PATIENCE_SECONDS)
}

impl Managers {
    pub(crate) fn new(built_in: Controllers) -> Self {
        Managers { built_in, stock_watches: Arc::default() }
    }

    /// What a watch has to keep while it is open, if it is a stock controller manager's.
    pub(crate) fn note_watch(&self, user_agent: &str, plural: &str) -> Option<Arc<()>> {
        (plural == "pods" && user_agent.starts_with("kube-controller-manager/")).then(|| self.stock_watches.clone())
    }

    pub(super) async fn problem(&self, registry: &Arc<Registry>) -> Option<Failure> {
        let problem = match Arc::strong_count(&self.stock_watches) > 1 {
            true => self.rival(registry).await,
            false => self.unattended(registry).await,
        };
        let error =
            problem.unwrap_or_else(|error| Some(format!("cannot tell who looks after them: {}", error.message)))?;
        Some(Failure { name: "workloads".to_owned(), error })
    }

    async fn rival(&self, registry: &Arc<Registry>) -> Result<Option<String>, ApiError> {
        let lease = registry
            .endpoint("coordination.k8s.io/v1", "leases")?
            .find("kube-system", "kube-controller-manager")
            .await?;
        let is_own = lease.is_some_and(|it| {
            it["spec"]["holderIdentity"].as_str().is_some_and(|name| name.split('_').next() == Some("coracle"))
        });
        let problem = "a kube-controller-manager without leader election acts beside the built-in controllers; stop it, or start \
                       it with --leader-elect";
        Ok((is_own && replace_the_manager(&self.built_in)).then(|| problem.to_owned()))
    }

    async fn unattended(&self, registry: &Arc<Registry>) -> Result<Option<String>, ApiError> {
        for (controller, collection) in WORKLOADS {
            let Some(endpoint) = registry.collection(collection).filter(|_| !self.built_in.contains(controller)) else {
                continue;
            };
            let mut pages = endpoint.pages("", Selectors::default(), At::Present, None);
            while !pages.is_done() {
                for item in pages.next().await?.items {
                    let workload = endpoint.value(&item)?;
                    if is_unattended(&workload, controller) {
                        let (kind, namespace, name) =
                            (&endpoint.resource().kind, meta(&workload, "namespace"), meta(&workload, "name"));
                        return Ok(Some(format!(
                            "the {kind} {namespace}/{name} waits for a controller that nobody runs; serve with --control-plane, or \
                             start kube-controller-manager"
                        )));
                    }
                }
            }
        }
        Ok(None)
    }
}
