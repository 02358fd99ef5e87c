//! The flags of `coracle kubeconfig`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use coracle::{ClusterName, KubeconfigRequest};

use super::positive_duration;

#[derive(Args)]
pub struct Kubeconfig {
    /// The server's data directory. It is only read, so the server may be running.
    #[arg(long, value_name = "DIR")]
    data_dir: PathBuf,
    /// The user's name.
    #[arg(long, value_name = "NAME")]
    user: String,
    /// A group of the user. Repeats.
    #[arg(long, value_name = "NAME", num_args = 1..)]
    group: Vec<String>,
    /// How long the certificate lasts. It cannot be revoked.
    #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = positive_duration)]
    ttl: Duration,
    /// Where the user reaches the server [default: as in admin.kubeconfig]
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// What the kubeconfig calls the cluster [default: as in admin.kubeconfig]
    #[arg(long, value_name = "NAME")]
    cluster_name: Option<ClusterName>,
}

impl Kubeconfig {
    pub fn into_request(self) -> KubeconfigRequest {
        let mut request = KubeconfigRequest::new(self.data_dir, self.user);
        request.groups = self.group;
        request.ttl = self.ttl;
        request.server = self.server;
        request.cluster_name = self.cluster_name;
        request
    }
}
