//! The flags of `coracle status`, and those of `coracle serve` that concern health.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum};
use coracle::{DiagnosisOptions, InformerOptions};

use super::token::PACKAGED_DATA_DIR;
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
    /// An administrator's kubeconfig, such as admin.kubeconfig in the data directory [default: $KUBECONFIG, or else the
    /// packaged service's]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// How long to wait for the server.
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = positive_duration)]
    request_timeout: Duration,
    /// The form of the report.
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    pub output: Output,
}

impl Status {
    pub fn into_options(self) -> Result<DiagnosisOptions, &'static str> {
        let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
        let packaged = Path::new(PACKAGED_DATA_DIR).join("admin.kubeconfig");
        let kubeconfigs: Vec<PathBuf> = match self.kubeconfig {
            Some(path) => vec![path],
            None if listed.is_empty() && packaged.exists() => vec![packaged],
            // As in kubectl, the list may name files that do not exist.
            None => std::env::split_paths(&listed).filter(|path| path.try_exists().unwrap_or(true)).collect(),
        };
        if kubeconfigs.is_empty() {
            return Err("give --kubeconfig, or set KUBECONFIG to a file that exists");
        }
        let mut options = DiagnosisOptions::new(kubeconfigs);
        options.context = self.context;
        options.timeout = self.request_timeout;
        Ok(options)
    }
}
