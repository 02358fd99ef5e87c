//! `coracle snapshot`.

use std::error::Error;
use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use coracle::Snapshot;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

#[derive(Subcommand)]
pub enum Action {
    /// Write the objects, keys and certificates of a data directory to one file. The server may be running.
    Save(Paths),
    /// Fill an empty or missing data directory from a snapshot. Every client then lists again.
    Restore(Paths),
}

#[derive(Args)]
pub struct Paths {
    /// The snapshot. It holds Secrets and the keys of the cluster.
    file: PathBuf,
    /// As for `coracle serve`.
    #[arg(long, value_name = "DIR")]
    data_dir: PathBuf,
}

pub fn run(action: Action) -> Result<(), Box<dyn Error>> {
    // It draws nothing unless standard error is a terminal.
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} objects")?;
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let mut progress = |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    };
    let line = match action {
        Action::Save(Paths { file, data_dir }) => {
            let Snapshot { objects, revision, .. } = Snapshot::save(&file, &data_dir, &mut progress)?;
            format!("Saved {objects} objects at revision {revision} to {file:?}.")
        }
        Action::Restore(Paths { file, data_dir }) => {
            let Snapshot { objects, revision, .. } = Snapshot::restore(&file, &data_dir, &mut progress)?;
            format!("Restored {objects} objects into {data_dir:?}. The store starts at revision {revision}.")
        }
    };
    drop(bar);
    // The work is done, whether or not anyone reads this.
    let _ = writeln!(std::io::stdout(), "{line}");
    Ok(())
}
