//! Creates, updates and deletes Secrets, one request at a time and on names of its own.

use std::cell::RefCell;

use anyhow::{Context, Result, ensure};
use coracle_conformance::Client;
use serde_json::{Value, json};

use crate::ledger::{Ledger, State, Version};

const SECRETS: &str = "/api/v1/namespaces/default/secrets";
const LABEL: &str = "coracle-crash";
const NAMES: u8 = 6;

pub struct Writer {
    number: u16,
    random: fastrand::Rng,
    /// The size of every value, in place of a mix of sizes.
    value_bytes: Option<u32>,
}

impl Writer {
    pub fn new(number: u16, random: fastrand::Rng, value_bytes: Option<u32>) -> Self {
        Self { number, random, value_bytes }
    }

    /// Its low half is the size of the value. Some are large, so that records span blocks of the log and logs fill up
    /// and become tables.
    fn stamp(&mut self) -> u64 {
        let most = if self.random.u8(..8) == 0 { 600_000 } else { 1200 };
        u64::from(self.random.u32(..)) << 32 | u64::from(self.value_bytes.unwrap_or_else(|| self.random.u32(..most)))
    }

    /// Ends when the server is gone. Any answer but a success is a failure.
    pub async fn run(&mut self, client: &Client, ledger: &RefCell<Ledger>) -> Result<()> {
        loop {
            // Every round reads all objects back.
            let names = if self.value_bytes.is_some() { 1 } else { NAMES };
            let name = format!("crash-{}-{}", self.number, self.random.u8(..names));
            let (path, old) = (format!("{SECRETS}/{name}"), ledger.borrow().revision_of(&name));
            let stamp = (old.is_none() || self.random.u8(..5) > 0).then(|| self.stamp());
            let request = match (old, stamp) {
                (_, None) => client.delete(path),
                (None, Some(stamp)) => client.post(SECRETS).json(&object(&name, stamp, None)),
                (Some(_), Some(stamp)) => client.put(path).json(&object(&name, stamp, old)),
            };
            ledger.borrow_mut().send(&name, stamp);
            let Ok(response) = request.send().await else { return Ok(()) };
            ensure!(matches!(response.code, 200 | 201), "a write was refused: {response:?}");
            let version = stamp.map(|_| version(&response.json()?)).transpose()?;
            ledger.borrow_mut().acknowledge(&name, version)?;
        }
    }
}

/// In base64, where 16 characters stand for 12 bytes.
fn padding(stamp: u64) -> String {
    format!("{stamp:016x}").repeat((stamp as u32 / 12 + 1) as usize)
}

fn object(name: &str, stamp: u64, revision: Option<u64>) -> Value {
    let revision = revision.map(|revision| revision.to_string());
    json!({
        "metadata": {"name": name, "labels": {LABEL: stamp.to_string()}, "resourceVersion": revision},
        "data": {"padding": padding(stamp)},
    })
}

fn number(text: &Value) -> Result<u64> {
    Ok(text.as_str().context("a revision or a stamp is missing")?.parse()?)
}

fn version(object: &Value) -> Result<Version> {
    let stamp = number(&object["metadata"]["labels"][LABEL])?;
    ensure!(object["data"]["padding"] == padding(stamp), "{} is garbled", object["metadata"]["name"]);
    Ok(Version { stamp, revision: number(&object["metadata"]["resourceVersion"])? })
}

/// What the server has of the writers' objects.
pub async fn stored(client: &Client) -> Result<State> {
    let list = client.get(SECRETS).query("labelSelector", LABEL).send().await?.expect(200)?.json()?;
    let named = |item: &Value| Ok((item["metadata"]["name"].as_str().context("no name")?.to_owned(), version(item)?));
    let objects =
        list["items"].as_array().context("the list has no items")?.iter().map(named).collect::<Result<_>>()?;
    Ok(State { revision: number(&list["metadata"]["resourceVersion"])?, objects })
}

/// Fails unless the server goes on as if nothing had happened: from `revision`, and with nothing to report.
pub async fn check_undisturbed(client: &Client, revision: u64, state: &State) -> Result<()> {
    const NEW_EPOCH: u64 = 1_000_000_000;
    ensure!(state.revision < revision + NEW_EPOCH, "all history expired: the revision leapt to {}", state.revision);
    client.get("/readyz/store-integrity").send().await?.expect(200).map(drop)
}
