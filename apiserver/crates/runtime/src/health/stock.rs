//! kube-apiserver's names for checks, which installers wait for, and the checks that do the same work here.
//!
//! The listener opens only when the start is over. So a hook whose work ends with the start has `ping` behind it.

use super::Check;

pub(super) struct StockName {
    pub(super) name: &'static str,
    only_in: &'static [&'static str],
    /// The beginnings of the names of the checks behind it.
    behind: &'static [&'static str],
}

const fn everywhere(name: &'static str, behind: &'static [&'static str]) -> StockName {
    StockName { name, only_in: &[], behind }
}

const STARTED: &[&str] = &["ping"];
const BUILT_IN: &[&str] = &["built-in-objects"];
const DEFINITIONS: &[&str] = &["informer/custom-resources/"];
const API_SERVICES: &[&str] = &["informer/aggregator/apiservices."];
const REGISTRATION: &[&str] = &["controller/apiservice-registration"];
const OWN_SERVICE: &[&str] = &["kubernetes-service"];
const FLOW_CONTROL: &[&str] = &["informer/priority-and-fairness/"];
pub(super) const INFORMER_SYNC: &str = "informer-sync";

const ALL: &[StockName] = &[
    // Workers write the log themselves, so a log that blocks keeps them from answering.
    everywhere("log", STARTED),
    StockName { name: "etcd", only_in: &["livez"], behind: &["etcd"] },
    StockName { name: "etcd-readiness", only_in: &["readyz"], behind: &["etcd"] },
    StockName { name: INFORMER_SYNC, only_in: &["readyz"], behind: &["informer/"] },
    StockName { name: "loopback-serving-certificate", only_in: &["livez", "healthz"], behind: &["certificates"] },
    everywhere("poststarthook/start-apiserver-admission-initializer", &["informer/admission/"]),
    everywhere("poststarthook/generic-apiserver-start-informers", &["informer/rbac/", "informer/admission/"]),
    everywhere("poststarthook/priority-and-fairness-config-consumer", FLOW_CONTROL),
    everywhere("poststarthook/priority-and-fairness-filter", FLOW_CONTROL),
    everywhere("poststarthook/storage-object-count-tracker-hook", STARTED),
    everywhere("poststarthook/start-apiextensions-informers", DEFINITIONS),
    everywhere("poststarthook/start-apiextensions-controllers", &["controller/custom-resource-"]),
    everywhere("poststarthook/crd-informer-synced", DEFINITIONS),
    everywhere("poststarthook/start-system-namespaces-controller", BUILT_IN),
    everywhere("poststarthook/peer-endpoint-reconciler-controller", STARTED),
    everywhere("poststarthook/start-cluster-authentication-info-controller", &["controller/authentication-trust"]),
    everywhere("poststarthook/start-kube-apiserver-identity-lease-controller", STARTED),
    everywhere("poststarthook/start-kube-apiserver-identity-lease-garbage-collector", STARTED),
    everywhere("poststarthook/storage-readiness", &["etcd"]),
    everywhere("poststarthook/start-legacy-token-tracking-controller", STARTED),
    everywhere("poststarthook/start-service-ip-repair-controllers", OWN_SERVICE),
    everywhere("poststarthook/rbac/bootstrap-roles", BUILT_IN),
    everywhere("poststarthook/scheduling/bootstrap-system-priority-classes", BUILT_IN),
    everywhere(
        "poststarthook/priority-and-fairness-config-producer",
        &["built-in-objects", "controller/priority-and-fairness"],
    ),
    everywhere("poststarthook/bootstrap-controller", OWN_SERVICE),
    everywhere("poststarthook/start-kubernetes-service-cidr-controller", OWN_SERVICE),
    everywhere("poststarthook/start-kube-aggregator-informers", API_SERVICES),
    everywhere("poststarthook/apiservice-status-local-available-controller", REGISTRATION),
    everywhere("poststarthook/apiservice-status-remote-available-controller", API_SERVICES),
    everywhere("poststarthook/apiservice-registration-controller", API_SERVICES),
    everywhere("poststarthook/apiservice-discovery-controller", API_SERVICES),
    everywhere("poststarthook/kube-apiserver-autoregistration", REGISTRATION),
    everywhere("autoregister-completion", REGISTRATION),
    everywhere("poststarthook/apiservice-openapi-controller", API_SERVICES),
    everywhere("poststarthook/apiservice-openapiv3-controller", API_SERVICES),
];

/// Those of `livez`, `readyz` or `healthz`.
pub(super) fn names(endpoint: &str) -> impl Iterator<Item = &'static StockName> {
    ALL.iter().filter(move |stock| stock.only_in.is_empty() || stock.only_in.contains(&endpoint))
}

impl StockName {
    pub(super) fn stands_for(&self, check: &Check) -> bool {
        // Readiness does not wait for the informers of controllers.
        self.behind.iter().any(|start| check.name.starts_with(start))
            && (self.name != INFORMER_SYNC || check.severity.fails_readyz())
    }

    pub(super) fn run(&self, checks: &[Check]) -> Result<(), String> {
        let mut behind = checks.iter().filter(|check| self.stands_for(check));
        behind.try_for_each(|check| (check.probe)().map_err(|why| format!("{}: {why}", check.name)))
    }
}
