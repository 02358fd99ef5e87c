//! Puts coracle beside the reference (kube-apiserver on etcd): time from start to ready, and idle memory.

mod server;
mod summary;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use crate::server::{Sample, Server};
use crate::summary::Summary;

/// Measures start time and idle memory of coracle and of kube-apiserver with its etcd. Linux only.
///
/// The two take turns, each on an empty directory. The exit code is 0 when all targets are met, 1 when one is missed,
/// and 2 when a measurement failed.
#[derive(Parser)]
#[command(name = "coracle-bench", version)]
struct Arguments {
    /// The coracle binary
    #[arg(long, value_name = "BIN")]
    coracle: PathBuf,
    /// Called as `SCRIPT DIR PORT`. It serves on PORT, may use the two ports after it, writes DIR/admin.kubeconfig,
    /// DIR/etcd.pid and DIR/kube-apiserver.pid, and stops both processes on SIGTERM
    #[arg(long, value_name = "SCRIPT")]
    reference: PathBuf,
    /// The `start_times` example, which starts servers inside its own process and prints the milliseconds of each
    #[arg(long, value_name = "BIN")]
    embedded: Option<PathBuf>,
    /// How often each server is started
    #[arg(long, value_name = "N", default_value = "5")]
    rounds: NonZeroUsize,
    /// How long a ready server is left alone before its memory is read
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    idle: u64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Arguments::parse()).await {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("coracle-bench: {error:#}");
            ExitCode::from(2)
        }
    }
}

async fn run(arguments: Arguments) -> Result<bool> {
    let idle = Duration::from_secs(arguments.idle);
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut sample = async |mut server: Server| -> Result<Sample> {
        let measure = async {
            tokio::select! {
                sample = server.measure(idle) => sample,
                _ = interrupt.recv() => bail!("interrupted"),
                _ = terminate.recv() => bail!("interrupted"),
            }
        };
        let sample = measure.await;
        let stopped = server.stop().await;
        sample.and_then(|sample| stopped.map(|()| sample))
    };
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for round in 1..=arguments.rounds.get() {
        let coracle = sample(Server::coracle(&arguments.coracle)?).await.context("cannot measure coracle")?;
        let reference =
            sample(Server::reference(&arguments.reference)?).await.context("cannot measure the reference")?;
        println!("round {round}: coracle {coracle}; reference {reference}");
        ours.push(coracle);
        theirs.push(reference);
    }
    let mut summary = Summary::new(&ours, &theirs);
    if let Some(program) = &arguments.embedded {
        let output = Command::new(program).stderr(Stdio::inherit()).kill_on_drop(true).output().await?;
        let starts = String::from_utf8(output.stdout)?.lines().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        ensure!(output.status.success() && !starts.is_empty(), "{} failed", program.display());
        summary.add_embedded(starts);
    }
    print!("\n{summary}");
    Ok(summary.meets_targets())
}
