//! Everything that can be chosen about a server.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use coracle_controllers::Controllers;
use ipnet::{IpNet, Ipv4Net};

/// Fields are named after the flags of `coracle serve`, and [`Config::new`] gives their defaults.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Config {
    pub data_dir: PathBuf,
    /// Whether the server works in a directory of its own inside `data_dir`, which it removes when it stops.
    pub temporary: bool,
    /// Files whose objects are applied at the start, and again when they change.
    pub manifests_dir: Option<PathBuf>,
    /// The minor of Kubernetes to answer as, such as `1.35`. By default the store's, or the newest for a new store.
    pub emulated_version: Option<String>,
    pub feature_gates: BTreeMap<String, bool>,
    /// Built-in APIs to switch, by keys such as `batch/v1`, `batch/v1/cronjobs` and `api/all`.
    pub runtime_config: BTreeMap<String, bool>,
    pub bind_address: IpAddr,
    /// 0 picks a free port.
    pub secure_port: u16,
    /// Whether other processes may listen on that port too.
    pub permit_port_sharing: bool,
    /// 0 stands for 1000.
    pub http2_max_streams_per_connection: u32,
    /// With which a request over HTTP/2 makes its client connect anew. At most 0.02.
    pub goaway_chance: f64,
    /// Where the cluster reaches this server. By default the bind address, or the default route's if that is a wildcard.
    pub advertise_address: Option<IpAddr>,
    /// One more name for the serving certificate.
    pub external_hostname: Option<String>,
    pub tls: crate::TlsConfig,
    pub strict_transport_security_directives: Vec<String>,
    /// Regular expressions for the origins whose pages may call this server.
    pub cors_allowed_origins: Vec<String>,
    /// What the kubeconfigs in the data directory call the cluster.
    pub cluster_name: crate::ClusterName,
    /// The stock components whose kubeconfigs are kept under `components/` in the data directory.
    pub component_credentials: Vec<crate::Component>,
    pub token_auth_file: Option<PathBuf>,
    pub anonymous_auth: bool,
    pub authentication: crate::AuthenticationConfig,
    pub encryption_provider_config: Option<PathBuf>,
    /// Whether a change of that file takes effect while the server runs.
    pub encryption_provider_config_automatic_reload: bool,
    pub authorization: crate::AuthorizationConfig,
    pub admission: crate::AdmissionConfig,
    pub etcd: crate::EtcdConfig,
    pub watch_cache: bool,
    /// In bytes. By default 128 MiB, or a quarter of the cgroup's memory limit if that is less.
    pub watch_cache_budget: usize,
    pub informers: crate::InformerOptions,
    /// How much history is kept. Zero keeps all of it.
    pub compaction_interval: Duration,
    pub snapshots: crate::SnapshotSchedule,
    /// Zero keeps Events for ever.
    pub event_ttl: Duration,
    pub audit: crate::AuditConfig,
    /// Whether the server also does the work of kube-controller-manager and kube-scheduler.
    pub control_plane: bool,
    /// Nodes that run nothing, and on which pods become ready. They need `control_plane`.
    pub simulated_nodes: u16,
    pub controllers: Controllers,
    pub controller_options: crate::ControllerOptions,
    /// Whether webhooks and aggregated APIs are reached at their endpoints instead of their cluster IP.
    pub enable_aggregator_routing: bool,
    pub front_proxy: crate::FrontProxyConfig,
    pub kubelet: crate::KubeletConfig,
    pub request_timeout: Duration,
    /// A watch without a time limit ends after between once and twice this, in whole seconds and at least one.
    pub min_request_timeout: Duration,
    /// For how long [`Server::stop`](crate::Server::stop) goes on serving, with `/readyz` failing.
    pub shutdown_delay_duration: Duration,
    /// Zero lifts the limit.
    pub max_requests_inflight: usize,
    /// Zero lifts the limit.
    pub max_mutating_requests_inflight: usize,
    /// Whether FlowSchemas and priority levels share out the sum of those two limits.
    pub enable_priority_and_fairness: bool,
    /// Whether `/debug/flags/v` is served.
    pub profiling: bool,
    /// What `/debug/flags/v` sets. It is for whoever installs the logger to follow it.
    pub verbosity: crate::Verbosity,
    /// One range, or one of each IP family. The first is the primary.
    pub service_cluster_ip_range: Vec<IpNet>,
    pub service_node_port_range: RangeInclusive<u16>,
    /// Makes the `kubernetes` Service one of the type NodePort.
    pub kubernetes_service_node_port: Option<u16>,
    pub endpoint_reconciler_type: crate::EndpointReconciler,
}

impl Config {
    /// For a test: a free port on loopback, and a directory that goes when the server does.
    pub fn temporary() -> Self {
        Config { temporary: true, secure_port: 0, ..Config::new(std::env::temp_dir()) }
    }

    /// The defaults of `coracle serve`, with the data kept in `data_dir`.
    pub fn new(data_dir: impl Into<PathBuf>) -> Self {
        let cache_share = crate::base::memory::limit().map_or(usize::MAX, |limit| limit / 4);
        Config {
            data_dir: data_dir.into(),
            temporary: false,
            manifests_dir: None,
            emulated_version: None,
            feature_gates: BTreeMap::new(),
            runtime_config: BTreeMap::new(),
            bind_address: Ipv4Addr::LOCALHOST.into(),
            secure_port: 6443,
            permit_port_sharing: false,
            http2_max_streams_per_connection: 0,
            goaway_chance: 0.0,
            advertise_address: None,
            external_hostname: None,
            tls: Default::default(),
            strict_transport_security_directives: Vec::new(),
            cors_allowed_origins: Vec::new(),
            cluster_name: Default::default(),
            component_credentials: Vec::new(),
            token_auth_file: None,
            anonymous_auth: true,
            authentication: Default::default(),
            encryption_provider_config: None,
            encryption_provider_config_automatic_reload: false,
            authorization: Default::default(),
            admission: Default::default(),
            etcd: Default::default(),
            watch_cache: true,
            watch_cache_budget: coracle_storage::Options::default().cache_bytes.min(cache_share),
            informers: Default::default(),
            compaction_interval: Duration::from_secs(5 * 60),
            snapshots: Default::default(),
            event_ttl: coracle_registry::DEFAULT_EVENT_TTL,
            audit: Default::default(),
            control_plane: false,
            simulated_nodes: 0,
            controllers: Controllers::default(),
            controller_options: Default::default(),
            enable_aggregator_routing: false,
            front_proxy: Default::default(),
            kubelet: Default::default(),
            request_timeout: Duration::from_secs(60),
            min_request_timeout: Duration::from_secs(1800),
            shutdown_delay_duration: Duration::ZERO,
            max_requests_inflight: 400,
            max_mutating_requests_inflight: 200,
            enable_priority_and_fairness: true,
            profiling: true,
            verbosity: Default::default(),
            service_cluster_ip_range: vec![Ipv4Net::new_assert(Ipv4Addr::new(10, 96, 0, 0), 16).into()],
            service_node_port_range: crate::apis::services::DEFAULT_NODE_PORTS,
            kubernetes_service_node_port: None,
            endpoint_reconciler_type: Default::default(),
        }
    }
}
