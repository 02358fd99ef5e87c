//! `coracle snapshot`.

use std::error::Error;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use coracle::Snapshot;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::flags::Output;
use crate::streams::{self, is_standard};

#[derive(Subcommand)]
pub enum Action {
    /// Write the objects, keys and certificates of a data directory to one file. The server may be running.
    Save(Paths),
    /// Fill an empty or missing data directory from a snapshot. Every client then lists again.
    Restore(Paths),
    /// Check that a snapshot is intact, and say what it holds.
    Inspect {
        /// The snapshot, or - for standard input.
        file: PathBuf,
        /// The form of the report.
        #[arg(short, long, value_name = "FORMAT", default_value = "text")]
        output: Output,
    },
}

#[derive(Args)]
pub struct Paths {
    /// The snapshot, or - for standard output or input. It holds Secrets and the keys of the cluster.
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
    let (mut report, line): (Box<dyn Write>, _) = match action {
        Action::Save(Paths { file, data_dir }) if is_standard(&file) => {
            let Snapshot { objects, revision, .. } = Snapshot::save_to(&mut output()?, &data_dir, &mut progress)?;
            (Box::new(io::stderr()), format!("Saved {objects} objects at revision {revision} to standard output."))
        }
        Action::Save(Paths { file, data_dir }) => {
            let Snapshot { objects, revision, .. } = Snapshot::save(&file, &data_dir, &mut progress)?;
            (Box::new(io::stdout()), format!("Saved {objects} objects at revision {revision} to {file:?}."))
        }
        Action::Restore(Paths { file, data_dir }) => {
            let Snapshot { objects, revision, .. } =
                Snapshot::restore_from(&mut input(&file)?, &data_dir, &mut progress)?;
            let line =
                format!("Restored {objects} objects into {data_dir:?}. The store starts at revision {revision}.");
            (Box::new(io::stdout()), line)
        }
        Action::Inspect { file, output } => {
            let contents = Snapshot::inspect(&mut input(&file)?, &mut progress)?;
            drop(bar);
            let text = if output == Output::Json { contents.to_json() } else { contents.to_string() };
            return Ok(streams::print(text + "\n")?);
        }
    };
    drop(bar);
    // The work is done, whether or not anyone reads this.
    let _ = writeln!(report, "{line}");
    Ok(())
}

fn input(file: &Path) -> Result<Box<dyn Read>, String> {
    if is_standard(file) && io::stdin().is_terminal() {
        return Err("standard input is a terminal; pipe a snapshot in, or name its file".to_owned());
    }
    streams::open(file)
}

/// Standard output, without its buffering by lines.
fn output() -> Result<File, Box<dyn Error>> {
    if io::stdout().is_terminal() {
        return Err("a snapshot holds the cluster's keys, and is not for a terminal; pipe it on, or name a file".into());
    }
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}
