//! Finds and starts the server, and makes the objects that several scenarios use.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use coracle_conformance::{Client, Launched, Watch};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

/// How long a condition may take to come true on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// No controller writes Secrets, so a test sees only its own.
pub const SECRETS: &str = "/api/v1/namespaces/default/secrets";

pub fn binary() -> Result<PathBuf> {
    let path = match env::var_os("CORACLE_BIN") {
        Some(path) => path.into(),
        // A test runs from target/PROFILE/deps.
        None => env::current_exe()?.ancestors().nth(2).context("the test has no profile directory")?.join("coracle"),
    };
    ensure!(path.is_file(), "no coracle at {}: run `cargo build -p coracle`, or set CORACLE_BIN", path.display());
    Ok(path)
}

pub async fn launch(flags: &[&str]) -> Result<Launched> {
    Launched::start(binary()?, flags).await
}

pub async fn create_secret(client: &Client, name: &str) -> Result<Value> {
    client.post(SECRETS).json(&json!({"metadata": {"name": name}})).send().await?.expect(201)?.json()
}

pub async fn read(client: &Client, path: &str) -> Result<Value> {
    client.get(path).send().await?.expect(200)?.json()
}

pub async fn watch_secrets(client: &Client, query: &str) -> Result<Watch> {
    let watch = client.get(format!("{SECRETS}?watch=true&{query}")).watch().await?;
    watch.head().clone().expect(200)?;
    Ok(watch)
}

pub async fn next_event(watch: &mut Watch) -> Result<Value> {
    watch.next_event().await?.context("the watch ended")
}

pub fn version(object: &Value) -> Result<u64> {
    Ok(object["metadata"]["resourceVersion"].as_str().with_context(|| format!("no version in {object}"))?.parse()?)
}

pub async fn code(client: &Client, path: &str) -> Result<u16> {
    Ok(client.get(path).send().await?.code)
}

pub async fn await_code(client: &Client, path: &str, expected: u16) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    while code(client, path).await? != expected {
        ensure!(Instant::now() < deadline, "{path} never gave {expected}");
        sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}
