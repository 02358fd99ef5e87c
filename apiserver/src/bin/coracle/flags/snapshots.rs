//! The flags that make a server take snapshots by itself.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use coracle::SnapshotSchedule;

use super::duration;

#[derive(Args)]
#[command(next_help_heading = "Snapshots")]
pub(super) struct SnapshotFlags {
    /// How often to take a snapshot, if anything has changed. 0 takes none.
    #[arg(long, value_name = "DURATION", default_value = "0", value_parser = duration)]
    snapshot_interval: Duration,
    /// Where they go, best on another disk [default: snapshots/ in the data directory]
    #[arg(long, value_name = "DIR")]
    snapshot_dir: Option<PathBuf>,
    /// How many of them are kept.
    #[arg(long, value_name = "N", default_value = "5")]
    snapshot_retention: usize,
}

impl SnapshotFlags {
    pub(super) fn apply(self, schedule: &mut SnapshotSchedule) {
        schedule.interval = self.snapshot_interval;
        schedule.dir = self.snapshot_dir;
        schedule.retention = self.snapshot_retention;
    }
}
