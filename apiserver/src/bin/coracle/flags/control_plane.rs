//! The flags of the built-in controllers. Those that kube-controller-manager has keep its names.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args};
use coracle::{Config, Controllers, UnknownController};
use ipnet::IpNet;

use super::{boolean, duration, positive_duration};

#[derive(Args)]
#[command(next_help_heading = "Control plane")]
pub(super) struct ControlPlaneFlags {
    /// Also do the work of kube-controller-manager and kube-scheduler.
    #[arg(long, value_name = "BOOL", default_value = "false", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    control_plane: bool,
    /// Nodes that run nothing, and on which pods become ready.
    #[arg(long, value_name = "N", default_value = "0")]
    simulated_nodes: u16,
    /// The built-in controllers to run, by their stock names: * for all, NAME to add one, -NAME to take one out, nothing
    /// for none. Without --control-plane, * is only those that clean up.
    #[arg(long, value_name = "LIST", default_value = "*", allow_hyphen_values = true, value_parser = controllers)]
    controllers: Vec<String>,
    /// Give each node a part of --cluster-cidr for its pods.
    #[arg(long, value_name = "BOOL", default_value = "false", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    allocate_node_cidrs: bool,
    /// The addresses for pods: one range, or one of each IP family.
    #[arg(long, value_name = "CIDRS", value_delimiter = ',', action = ArgAction::Set)]
    cluster_cidr: Vec<IpNet>,
    /// The prefix length of a node's part, in a cluster of one IP family.
    #[arg(long, value_name = "N", conflicts_with_all = ["node_cidr_mask_size_ipv4", "node_cidr_mask_size_ipv6"])]
    node_cidr_mask_size: Option<u8>,
    /// The prefix length of a node's part of the IPv4 range.
    #[arg(long, value_name = "N", default_value = "24")]
    node_cidr_mask_size_ipv4: u8,
    /// The prefix length of a node's part of the IPv6 range.
    #[arg(long, value_name = "N", default_value = "64")]
    node_cidr_mask_size_ipv6: u8,
    /// How long a node may be silent before it counts as unreachable.
    #[arg(long, value_name = "DURATION", default_value = "50s", value_parser = positive_duration)]
    node_monitor_grace_period: Duration,
    /// The same, for a node that has never reported.
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = positive_duration)]
    node_startup_grace_period: Duration,
    /// From how many failed nodes of a zone pods begin to be evicted each second.
    #[arg(long, value_name = "RATE", default_value = "0.1")]
    node_eviction_rate: f64,
    /// The same, in a large zone that is unhealthy. In a small one, eviction stops.
    #[arg(long, value_name = "RATE", default_value = "0.01")]
    secondary_node_eviction_rate: f64,
    /// Above how many nodes a zone is large.
    #[arg(long, value_name = "N", default_value = "50")]
    large_cluster_size_threshold: usize,
    /// The share of failed nodes, of at least three, from which a zone is unhealthy.
    #[arg(long, value_name = "SHARE", default_value = "0.55")]
    unhealthy_zone_threshold: f64,
    /// How many pods that have ended are kept. 0 or less keeps all.
    #[arg(long, value_name = "N", default_value = "12500", allow_negative_numbers = true)]
    terminated_pod_gc_threshold: i32,
    /// How many endpoints an EndpointSlice gets.
    #[arg(long, value_name = "N", default_value = "100")]
    max_endpoints_per_slice: usize,
    /// The longest life of a certificate that is signed on request.
    #[arg(long, value_name = "DURATION", default_value = "8760h", value_parser = positive_duration)]
    cluster_signing_duration: Duration,
    /// The authority that signs requests [default: the server's own]
    #[arg(long, value_name = "FILE")]
    cluster_signing_cert_file: Option<PathBuf>,
    /// Its key.
    #[arg(long, value_name = "FILE")]
    cluster_signing_key_file: Option<PathBuf>,
    /// After how long without use a token that an old Kubernetes made is invalidated, and after as long again deleted.
    #[arg(long, value_name = "DURATION", default_value = "8760h", value_parser = duration)]
    legacy_service_account_token_clean_up_period: Duration,
    /// How often an autoscaler reads its metrics.
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = positive_duration)]
    horizontal_pod_autoscaler_sync_period: Duration,
    /// How far an autoscaler looks back for a higher recommendation before it scales down.
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    horizontal_pod_autoscaler_downscale_stabilization: Duration,
    /// By what share a metric may miss its target without any scaling.
    #[arg(long, value_name = "SHARE", default_value = "0.1")]
    horizontal_pod_autoscaler_tolerance: f64,
    /// For how long after its start a pod's use of CPU counts only if it was measured while the pod was ready.
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    horizontal_pod_autoscaler_cpu_initialization_period: Duration,
    /// For how long after its start a pod's change of readiness counts as its first.
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    horizontal_pod_autoscaler_initial_readiness_delay: Duration,
}

/// The lists are read as one in the end, since what `-NAME` means depends on the others.
fn controllers(list: &str) -> Result<String, UnknownController> {
    list.parse::<Controllers>().map(|_| list.to_owned())
}

impl ControlPlaneFlags {
    pub(super) fn apply(self, config: &mut Config) {
        config.control_plane = self.control_plane;
        config.simulated_nodes = self.simulated_nodes;
        config.controllers = self.controllers.join(",").parse().unwrap_or_default();
        let options = &mut config.controller_options;
        options.allocate_node_cidrs = self.allocate_node_cidrs;
        options.cluster_cidr = self.cluster_cidr;
        options.node_cidr_mask_size_ipv4 = self.node_cidr_mask_size.unwrap_or(self.node_cidr_mask_size_ipv4);
        options.node_cidr_mask_size_ipv6 = self.node_cidr_mask_size.unwrap_or(self.node_cidr_mask_size_ipv6);
        options.node_monitor_grace_period = self.node_monitor_grace_period;
        options.node_startup_grace_period = self.node_startup_grace_period;
        options.node_eviction_rate = self.node_eviction_rate;
        options.secondary_node_eviction_rate = self.secondary_node_eviction_rate;
        options.large_cluster_size_threshold = self.large_cluster_size_threshold;
        options.unhealthy_zone_threshold = self.unhealthy_zone_threshold;
        options.terminated_pod_gc_threshold = self.terminated_pod_gc_threshold.try_into().unwrap_or_default();
        options.max_endpoints_per_slice = self.max_endpoints_per_slice;
        options.cluster_signing_duration = self.cluster_signing_duration;
        options.cluster_signing_cert_file = self.cluster_signing_cert_file;
        options.cluster_signing_key_file = self.cluster_signing_key_file;
        options.legacy_service_account_token_clean_up_period = self.legacy_service_account_token_clean_up_period;
        options.autoscaler_sync_period = self.horizontal_pod_autoscaler_sync_period;
        options.autoscaler_downscale_stabilization = self.horizontal_pod_autoscaler_downscale_stabilization;
        options.autoscaler_tolerance = self.horizontal_pod_autoscaler_tolerance;
        options.autoscaler_cpu_initialization_period = self.horizontal_pod_autoscaler_cpu_initialization_period;
        options.autoscaler_initial_readiness_delay = self.horizontal_pod_autoscaler_initial_readiness_delay;
    }
}
