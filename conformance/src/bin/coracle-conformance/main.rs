//! Runs the cases under `cases/` against any cluster. `docs/testing.md` describes their format.

mod answer;
mod case;
mod catalog;
mod cleanup;
mod cluster;
mod pattern;
mod protobuf;
mod report;
mod session;
mod variables;

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use coracle_conformance::{Kubeconfig, Protocol, exit_code};
use futures_util::{StreamExt, stream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::case::Case;
use crate::cluster::Cluster;
use crate::report::{Report, print};

/// Checks that a Kubernetes API server answers as kube-apiserver 1.37 does.
///
/// Each case works in a namespace of its own and removes what it made. The exit code is 0 when no case failed, 1 when
/// one did, and 2 when the run could not start.
#[derive(Parser)]
#[command(name = "coracle-conformance", version)]
struct Arguments {
    /// An administrator's kubeconfig for the cluster to test
    #[arg(long, value_name = "FILE", required_unless_present = "list")]
    kubeconfig: Option<PathBuf>,
    /// Runs only the cases whose names contain TEXT; may be repeated
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// Leaves out the cases whose names contain TEXT; may be repeated
    #[arg(long, value_name = "TEXT")]
    exclude: Vec<String>,
    /// Prints the names of the cases and runs nothing
    #[arg(long)]
    list: bool,
    /// Writes the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// How many cases run at once
    #[arg(long, value_name = "N", default_value = "8")]
    jobs: NonZeroUsize,
    /// The seconds that a case may take
    #[arg(long, value_name = "SECONDS", default_value_t = 90, value_parser = clap::value_parser!(u32).range(1..))]
    deadline: u32,
    /// Also runs the cases that wait for compaction or for a periodic bookmark
    #[arg(long)]
    slow: bool,
    /// The seconds that a slow case may take. The default outlasts two compaction intervals of five minutes
    #[arg(long, value_name = "SECONDS", default_value_t = 1200, requires = "slow")]
    slow_deadline: u32,
    /// Speaks HTTP/1.1 in place of HTTP/2
    #[arg(long)]
    http1: bool,
    /// Reads the cases from the YAML files in DIR in place of the built-in ones
    #[arg(long, value_name = "DIR")]
    cases: Option<PathBuf>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    exit_code(env!("CARGO_BIN_NAME"), run(Arguments::parse()).await)
}

async fn run(arguments: Arguments) -> Result<bool> {
    let all = arguments.cases.as_deref().map_or_else(catalog::built_in, catalog::read)?;
    let cases = catalog::select(all, &arguments.filter, &arguments.exclude)?;
    let Some(kubeconfig) = arguments.kubeconfig.as_ref().filter(|_| !arguments.list) else {
        cases.iter().map(Case::listing).for_each(|line| print(&line));
        return Ok(true);
    };
    let protocol = if arguments.http1 { Protocol::Http1 } else { Protocol::Http2 };
    let deadline = Duration::from_secs(arguments.deadline.into());
    let slow_deadline = arguments.slow.then(|| Duration::from_secs(arguments.slow_deadline.into()));
    let cluster = Cluster::probe(Kubeconfig::load(kubeconfig)?, protocol, deadline, slow_deadline).await?;
    // A path that cannot be written is better found before a long run than after it.
    let write_junit = |xml: &str| match &arguments.junit {
        Some(path) => fs::write(path, xml).with_context(|| format!("cannot write {}", path.display())),
        None => Ok(()),
    };
    write_junit("")?;

    let interrupted = interruption()?;
    let runs = stream::iter(&cases).map(|case| cluster.run(case, interrupted.clone()));
    let outcomes = runs.buffer_unordered(arguments.jobs.get()).inspect(|outcome| print(&outcome.to_string()));
    let report = Report::new(outcomes.collect().await);
    print(&report.summary());
    write_junit(&report.junit())?;
    Ok(report.failed() == 0 && !*interrupted.borrow())
}

/// Turns true on SIGINT or SIGTERM, so that the running cases can clean up before the process ends.
fn interruption() -> Result<watch::Receiver<bool>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let (sender, receiver) = watch::channel(false);
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        eprintln!("coracle-conformance: interrupted, cleaning up");
        sender.send_replace(true);
    });
    Ok(receiver)
}
