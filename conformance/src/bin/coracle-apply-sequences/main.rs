//! Sends the same random writes by several field managers to two API servers, and compares what each leaves.

mod outcome;
mod sequence;
mod step;
mod subject;
mod template;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use coracle_conformance::{Client, Kubeconfig, exit_code};
use serde_json::json;

use crate::sequence::{Sequence, Tally};

/// Runs seeded sequences of applies, updates and patches on two API servers. Each step must give the same object,
/// managedFields and conflicts on both. Exits with 1 if one does not, and with 2 if the run cannot be made.
#[derive(Parser)]
struct Options {
    /// The kubeconfig of one server.
    #[arg(long)]
    left: PathBuf,
    /// The kubeconfig of the other.
    #[arg(long)]
    right: PathBuf,
    /// The seed of the first sequence. Each further one takes the next number.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 200)]
    sequences: u64,
    /// Writes in each sequence.
    #[arg(long, default_value_t = 15)]
    steps: usize,
    /// Uses only this kind, in place of all in turn.
    #[arg(long)]
    kind: Option<String>,
    /// Prints the steps that led to each difference.
    #[arg(long)]
    verbose: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    exit_code(env!("CARGO_BIN_NAME"), run(&Options::parse()).await)
}

async fn run(options: &Options) -> Result<bool> {
    let mut subjects = subject::all()?;
    let known = subjects.iter().map(|subject| subject.kind.as_str()).collect::<Vec<_>>().join(", ");
    subjects.retain(|subject| options.kind.as_ref().is_none_or(|kind| subject.kind.eq_ignore_ascii_case(kind)));
    ensure!(!subjects.is_empty(), "--kind must be one of {known}");

    let namespace = format!("apply-sequences-{:08x}", fastrand::u32(..));
    let servers = [Client::new(&Kubeconfig::load(&options.left)?)?, Client::new(&Kubeconfig::load(&options.right)?)?];
    for server in &servers {
        let created = server.post("/api/v1/namespaces").json(&json!({"metadata": {"name": namespace}}));
        created.send().await?.expect(201).context("cannot create a namespace to work in")?;
        // Pods need the account. The volume for its token would have a random name.
        let account =
            "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, automountServiceAccountToken: false}";
        let apply = server.patch(format!("/api/v1/namespaces/{namespace}/serviceaccounts/default?fieldManager=setup"));
        let applied = apply.content_type("application/apply-patch+yaml").body(account).send().await?;
        anyhow::ensure!(matches!(applied.code, 200 | 201), "cannot create the default service account: {applied:?}");
    }

    let mut tallies = vec![Tally::default(); subjects.len()];
    for seed in (0..options.sequences).map(|offset| options.seed.wrapping_add(offset)) {
        let index = (seed % subjects.len() as u64) as usize;
        let mut sequence = Sequence::new(&servers, &subjects[index], &namespace, seed);
        if let Some(difference) = sequence.run(options.steps, &mut tallies[index]).await? {
            println!("--kind {} --seed {seed} --sequences 1", subjects[index].kind);
            let shown = if options.verbose { 0 } else { sequence.history.len().saturating_sub(1) };
            sequence.history.iter().skip(shown).for_each(|step| println!("  {step}"));
            println!("{difference}");
        }
    }
    for server in &servers {
        server.delete(format!("/api/v1/namespaces/{namespace}")).send().await?.expect(200)?;
    }

    println!("{:<32}{:>10}{:>10}{:>10}{:>10}{:>10}", "kind", "sequences", "differ", "accepted", "conflicts", "refused");
    let total = tallies.iter().fold(Tally::default(), Tally::plus);
    let kinds = subjects.iter().map(|subject| subject.kind.as_str()).chain(["all"]);
    for (kind, Tally { sequences, differ, accepted, conflicts, refused }) in kinds.zip(tallies.iter().chain([&total])) {
        println!("{kind:<32}{sequences:>10}{differ:>10}{accepted:>10}{conflicts:>10}{refused:>10}");
    }
    Ok(total.differ == 0)
}
