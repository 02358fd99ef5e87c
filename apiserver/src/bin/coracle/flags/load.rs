//! Flags for how much is served at once.

use clap::Args;
use coracle::Config;

#[derive(Args)]
pub struct LoadFlags {
    /// How many reads are served at once. 0 lifts the limit.
    #[arg(long, value_name = "N", default_value = "400")]
    max_requests_inflight: usize,
    /// How many writes are served at once. 0 lifts the limit.
    #[arg(long, value_name = "N", default_value = "200")]
    max_mutating_requests_inflight: usize,
}

impl LoadFlags {
    pub fn apply(self, config: &mut Config) {
        config.max_requests_inflight = self.max_requests_inflight;
        config.max_mutating_requests_inflight = self.max_mutating_requests_inflight;
    }
}
