//! What can be chosen about the controllers of the control plane.

use std::path::PathBuf;
use std::time::Duration;

use ipnet::IpNet;

/// Each field stands for one of kube-controller-manager's flags, and has its default.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ControllerOptions {
    /// Whether each node gets a part of every `cluster_cidr`.
    pub allocate_node_cidrs: bool,
    /// One range, or one of each IP family.
    pub cluster_cidr: Vec<IpNet>,
    pub node_cidr_mask_size_ipv4: u8,
    pub node_cidr_mask_size_ipv6: u8,
    pub node_monitor_grace_period: Duration,
    pub node_startup_grace_period: Duration,
    /// In nodes per second and zone.
    pub node_eviction_rate: f64,
    /// That of an unhealthy zone of more than `large_cluster_size_threshold` nodes.
    pub secondary_node_eviction_rate: f64,
    pub large_cluster_size_threshold: usize,
    pub unhealthy_zone_threshold: f64,
    /// Zero keeps all pods that have ended.
    pub terminated_pod_gc_threshold: usize,
    pub max_endpoints_per_slice: usize,
    pub cluster_signing_duration: Duration,
    /// With its key, it signs in place of the server's own authority.
    pub cluster_signing_cert_file: Option<PathBuf>,
    pub cluster_signing_key_file: Option<PathBuf>,
    pub legacy_service_account_token_clean_up_period: Duration,
    pub autoscaler_sync_period: Duration,
    pub autoscaler_downscale_stabilization: Duration,
    pub autoscaler_tolerance: f64,
    pub autoscaler_cpu_initialization_period: Duration,
    pub autoscaler_initial_readiness_delay: Duration,
}

impl Default for ControllerOptions {
    fn default() -> Self {
        const YEAR: Duration = Duration::from_hours(365 * 24);
        ControllerOptions {
            allocate_node_cidrs: false,
            cluster_cidr: Vec::new(),
            node_cidr_mask_size_ipv4: 24,
            node_cidr_mask_size_ipv6: 64,
            node_monitor_grace_period: Duration::from_secs(50),
            node_startup_grace_period: Duration::from_secs(60),
            node_eviction_rate: 0.1,
            secondary_node_eviction_rate: 0.01,
            large_cluster_size_threshold: 50,
            unhealthy_zone_threshold: 0.55,
            terminated_pod_gc_threshold: 12_500,
            max_endpoints_per_slice: 100,
            cluster_signing_duration: YEAR,
            cluster_signing_cert_file: None,
            cluster_signing_key_file: None,
            legacy_service_account_token_clean_up_period: YEAR,
            autoscaler_sync_period: Duration::from_secs(15),
            autoscaler_downscale_stabilization: Duration::from_mins(5),
            autoscaler_tolerance: 0.1,
            autoscaler_cpu_initialization_period: Duration::from_mins(5),
            autoscaler_initial_readiness_delay: Duration::from_secs(30),
        }
    }
}
