//! The flags about the port, browsers, the `kubernetes` Service and the stop.

use std::time::Duration;

use clap::{ArgAction, Args, ValueEnum};
use coracle::{Config, EndpointReconciler};

use super::{boolean, duration, list};

#[derive(Args)]
#[command(next_help_heading = "Serving")]
pub(super) struct ServingFlags {
    /// Let other processes of this user listen on the port too.
    #[arg(long, value_name = "BOOL", default_value = "false", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    permit_port_sharing: bool,
    /// How many requests one HTTP/2 connection may have open. 0 stands for 1000.
    #[arg(long, value_name = "N", default_value = "0", value_parser = clap::value_parser!(u32).range(..=100_000))]
    http2_max_streams_per_connection: u32,
    /// The chance, up to 0.02, that a request makes its client connect anew, which spreads clients over replicas.
    #[arg(long, value_name = "SHARE", default_value = "0")]
    goaway_chance: f64,
    /// The Strict-Transport-Security header of every answer, such as max-age=31536000,includeSubDomains,preload
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    strict_transport_security_directives: Vec<String>,
    /// Regular expressions for the origins whose pages may call this server, such as ^https://example\.com$
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    cors_allowed_origins: Vec<String>,
    /// A watch that names no time limit ends after between once and twice this.
    #[arg(long, value_name = "SECONDS", default_value = "1800")]
    min_request_timeout: u32,
    /// For how long after SIGTERM requests are still served, while /readyz fails.
    #[arg(long, value_name = "DURATION", default_value = "0", value_parser = duration)]
    shutdown_delay_duration: Duration,
    /// Who keeps the endpoints of the `kubernetes` Service.
    #[arg(long, value_name = "TYPE", default_value = "lease")]
    endpoint_reconciler_type: Reconciler,
    /// A node port for that Service. 0 gives it none.
    #[arg(long, value_name = "PORT", default_value = "0")]
    kubernetes_service_node_port: u16,
}

#[derive(Clone, Copy, ValueEnum)]
enum Reconciler {
    /// This server, which lists itself and the other live ones on its etcd.
    Lease,
    /// The same as lease.
    MasterCount,
    /// Somebody else.
    None,
}

impl ServingFlags {
    pub(super) fn apply(self, config: &mut Config) {
        config.permit_port_sharing = self.permit_port_sharing;
        config.http2_max_streams_per_connection = self.http2_max_streams_per_connection;
        config.goaway_chance = self.goaway_chance;
        config.strict_transport_security_directives = list(self.strict_transport_security_directives);
        config.cors_allowed_origins = list(self.cors_allowed_origins);
        config.min_request_timeout = Duration::from_secs(match self.min_request_timeout {
            // kube-apiserver then sets no limit.
            0 => u32::MAX.into(),
            seconds => seconds.into(),
        });
        config.shutdown_delay_duration = self.shutdown_delay_duration;
        config.endpoint_reconciler_type = match self.endpoint_reconciler_type {
            Reconciler::Lease | Reconciler::MasterCount => EndpointReconciler::Lease,
            Reconciler::None => EndpointReconciler::None,
        };
        config.kubernetes_service_node_port = Some(self.kubernetes_service_node_port).filter(|port| *port != 0);
    }
}
