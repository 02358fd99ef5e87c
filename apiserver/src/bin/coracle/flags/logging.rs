//! Flags for the log.

use clap::{ArgAction, Args};
use coracle::Config;

use super::boolean;
use crate::logging::LogFormat;

#[derive(Args)]
pub struct LoggingFlags {
    /// The form of the log on standard error.
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub logging_format: LogFormat,
    /// From 3 on, every request is logged.
    #[arg(short = 'v', long = "v", value_name = "LEVEL", default_value = "0")]
    pub verbosity: u32,
    /// Serve /debug/flags/v, to which a PUT sets the level of the log. There are no Go profiles.
    #[arg(long, value_name = "BOOL", default_value = "true", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    profiling: bool,
}

impl LoggingFlags {
    pub fn apply(self, config: &mut Config) {
        config.verbosity = self.verbosity.into();
        config.profiling = self.profiling;
    }
}
