//! Flags for where a server keeps its files, and for how a command finds a server.

use std::path::{Path, PathBuf};

use clap::Args;
use coracle::Config;

/// Where the packaged service keeps its data.
const PACKAGED_DATA_DIR: &str = "/var/lib/coracle";

#[derive(Args)]
pub struct PlaceFlags {
    /// Holds the store, the keys and admin.kubeconfig. Made if it is missing.
    #[arg(long, value_name = "DIR", required_unless_present = "temporary")]
    data_dir: Option<PathBuf>,
    /// For tests: work in a new directory under $TMPDIR, and remove it when signalled or when the parent process ends.
    #[arg(long, conflicts_with = "data_dir")]
    pub temporary: bool,
    /// Apply the YAML and JSON files in this directory, at the start and when they change.
    #[arg(long, value_name = "DIR")]
    manifests_dir: Option<PathBuf>,
}

impl PlaceFlags {
    pub fn into_config(self) -> Config {
        let mut config = self.data_dir.map_or_else(Config::temporary, Config::new);
        config.manifests_dir = self.manifests_dir;
        config
    }
}

#[derive(Args)]
pub struct ClusterFlags {
    /// An administrator's kubeconfig, or - for standard input [default: $KUBECONFIG, or else
    /// /var/lib/coracle/admin.kubeconfig]
    #[arg(long, value_name = "FILE", global = true)]
    kubeconfig: Option<PathBuf>,
    /// Use admin.kubeconfig in this data directory.
    #[arg(long, value_name = "DIR", global = true, conflicts_with = "kubeconfig")]
    data_dir: Option<PathBuf>,
}

impl ClusterFlags {
    pub fn kubeconfigs(&self) -> Result<Vec<PathBuf>, &'static str> {
        let admin = |data_dir: &Path| data_dir.join("admin.kubeconfig");
        if let Some(named) = self.kubeconfig.clone().or_else(|| self.data_dir.as_deref().map(admin)) {
            return Ok(vec![if crate::streams::is_standard(&named) { "/dev/stdin".into() } else { named }]);
        }
        let mut paths: Vec<PathBuf> = match std::env::var_os("KUBECONFIG").filter(|listed| !listed.is_empty()) {
            Some(listed) => std::env::split_paths(&listed).collect(),
            None => vec![admin(Path::new(PACKAGED_DATA_DIR))],
        };
        // As in kubectl, the list may name files that do not exist.
        paths.retain(|path| path.try_exists().unwrap_or(true));
        if paths.is_empty() {
            return Err("give --kubeconfig or --data-dir, or set KUBECONFIG to a file that exists");
        }
        Ok(paths)
    }
}
