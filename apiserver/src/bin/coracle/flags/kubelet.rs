//! The flags that say how kubelets are reached.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args};
use coracle::KubeletConfig;

#[derive(Args)]
#[command(next_help_heading = "Kubelets")]
pub(super) struct KubeletFlags {
    /// The client certificate shown to kubelets [default: one from pki/ca.crt]
    #[arg(long, value_name = "FILE", requires = "kubelet_client_key")]
    kubelet_client_certificate: Option<PathBuf>,
    /// The key of that certificate.
    #[arg(long, value_name = "FILE", requires = "kubelet_client_certificate")]
    kubelet_client_key: Option<PathBuf>,
    /// The authorities of kubelets' serving certificates [default: they are not checked]
    #[arg(long, value_name = "FILE")]
    kubelet_certificate_authority: Option<PathBuf>,
    /// Approve a kubelet's request for a serving certificate if it names only its own Node.
    #[arg(long, value_name = "BOOL", default_value = "false", value_parser = super::boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    kubelet_approve_serving_certificates: bool,
    /// Which of a Node's addresses to use, best first.
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    #[arg(default_value = "Hostname,InternalDNS,InternalIP,ExternalDNS,ExternalIP")]
    kubelet_preferred_address_types: Vec<String>,
    /// The kubelet's port on a Node whose status names none.
    #[arg(long, value_name = "PORT", default_value = "10250", value_parser = clap::value_parser!(u16).range(1..))]
    kubelet_port: u16,
    /// How long connecting to a kubelet may take.
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = super::positive_duration)]
    kubelet_timeout: Duration,
    /// How many logs, commands, port-forwards and proxied requests may be open at once. 0 lifts the limit.
    #[arg(long, value_name = "N", default_value = "1000")]
    max_streams: usize,
}

impl KubeletFlags {
    pub(super) fn into_config(self) -> KubeletConfig {
        let mut config = KubeletConfig::default();
        config.client_certificate = self.kubelet_client_certificate;
        config.client_key = self.kubelet_client_key;
        config.certificate_authority = self.kubelet_certificate_authority;
        config.approve_serving_certificates = self.kubelet_approve_serving_certificates;
        config.preferred_address_types = self.kubelet_preferred_address_types;
        config.port = self.kubelet_port;
        config.timeout = self.kubelet_timeout;
        config.max_streams = self.max_streams;
        config
    }
}
