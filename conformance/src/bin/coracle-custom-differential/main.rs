//! Gives two API servers the same generated definitions and custom objects, and compares their answers.

mod circumstances;
mod definition;
mod judge;
mod outcome;
mod parts;
mod published;
mod requests;
mod schemas;
mod step;
mod trial;
mod values;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use coracle_conformance::{Client, Kubeconfig, exit_code};
use futures_util::future::try_join_all;

use crate::judge::Judge;
use crate::parts::{Dice, Parts};
use crate::trial::Trial;

/// How many definitions exist at once. The reference holds back creates for a new one, so they wait together.
const BATCH: usize = 12;

/// Generates CustomResourceDefinitions, compares what both servers publish about them, and sends both the same random
/// requests about their objects. Exits with 1 on a difference that conformance/known-differences.yaml does not list,
/// and with 2 if the run cannot be made.
///
/// The definitions are really created, and then deleted. Use servers that are meant for tests.
#[derive(Parser)]
struct Options {
    /// The kubeconfig of the reference.
    #[arg(long)]
    left: PathBuf,
    /// The kubeconfig of the server under test.
    #[arg(long)]
    right: PathBuf,
    /// The fields, values and columns to choose from.
    #[arg(long, default_value = "conformance/custom-parts.yaml")]
    parts: PathBuf,
    /// The same number gives the same definitions and requests.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 60)]
    definitions: usize,
    /// Requests for each definition.
    #[arg(long, default_value_t = 150)]
    requests: usize,
    /// Also compares error messages.
    #[arg(long)]
    messages: bool,
    /// Prints the body, the object and the definition behind each difference, and cuts no line short.
    #[arg(long)]
    verbose: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    exit_code(env!("CARGO_BIN_NAME"), run(&Options::parse()).await)
}

async fn run(options: &Options) -> Result<bool> {
    let connect = |path| Client::new(&Kubeconfig::load(path)?);
    let judge = Judge::new([connect(&options.left)?, connect(&options.right)?], options)?;
    let (parts, run) = (Parts::load(&options.parts)?, fastrand::u32(..));
    let mut seeds = fastrand::Rng::with_seed(options.seed);
    let mut trials: Vec<Trial> = (0..options.definitions)
        .map(|index| Trial::new(&judge, &parts, &format!("d{index}-{run:08x}.example.com"), Dice(seeds.fork())))
        .collect();
    for batch in trials.chunks_mut(BATCH) {
        let compared = compare(&judge, batch, options.requests).await;
        let removed = try_join_all(batch.iter().map(Trial::remove)).await;
        compared.and(removed)?;
    }
    Ok(judge.passes())
}

async fn compare(judge: &Judge<'_>, trials: &mut [Trial<'_>], requests: usize) -> Result<()> {
    try_join_all(trials.iter_mut().map(Trial::define)).await?;
    published::compare(judge, &trials.iter().map(|trial| &trial.definition).collect::<Vec<_>>()).await?;
    try_join_all(trials.iter_mut().map(|trial| trial.exercise(requests))).await.map(drop)
}
