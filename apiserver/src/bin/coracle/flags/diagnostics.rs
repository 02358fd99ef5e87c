//! The flags of `coracle status`, and those of `coracle serve` that concern health.

use std::time::Duration;

use clap::{Args, ValueEnum};
use coracle::{DiagnosisOptions, InformerOptions};

use super::place::ClusterFlags;
use super::{duration, positive_duration};

#[derive(Args)]
pub struct InformerFlags {
    /// How long one of the server's informers must have been failing before its health check fails.
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    informer_failure_window: Duration,
}

impl InformerFlags {
    pub fn apply(self, options: &mut InformerOptions) {
        options.failure_window = self.informer_failure_window;
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Output {
    Text,
    Json,
}

#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    cluster: ClusterFlags,
    /// The kubeconfig's context to use [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// How long to wait for the server.
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = positive_duration)]
    request_timeout: Duration,
    /// Accept the problems of these names, such as node/spare or 'namespace/*'. They are shown, but do not count.
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    ignore: Vec<String>,
    /// The form of the report.
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: Output,
}

impl Status {
    pub fn into_options(self) -> Result<DiagnosisOptions, &'static str> {
        let mut options = DiagnosisOptions::new(self.cluster.kubeconfigs()?);
        options.ignored = self.ignore.into_iter().filter(|name| !name.is_empty()).collect();
        options.context = self.context;
        options.timeout = self.request_timeout;
        Ok(options)
    }
}
