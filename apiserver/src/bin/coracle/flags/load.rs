//! Flags for how much is served at once.

use clap::{ArgAction, Args};
use coracle::Config;

use super::boolean;

#[derive(Args)]
pub struct LoadFlags {
    /// Seats for the priority levels to share, or without those, how many reads are served at once.
    #[arg(long, value_name = "N", default_value = "400")]
    max_requests_inflight: usize,
    /// More such seats, or how many writes are served at once. 0 for both lifts the limit.
    #[arg(long, value_name = "N", default_value = "200")]
    max_mutating_requests_inflight: usize,
    /// Enforce FlowSchemas and priority levels.
    #[arg(long, value_name = "BOOL", default_value = "true", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    enable_priority_and_fairness: bool,
}

impl LoadFlags {
    pub fn apply(self, config: &mut Config) {
        config.max_requests_inflight = self.max_requests_inflight;
        config.max_mutating_requests_inflight = self.max_mutating_requests_inflight;
        config.enable_priority_and_fairness = self.enable_priority_and_fairness;
    }
}
