//! What every other folder builds on: start errors, configuration files, the data directory and keys.

pub(crate) mod clean_path;
pub(crate) mod cluster_authorities;
pub(crate) mod config_file;
pub(crate) mod data_dir;
pub(crate) mod memory;
pub(crate) mod pki;
mod start_error;
pub(crate) mod values;

pub use start_error::StartError;
