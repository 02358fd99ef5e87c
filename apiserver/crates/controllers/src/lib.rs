//! The controllers without which objects would not clean up after themselves.
//!
//! They write what kube-controller-manager's write, under the same field manager, so the two can run side by side.

mod aggregated;
mod defaults;
mod garbage;
mod namespace;
mod options;
mod protection;

mod role_aggregation;
mod selection;

use std::sync::Arc;

use coracle_kinds::User;
use coracle_registry::{Call, Exemption, MASTERS, Registry};
use coracle_runtime::Runtime;
use tokio::sync::watch;

pub use aggregated::{AggregatedApi, AggregatedApis, Place};
pub use defaults::{RootCa, SYSTEM_NAMESPACES};
pub use options::ControllerOptions;
pub use protection::PROTECTIONS;
pub use selection::{
    Controller, Controllers, UnknownController, need_a_leader, on_control_plane, replace_the_manager, without,
};

/// What the controllers work with. Cheap to clone.
#[derive(Clone)]
pub struct Context {
    pub enabled: Controllers,
    /// The client: every write goes through its verbs, as a request's does.
    pub registry: Arc<Registry>,
    pub aggregator: Arc<dyn AggregatedApis>,
    pub root_ca: watch::Receiver<Arc<dyn RootCa>>,
    /// For the first filling of the default roles, which a webhook that is not up yet would hold back.
    pub exemption: Exemption,
}

/// `first_start` says that the store was empty.
///
/// Returns once the system namespaces have their default objects, so that the first client finds a settled cluster.
pub async fn start(runtime: &Runtime, context: &Context, first_start: bool) {
    let enabled = |controller| context.enabled.contains(controller);
    if enabled(Controller::GarbageCollector) {
        garbage::start(runtime, context);
    }
    if enabled(Controller::Namespace) {
        namespace::start(runtime, context);
    }
    PROTECTIONS
        .iter()
        .filter(|protection| enabled(protection.controller))
        .for_each(|protection| protection.start(runtime, &context.registry));
    let service_account = enabled(Controller::ServiceAccount).then_some(defaults::Fixture::ServiceAccount);
    let root_ca = enabled(Controller::RootCaPublisher).then(|| defaults::Fixture::RootCa(context.root_ca.clone()));
    let roles = async {
        if enabled(Controller::ClusterRoleAggregation) {
            role_aggregation::start(runtime, context).await;
        }
    };
    let fixtures = service_account.into_iter().chain(root_ca).collect();
    tokio::join!(defaults::start(runtime, &context.registry, fixtures, first_start), roles);
}

/// A call under the name of the stock controller's service account, which is what admission policies exempt.
fn call_as(account: &str, namespace: &str, name: &str) -> Call {
    let groups = [MASTERS, "system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"];
    Call {
        user: User::new(coracle_registry::account::user_name("kube-system", account), groups),
        field_manager: "kube-controller-manager".to_owned(),
        ..Call::system(namespace, name)
    }
}
