//! Sends the same generated objects to two API servers, and compares their answers.

mod generator;
mod outcome;
mod places;
mod report;
mod schema;
mod servers;
mod stored;
mod subject;
mod surroundings;
mod trial;
mod values;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use coracle_conformance::{Client, KnownDifferences, Kubeconfig, exit_code};
use serde_json::json;

use crate::report::Report;
use crate::schema::Schemas;
use crate::servers::Servers;
use crate::subject::Subject;
use crate::trial::Trial;

/// Generates valid and broken objects of every kind that the reference can create, and sends each to both as a dry run
/// of a create, an update and a status update. Exits with 1 on a difference that conformance/known-differences.yaml
/// does not list, or if a kind has no seeds. Exits with 2 if the run cannot be made.
///
/// The objects to update are really created, one at a time, and then deleted. Use servers that are meant for tests.
#[derive(Parser)]
struct Options {
    /// The kubeconfig of the reference, which also supplies the schemas.
    #[arg(long)]
    left: PathBuf,
    /// The kubeconfig of the server under test.
    #[arg(long)]
    right: PathBuf,
    /// The kubeconfig of a third server on the etcd that the two then share. It stores the objects to update, with
    /// fields that only its feature gates allow. Kinds without seeds are left out, and no creates are compared.
    #[arg(long)]
    writer: Option<PathBuf>,
    /// The directory of objects to start from, in files named PLURAL.yaml or PLURAL.GROUP.yaml.
    #[arg(long, default_value = "conformance/seeds")]
    seeds: PathBuf,
    /// The same number gives the same objects.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Objects for each kind and each of the three writes.
    #[arg(long, default_value_t = 200)]
    objects: usize,
    /// Uses only the resources whose PLURAL.GROUP/VERSION contains this text. May be repeated.
    #[arg(long)]
    filter: Vec<String>,
    /// Also compares error messages, less the structs and lists that they quote, and warnings.
    #[arg(long)]
    messages: bool,
    /// Makes no other change than to give one list, map or struct as `[]` or `{}`.
    #[arg(long)]
    empties: bool,
    /// Prints the object that caused each difference, and cuts no line short.
    #[arg(long)]
    verbose: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    exit_code(env!("CARGO_BIN_NAME"), run(&Options::parse()).await)
}

async fn run(options: &Options) -> Result<bool> {
    let known = KnownDifferences::committed()?;
    let connect = |path: &PathBuf| Client::new(&Kubeconfig::load(path)?);
    let servers = [connect(&options.left)?, connect(&options.right)?];
    let writer = options.writer.as_ref().map(connect).transpose()?;
    let servers = Servers { compared: servers, writer };
    let mut subjects = subject::discover(&servers.compared, &options.seeds, &options.filter).await?;
    subjects.retain(|subject| servers.writer.is_none() || !subject.seeds.is_empty());
    ensure!(!subjects.is_empty(), "there are no seeds for these resources");

    let namespace = format!("differential-{:08x}", fastrand::u32(..));
    for server in servers.storing() {
        let request = server.post("/api/v1/namespaces").json(&json!({"metadata": {"name": namespace}}));
        request.send().await?.expect(201).context("cannot create a namespace to work in")?;
        surroundings::provide(server, &namespace).await?;
    }
    let compared = compare(&servers, &subjects, &namespace, options, &known).await;
    let mut removed = Ok(());
    for server in servers.storing() {
        for (path, _) in surroundings::objects(&namespace) {
            removed = removed.and(stored::remove(server, &path).await);
        }
        removed = removed.and(stored::remove(server, &format!("/api/v1/namespaces/{namespace}")).await);
    }
    let reports = compared?;
    print!("{}{}", report::table(&reports), known.summary());
    removed?;
    Ok(reports.iter().all(Report::passes))
}

async fn compare(
    servers: &Servers,
    all: &[Subject],
    namespace: &str,
    options: &Options,
    known: &KnownDifferences,
) -> Result<Vec<Report>> {
    let mut reports = Vec::new();
    for subjects in all.chunk_by(|a, b| a.api_version == b.api_version) {
        let schemas = Schemas::fetch(&servers.compared[0], &subjects[0].prefix()).await?;
        for subject in subjects {
            let trial = Trial::new(servers, subject, &schemas, namespace, options, known)?;
            let report = trial.run().await.with_context(|| subject.name())?;
            print!("{}", report.differences(options.verbose));
            reports.push(report);
        }
    }
    Ok(reports)
}
