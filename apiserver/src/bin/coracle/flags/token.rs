//! The flags of `coracle token`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Subcommand};

use super::duration;

/// Where the packaged service keeps its data.
pub(super) const PACKAGED_DATA_DIR: &str = "/var/lib/coracle";

#[derive(Args)]
pub struct Token {
    /// An administrator's kubeconfig [default: $KUBECONFIG, or else /var/lib/coracle/admin.kubeconfig]
    #[arg(long, value_name = "FILE", global = true)]
    kubeconfig: Option<PathBuf>,
    /// Use admin.kubeconfig in this data directory.
    #[arg(long, value_name = "DIR", global = true, conflicts_with = "kubeconfig")]
    data_dir: Option<PathBuf>,
    #[command(subcommand)]
    pub action: TokenAction,
}

#[derive(Subcommand)]
pub enum TokenAction {
    /// Make a token, and print the bootstrap kubeconfig with which a kubelet joins.
    Create {
        /// How long nodes can join with it. 0 is for ever.
        #[arg(long, value_name = "DURATION", default_value = "24h", value_parser = duration)]
        ttl: Duration,
        /// A note that `coracle token list` shows.
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
        /// Where nodes reach the server [default: its advertised address]
        #[arg(long, value_name = "URL")]
        server: Option<String>,
    },
    /// Show the tokens, without their secrets.
    List,
    /// Delete tokens. Nodes that have joined stay.
    Delete {
        /// A token, or the part before its dot.
        #[arg(value_name = "ID", required = true)]
        tokens: Vec<String>,
    },
}

impl Token {
    pub fn kubeconfigs(&self) -> Vec<PathBuf> {
        let admin = |data_dir: &Path| data_dir.join("admin.kubeconfig");
        if let Some(named) = self.kubeconfig.clone().or_else(|| self.data_dir.as_deref().map(admin)) {
            return vec![named];
        }
        let Some(listed) = std::env::var_os("KUBECONFIG").filter(|listed| !listed.is_empty()) else {
            return vec![admin(Path::new(PACKAGED_DATA_DIR))];
        };
        // As in kubectl, the list may name files that do not exist.
        let (present, absent): (Vec<_>, Vec<_>) = std::env::split_paths(&listed).partition(|path| path.exists());
        if present.is_empty() { absent } else { present }
    }
}
