//! Sends the same requests, as many users, to two API servers, and compares which of them are refused.

mod defaults;
mod identities;
mod probes;
mod routes;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;
use coracle_conformance::{Client, Kubeconfig, exit_code};
use futures_util::{StreamExt, stream};

use crate::identities::Identity;
use crate::probes::Probe;

const CONCURRENCY: usize = 16;
const SHOWN_PER_IDENTITY: usize = 10;

/// Compares the default roles and bindings of two servers. Then sends every verb of every resource that either
/// offers, other paths and odd paths, as anonymous and as each stock identity. Exits with 1 if a default differs, if
/// only one server refuses a request, or if the refusals are worded differently. Exits with 2 if the run cannot be made.
///
/// Nothing is changed: each request is a dry run, with a broken body, a bad option and the name of no object.
#[derive(Parser)]
struct Options {
    /// An administrator's kubeconfig for the reference.
    #[arg(long)]
    left: PathBuf,
    /// An administrator's kubeconfig for the server under test.
    #[arg(long)]
    right: PathBuf,
    /// Uses only the identities whose name contains this text. May be repeated.
    #[arg(long)]
    filter: Vec<String>,
    /// Leaves out the accounts of the single controllers. Their roles are still compared.
    #[arg(long)]
    short: bool,
    /// Prints every difference, and not only the first few of each identity.
    #[arg(long)]
    verbose: bool,
}

#[derive(Default)]
struct Tally {
    allowed: usize,
    denied: usize,
    worded_differently: usize,
    decided_differently: usize,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    exit_code(env!("CARGO_BIN_NAME"), run(&Options::parse()).await)
}

async fn run(options: &Options) -> Result<bool> {
    let connect = |path| Client::new(&Kubeconfig::load(path)?);
    let servers = [connect(&options.left)?, connect(&options.right)?];

    let defaults = [defaults::read(&servers[0]).await?, defaults::read(&servers[1]).await?];
    let different_defaults = defaults::differences(&defaults);
    different_defaults.iter().for_each(|difference| println!("{difference}"));

    let routes = [routes::discover(&servers[0]).await?, routes::discover(&servers[1]).await?];
    for (side, own, other) in [("left", &routes[0], &routes[1]), ("right", &routes[1], &routes[0])] {
        own.difference(other).for_each(|route| println!("only on the {side}: {route}"));
    }

    let probes = probes::all(&routes[0] | &routes[1]);
    let mut identities = identities::all(&defaults[0], options.short);
    identities
        .retain(|it| options.filter.is_empty() || options.filter.iter().any(|text| it.to_string().contains(text)));
    ensure!(!identities.is_empty(), "no identity matches --filter");
    let mut tally = Tally::default();
    for identity in &identities {
        let differences = compare(&servers, identity, &probes, &mut tally).await?;
        let shown = if options.verbose { differences.len() } else { SHOWN_PER_IDENTITY };
        differences.iter().take(shown).for_each(|difference| println!("{identity}: {difference}"));
    }

    let Tally { allowed, denied, worded_differently, decided_differently } = tally;
    println!("{} default roles and bindings, {} different", defaults[0].len(), different_defaults.len());
    println!(
        "{} identities by {} requests: {allowed} allowed by both, {denied} denied by both \
         ({worded_differently} in different words), {decided_differently} decided differently",
        identities.len(),
        probes.len()
    );
    let agree = different_defaults.is_empty() && worded_differently + decided_differently == 0;
    Ok(agree)
}

async fn compare(servers: &[Client; 2], who: &Identity, probes: &[Probe], tally: &mut Tally) -> Result<Vec<String>> {
    let [left, right] = [who.client(&servers[0])?, who.client(&servers[1])?];
    let answers = stream::iter(probes)
        .map(async |probe| anyhow::Ok((probe, tokio::try_join!(probe.send(&left, who), probe.send(&right, who))?)));
    let mut answers = answers.buffered(CONCURRENCY);
    let mut differences = Vec::new();
    while let Some((probe, (left, right))) = answers.next().await.transpose()? {
        match (&left, &right) {
            (None, None) => tally.allowed += 1,
            (Some(left), Some(right)) => {
                tally.denied += 1;
                tally.worded_differently += usize::from(left != right);
            }
            _ => tally.decided_differently += 1,
        }
        if left != right {
            let [left, right] = [left, right].map(|refusal| refusal.map_or("allowed".into(), |why| format!("{why:?}")));
            differences.push(format!("{probe}\n  left:  {left}\n  right: {right}"));
        }
    }
    Ok(differences)
}
