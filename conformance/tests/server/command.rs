//! Runs the `coracle` commands that work on a data directory, and reads what a server says about its health.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use coracle_conformance::Client;
use tokio::process::Command;
use tokio::time::timeout;

use crate::fixture::{PATIENCE, binary};

pub fn coracle(words: &[&str], data_dir: &Path) -> Result<Command> {
    let mut command = Command::new(binary()?);
    command.args(words).arg("--data-dir").arg(data_dir).kill_on_drop(true);
    Ok(command)
}

/// What it prints. Standard error is no terminal, so it must stay empty.
pub async fn succeeds(command: &mut Command) -> Result<String> {
    let output = timeout(PATIENCE, command.output()).await.context("it kept running")??;
    ensure!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    Ok(String::from_utf8(output.stdout)?)
}

/// It must give one line that has each of `expected`.
pub async fn fails(command: &mut Command, expected: &[&str]) -> Result<()> {
    let output = timeout(PATIENCE, command.output()).await.context("it kept running")??;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let says_why = stderr.lines().count() == 1 && expected.iter().all(|text| stderr.contains(text));
    ensure!(output.status.code() == Some(1) && says_why, "expected {expected:?} from {output:?}");
    Ok(())
}

/// The reason of a check that must fail and leave the server ready.
pub async fn degraded(client: &Client, check: &str) -> Result<String> {
    let report = client.get("/readyz?verbose").send().await?.expect(200)?;
    ensure!(report.text().contains(&format!("[-]{check} failed")), "{report:?}");
    Ok(client.get(format!("/readyz/{check}")).send().await?.text().into_owned())
}

pub async fn metric(client: &Client, name: &str) -> Result<u64> {
    let metrics = client.get("/metrics").send().await?.expect(200)?;
    let text = metrics.text();
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    Ok(value.with_context(|| format!("no metric {name}"))?.parse()?)
}
