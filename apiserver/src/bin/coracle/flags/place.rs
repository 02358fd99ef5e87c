//! Flags for where a server keeps and finds its files.

use std::path::PathBuf;

use clap::Args;
use coracle::Config;

#[derive(Args)]
pub struct PlaceFlags {
    /// Holds the store, the keys and admin.kubeconfig. Made if it is missing.
    #[arg(long, value_name = "DIR")]
    data_dir: PathBuf,
}

impl PlaceFlags {
    pub fn into_config(self) -> Config {
        Config::new(self.data_dir)
    }
}
