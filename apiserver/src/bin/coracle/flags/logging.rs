//! Flags for the log.

use clap::Args;
use coracle::Config;

use crate::logging::LogFormat;

#[derive(Args)]
pub struct LoggingFlags {
    /// The form of the log on standard error.
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub logging_format: LogFormat,
    /// From 3 on, every request is logged.
    #[arg(short = 'v', long = "v", value_name = "LEVEL", default_value = "0")]
    pub verbosity: u8,
}

impl LoggingFlags {
    pub fn apply(self, config: &mut Config) {
        config.verbosity = self.verbosity.into();
    }
}
