//! What kube-controller-manager does, beyond cleaning up.
//!
//! Each controller has a `start`, which says what it listens to, a function that gathers the state for one key, and one
//! without I/O that turns this into a [`Plan`].

mod identity;
mod memory;
mod network;
mod nodes;
mod ownership;
mod policy;
mod storage;
#[cfg(test)]
mod testing;
mod workloads;

use std::sync::Arc;

use coracle_cluster::{Cluster, Document, Identity, Kind, Plan, Worker};
use coracle_controllers::{AggregatedApis, Controller, ControllerOptions, Controllers, RootCa};
use coracle_registry::Authorizer;
use coracle_runtime::Runtime;
use coracle_runtime::clock::Now;
use ipnet::IpNet;
use tokio::sync::watch;

pub use self::identity::{Authority, OwnMachine, TokenSigner, approve_kubelet_serving_certificates};

/// What the controllers work with.
pub struct Resources {
    pub enabled: Controllers,
    pub cluster: Cluster,
    pub options: Arc<ControllerOptions>,
    pub service_ranges: Vec<IpNet>,
    pub aggregator: Arc<dyn AggregatedApis>,
    pub authorizer: Arc<dyn Authorizer>,
    pub root_ca: watch::Receiver<Arc<dyn RootCa>>,
    pub authority: Authority,
    pub token_signer: TokenSigner,
}

/// One term of leadership.
struct Context<'a> {
    resources: &'a Resources,
    runtime: &'a Runtime,
}

type Start = fn(&Context);

const CONTROLLERS: &[(Controller, Start)] = &[
    (Controller::Deployment, workloads::deployment::start),
    (Controller::ReplicaSet, workloads::replica_set::start),
    (Controller::ReplicationController, workloads::replica_set::start_for_replication_controllers),
    (Controller::StatefulSet, workloads::stateful_set::start),
    (Controller::DaemonSet, workloads::daemon_set::start),
    (Controller::Job, workloads::job::start),
    (Controller::CronJob, workloads::cron_job::start),
    (Controller::TtlAfterFinished, workloads::time_to_live::start),
    (Controller::HorizontalPodAutoscaler, workloads::autoscaler::start),
    (Controller::Disruption, workloads::disruption::start),
    (Controller::EndpointSlice, network::endpoint_slice::start),
    (Controller::Endpoints, network::endpoints::start),
    (Controller::EndpointSliceMirroring, network::mirroring::start),
    (Controller::NodeIpam, network::node_ranges::start),
    (Controller::ServiceCidr, network::service_ranges::start),
    (Controller::NodeLifecycle, nodes::lifecycle::start),
    (Controller::TaintEviction, nodes::taint_eviction::start),
    (Controller::DeviceTaintEviction, nodes::device_taints::start),
    (Controller::PodGarbageCollector, nodes::pod_collection::start),
    (Controller::NodeTtl, nodes::cache_time::start),
    (Controller::VolumeBinder, storage::binder::start),
    (Controller::AttachDetach, storage::attachment::start),
    (Controller::VolumeExpander, storage::expansion::start),
    (Controller::EphemeralVolume, storage::ephemeral::start),
    (Controller::ClaimProtection, storage::unused_claims::start),
    (Controller::ResourceClaim, storage::device_claims::start),
    (Controller::CertificateApproving, identity::approval::start),
    (Controller::CertificateSigning, identity::signing::start),
    (Controller::CertificateCleaner, identity::request_expiry::start),
    (Controller::PodCertificateCleaner, identity::request_expiry::start_for_pods),
    (Controller::ServiceAccountToken, identity::account_tokens::start),
    (Controller::LegacyTokenCleaner, identity::unused_tokens::start),
    (Controller::BootstrapSigner, identity::bootstrap_tokens::start_signing),
    (Controller::TokenCleaner, identity::bootstrap_tokens::start_cleaning),
    (Controller::TrustBundlePublisher, identity::trust_bundle::start),
    (Controller::ResourceQuota, policy::quota::start),
    (Controller::AdmissionPolicyStatus, policy::type_checking::start),
    (Controller::StorageVersionMigrator, policy::migration::start),
];

/// The controllers run until `runtime` stops.
pub fn start(resources: &Resources, runtime: &Runtime) {
    let enabled = CONTROLLERS.iter().filter(|(controller, _)| resources.enabled.contains(*controller));
    enabled.for_each(|(_, start)| start(&Context { resources, runtime }));
}

/// A flag with a value that cannot be used, and what is wrong with that.
pub type BadOption = (&'static str, String);

pub fn check(options: &ControllerOptions) -> Result<(), BadOption> {
    let is_rate = |rate: f64| rate.is_finite() && rate >= 0.0;
    let demands = [
        ("node-eviction-rate", is_rate(options.node_eviction_rate), "0 or more"),
        ("secondary-node-eviction-rate", is_rate(options.secondary_node_eviction_rate), "0 or more"),
        ("unhealthy-zone-threshold", (0.0..=1.0).contains(&options.unhealthy_zone_threshold), "from 0 to 1"),
        ("max-endpoints-per-slice", (1..=1000).contains(&options.max_endpoints_per_slice), "from 1 to 1000"),
        ("horizontal-pod-autoscaler-tolerance", is_rate(options.autoscaler_tolerance), "0 or more"),
        ("horizontal-pod-autoscaler-sync-period", !options.autoscaler_sync_period.is_zero(), "more than 0"),
    ];
    demands
        .into_iter()
        .try_for_each(|(flag, holds, range)| holds.then_some(()).ok_or((flag, format!("it must be {range}"))))?;
    network::node_ranges::check(options).map_err(|problem| ("cluster-cidr", problem))
}

impl std::ops::Deref for Context<'_> {
    type Target = Resources;

    fn deref(&self) -> &Resources {
        self.resources
    }
}

impl Context<'_> {
    fn worker(&self, identity: Identity) -> Worker {
        Worker::new(&self.cluster, self.runtime, identity)
    }

    /// Starts a controller that needs nothing but the object that has changed.
    fn for_each(&self, identity: Identity, kind: &'static Kind, reconcile: fn(&Document, Now) -> Plan) {
        self.worker(identity).on_each(kind).start(move |cluster, key| async move {
            Ok(cluster.get(kind, &key).await?.map(|object| reconcile(&object, cluster.now())).unwrap_or_default())
        });
    }
}
