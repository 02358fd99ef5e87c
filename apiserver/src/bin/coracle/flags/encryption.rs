//! Flags for encryption at rest.

use std::path::PathBuf;

use clap::{ArgAction, Args};
use coracle::Config;

use super::boolean;

#[derive(Args)]
pub struct EncryptionFlags {
    /// An EncryptionConfiguration: which resources are encrypted on disk, and under which keys.
    #[arg(long, value_name = "FILE")]
    encryption_provider_config: Option<PathBuf>,
    /// Follow changes to that file. One that is bad, or lacks a key in use, is reported and changes nothing.
    #[arg(long, value_name = "BOOL", default_value = "false", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    encryption_provider_config_automatic_reload: bool,
}

impl EncryptionFlags {
    pub fn apply(self, config: &mut Config) {
        config.encryption_provider_config = self.encryption_provider_config;
        config.encryption_provider_config_automatic_reload = self.encryption_provider_config_automatic_reload;
    }
}
