//! Creates, updates and deletes ConfigMaps, one request at a time and on names of its own.

use std::cell::RefCell;

use anyhow::{Context, Result, ensure};
use coracle_conformance::Client;
use serde_json::{Value, json};

use crate::ledger::{Ledger, State, Version};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const LABEL: &str = "coracle-crash";
const NAMES: u8 = 6;

pub struct Writer {
    number: u16,
    random: fastrand::Rng,
}

impl Writer {
    pub fn new(number: u16, random: fastrand::Rng) -> Self {
        Self { number, random }
    }

    /// Ends when the server is gone. Any answer but a success is a failure.
    pub async fn run(&mut self, client: &Client, ledger: &RefCell<Ledger>) -> Result<()> {
        loop {
            let name = format!("crash-{}-{}", self.number, self.random.u8(..NAMES));
            let (path, old) = (format!("{MAPS}/{name}"), ledger.borrow().revision_of(&name));
            let stamp = (old.is_none() || self.random.u8(..5) > 0).then(|| self.random.u64(..));
            let request = match (old, stamp) {
                (_, None) => client.delete(path),
                (None, Some(stamp)) => client.post(MAPS).json(&object(&name, stamp, None)),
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

/// Some are large, so that records span blocks of the log and logs fill up and become tables.
fn padding(stamp: u64) -> String {
    let pieces = if stamp.is_multiple_of(8) { stamp % 40_000 } else { stamp % 100 };
    format!("{stamp:016x}").repeat(pieces as usize)
}

fn object(name: &str, stamp: u64, revision: Option<u64>) -> Value {
    let revision = revision.map(|revision| revision.to_string());
    json!({
        "metadata": {"name": name, "labels": {LABEL: ""}, "resourceVersion": revision},
        "data": {"stamp": stamp.to_string(), "padding": padding(stamp)},
    })
}

fn number(text: &Value) -> Result<u64> {
    Ok(text.as_str().context("a revision or a stamp is missing")?.parse()?)
}

fn version(object: &Value) -> Result<Version> {
    let stamp = number(&object["data"]["stamp"])?;
    ensure!(object["data"]["padding"] == padding(stamp), "{} is garbled", object["metadata"]["name"]);
    Ok(Version { stamp, revision: number(&object["metadata"]["resourceVersion"])? })
}

/// What the server has of the writers' objects.
pub async fn stored(client: &Client) -> Result<State> {
    let list = client.get(MAPS).query("labelSelector", LABEL).send().await?.expect(200)?.json()?;
    let named = |item: &Value| Ok((item["metadata"]["name"].as_str().context("no name")?.to_owned(), version(item)?));
    let objects =
        list["items"].as_array().context("the list has no items")?.iter().map(named).collect::<Result<_>>()?;
    Ok(State { revision: number(&list["metadata"]["resourceVersion"])?, objects })
}
