//! The controllers without which objects would not clean up after themselves.
//!
//! They write what kube-controller-manager's write, under the same field manager, so the two can run side by side.

mod defaults;
mod garbage;
mod namespace;
mod protection;
mod queue;
mod role_aggregation;
mod selection;

use coracle_kinds::User;
use tokio::sync::watch;

pub(crate) use protection::PROTECTIONS;
pub(crate) use queue::Queue;
pub use selection::{Controller, Controllers, UnknownController};

use crate::aggregation::Aggregator;
use crate::auth::MASTERS;
use crate::certificates::Trust;
use crate::host::Host;
use crate::registry::Call;
use crate::status::{ApiError, Reason};

/// Returns once the system namespaces have their default objects, so that the first client finds a settled cluster.
pub(crate) async fn start(host: &Host, aggregator: &Aggregator, trust: watch::Receiver<Trust>) {
    let enabled = |controller| host.config.controllers.contains(controller);
    if enabled(Controller::GarbageCollector) {
        garbage::start(host, aggregator);
    }
    if enabled(Controller::Namespace) {
        namespace::start(host, aggregator);
    }
    PROTECTIONS
        .iter()
        .filter(|protection| enabled(protection.controller))
        .for_each(|protection| protection.start(host));
    let service_account = enabled(Controller::ServiceAccount).then_some(defaults::Fixture::ServiceAccount);
    let root_ca = enabled(Controller::RootCaPublisher).then_some(defaults::Fixture::RootCa(trust));
    let roles = async {
        if enabled(Controller::ClusterRoleAggregation) {
            role_aggregation::start(host).await;
        }
    };
    tokio::join!(defaults::start(host, service_account.into_iter().chain(root_ca).collect()), roles);
}

/// A call under the name of the stock controller's service account, which is what admission policies exempt.
fn call_as(account: &str, namespace: &str, name: &str) -> Call {
    let groups = [MASTERS, "system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"];
    Call {
        user: User::new(crate::auth::account::user_name("kube-system", account), groups),
        field_manager: "kube-controller-manager".to_owned(),
        ..Call::system(namespace, name)
    }
}

/// An object that has gone meanwhile needs nothing more.
pub(crate) fn unless_gone<T>(outcome: Result<T, ApiError>) -> Result<(), ApiError> {
    match outcome {
        Err(error) if error.reason != Reason::NotFound => Err(error),
        _ => Ok(()),
    }
}
