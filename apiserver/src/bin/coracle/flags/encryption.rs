//! Flags for encryption at rest.

use std::path::PathBuf;

use clap::Args;
use coracle::Config;

#[derive(Args)]
pub struct EncryptionFlags {
    /// An EncryptionConfiguration: which resources are encrypted on disk, and under which keys.
    #[arg(long, value_name = "FILE")]
    encryption_provider_config: Option<PathBuf>,
}

impl EncryptionFlags {
    pub fn apply(self, config: &mut Config) {
        config.encryption_provider_config = self.encryption_provider_config;
    }
}
