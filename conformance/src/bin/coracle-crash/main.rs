//! Crashes a server again and again under concurrent writers, and checks that it keeps all that it acknowledged.

mod ledger;
mod subject;
mod writer;

use std::cell::RefCell;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use coracle_conformance::{Client, eventually};
use futures_util::future::try_join_all;

use crate::ledger::Ledger;
use crate::subject::Subject;
use crate::writer::{Writer, check_undisturbed, stored};

/// Enough for an emulated machine to boot.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Parser)]
#[command(about = "Crashes a server under concurrent writers, and checks that it keeps all that it acknowledged")]
#[command(args_override_self = true)]
struct Flags {
    /// The binary to start on a temporary directory and to end with SIGKILL.
    #[arg(long, value_name = "FILE", required_unless_present = "kubeconfig", conflicts_with = "kubeconfig")]
    coracle: Option<PathBuf>,
    /// An administrator of a test server that runs elsewhere, such as in a guest.
    #[arg(long, value_name = "FILE", requires = "crash_command")]
    kubeconfig: Option<PathBuf>,
    /// A shell command that crashes that server and sets it starting again.
    #[arg(long, value_name = "COMMAND", requires = "kubeconfig")]
    crash_command: Option<String>,
    #[arg(long, default_value = "1000")]
    rounds: u32,
    #[arg(long, default_value = "8", value_parser = clap::value_parser!(u16).range(1..))]
    writers: u16,
    /// The size of every Secret. Each kill then aims at a write to the log [default: a mix, up to 600000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..1_000_000))]
    value_bytes: Option<u32>,
    /// Fixes the writes and how many come before each crash [default: random]
    #[arg(long)]
    seed: Option<u64>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let flags = Flags::parse();
    let seed = flags.seed.unwrap_or_else(|| fastrand::u64(..));
    let mut random = fastrand::Rng::with_seed(seed);
    let mut subject = match (flags.coracle, flags.kubeconfig.zip(flags.crash_command)) {
        (_, Some((kubeconfig, command))) => Subject::Remote { kubeconfig, command },
        (binary, None) => Subject::launch(binary.context("give --coracle")?).await?,
    };
    let mut writers: Vec<Writer> =
        (0..flags.writers).map(|number| Writer::new(number, random.fork(), flags.value_bytes)).collect();
    let (mut client, before) = reach(&subject).await?;
    let first_revision = before.revision;
    let ledger = RefCell::new(Ledger::new(before));

    for round in 1..=flags.rounds {
        let play = async {
            let goal =
                ledger.borrow().acknowledged + random.u64(1..=if flags.value_bytes.is_some() { 10 } else { 100 });
            let writing = try_join_all(writers.iter_mut().map(|writer| writer.run(&client, &ledger)));
            let crash = async {
                while ledger.borrow().acknowledged < goal {
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
                if flags.value_bytes.is_some() {
                    subject.await_large_write().await?;
                }
                subject.crash().await
            };
            let mut crash = Box::pin(crash);
            // A machine without power closes no connection, so the writers are not waited for.
            tokio::select! {
                crashed = &mut crash => crashed?,
                written = writing => {
                    written?;
                    ensure!(ledger.borrow().acknowledged >= goal, "the server went away before it was crashed");
                    (&mut crash).await?;
                }
            }
            drop(crash);
            subject.restart(&mut random).await?;
            let (client, state) = reach(&subject).await?;
            // After a power cut, a server cannot know that nobody saw a torn record.
            if matches!(subject, Subject::Process(_)) {
                check_undisturbed(&client, first_revision, &state).await?;
            }
            ledger.borrow_mut().settle(state).map(|()| client)
        };
        client = play.await.with_context(|| format!("round {round} of seed {seed} failed"))?;
        if round % 100 == 0 {
            eprintln!("round {round}");
        }
    }
    let Ledger { acknowledged, cut_short, .. } = ledger.into_inner();
    println!(
        "{} rounds of seed {seed}: {acknowledged} writes acknowledged, 0 lost, no revision reused; \
         {cut_short} more were under way at a crash{}",
        flags.rounds,
        subject.torn_records().map(|count| format!(", and {count} records were torn")).unwrap_or_default()
    );
    Ok(())
}

async fn reach(subject: &Subject) -> Result<(Client, ledger::State)> {
    eventually(PATIENCE, async || {
        let client = subject.client()?;
        stored(&client).await.map(|state| (client, state))
    })
    .await
}
