//! A cluster moves from etcd to RocksDB and back, and never half.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use coracle_conformance::Client;
use serde_json::{Value, json};
use tokio::process::Command;

use super::process::Etcd;
use super::reference::{ENCRYPTION, seeds};
use crate::command::{coracle, succeeds};
use crate::fixture::*;
use crate::start_errors::refusal;

const WIDGETS: &str = "/apis/seeds.example.com/v1/namespaces/default/widgets";
const STRANGER: &str = "/registry/leasecandidates/default/a";

/// Runs `coracle migrate`, which must exit with `code` and print each of `expected`.
pub async fn migrate(to: &str, data_dir: &Path, flags: &[&str], code: i32, expected: &[&str]) -> Result<()> {
    let mut command = Command::new(binary()?);
    let output = command.args(["migrate", "--to", to, "--data-dir"]).arg(data_dir).args(flags).output().await?;
    let text = String::from_utf8([output.stderr, output.stdout].concat())?;
    let is_right = output.status.code() == Some(code) && expected.iter().all(|part| text.contains(part));
    ensure!(is_right, "it should give {code} and {expected:?}, and ended with {}:\n{text}", output.status);
    Ok(())
}

/// The objects at `paths` without their revisions, and the store's revision.
async fn objects(client: &Client, paths: &[String]) -> Result<(BTreeMap<String, Value>, u64)> {
    let mut objects = BTreeMap::new();
    for path in paths {
        let mut object = read(client, path).await?;
        object["metadata"]["resourceVersion"].take();
        objects.insert(path.clone(), object);
    }
    Ok((objects, version(&read(client, SECRETS).await?)?))
}

async fn populate(client: &Client) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    // Those two go on changing by themselves, and the last kinds would stand in the way of the rest.
    let restless = ["apiservices", "namespaces", "admissionregistration"];
    for (collection, seed) in seeds(client).await? {
        if restless.iter().any(|word| collection.replace("/namespaces/", "").contains(word)) {
            continue;
        }
        if client.post(&collection).json(&seed).send().await?.code == 201 {
            paths.push(format!("{collection}/{}", seed["metadata"]["name"].as_str().unwrap_or_default()));
        }
    }
    await_code(client, WIDGETS, 200).await?;
    let widget = json!({"apiVersion": "seeds.example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"count": 2}});
    client.post(WIDGETS).json(&widget).send().await?.expect(201)?;
    paths.push(format!("{WIDGETS}/a"));
    ensure!(paths.len() > 100, "only {} seeds were taken", paths.len());
    Ok(paths)
}

async fn expect_expiry(client: &Client, revision: u64) -> Result<()> {
    let event = next_event(&mut watch_secrets(client, &format!("resourceVersion={revision}")).await?).await?;
    ensure!(event["object"]["code"] == 410, "a watch from the other store's revision got {event}");
    Ok(())
}

#[tokio::test]
async fn there_and_back_keeps_every_object() -> Result<()> {
    let (dir, (home, away)) = (tempfile::tempdir()?, tokio::try_join!(Etcd::start(), Etcd::start())?);
    fs::write(dir.path().join("keys.yaml"), ENCRYPTION)?;
    let keys = format!("--encryption-provider-config={}/keys.yaml", dir.path().display());
    let (from, to, quiet) = (home.flag(), away.flag(), "--controllers=event-expiry");
    let mut server = home.launch(&[&keys, quiet]).await?;
    let data_dir = server.data_dir();
    let paths = populate(&server.client()?).await?;
    let (original, first_revision) = objects(&server.client()?, &paths).await?;
    migrate("rocksdb", &dir.path().join("early"), &[&from, &keys], 1, &["the cluster is running"]).await?;
    server.terminate().await?;
    home.keys().put(STRANGER, b"k8s\0beta").await?;

    migrate("rocksdb", &data_dir, &[&from], 1, &["cannot be read", "/registry/secrets/default/"]).await?;
    refusal(&data_dir, 0, &[&keys], &["has not finished"]).await?;
    let said = ["copying", "checking", "1  widgets.seeds.example.com", "not served", "leasecandidates"];
    migrate("rocksdb", &data_dir, &[&from, &keys], 0, &said).await?;
    migrate("rocksdb", &data_dir, &[&from, &keys], 1, &["already holds data"]).await?;
    server.set_flags(&[&keys, quiet]);
    server.restart().await?;
    let (moved, second_revision) = objects(&server.client()?, &paths).await?;
    assert!(moved == original && second_revision > first_revision);
    expect_expiry(&server.client()?, first_revision).await?;
    migrate("etcd", &data_dir, &[&to, &keys], 1, &["locked"]).await?;
    server.terminate().await?;

    migrate("etcd", &data_dir, &[&from, &keys], 1, &["already holds data"]).await?;
    migrate("etcd", &data_dir, &[&to], 1, &["raising", "cannot be read", "secrets/default/"]).await?;
    refusal(&dir.path().join("other"), 0, &[&to], &["has not finished"]).await?;
    migrate("etcd", &data_dir, &[&to, &keys], 0, &["clearing", "Copied and checked"]).await?;
    assert_eq!(away.keys().get(STRANGER).await?, Some((b"k8s\0beta".to_vec(), false)));
    assert!(away.keys().get("/registry/events/default/timed").await?.is_some_and(|(_, has_lease)| has_lease));
    server.set_flags(&[&to, &keys, quiet]);
    server.restart().await?;
    let (back, third_revision) = objects(&server.client()?, &paths).await?;
    assert!(back == original && third_revision > second_revision);
    expect_expiry(&server.client()?, second_revision).await
}

#[tokio::test]
async fn a_revision_that_writes_cannot_reach_comes_in_a_snapshot() -> Result<()> {
    let (mut server, low) = tokio::try_join!(launch(&[]), Etcd::start())?;
    let (data_dir, scratch) = (server.data_dir(), tempfile::tempdir()?);
    create_secret(&server.client()?, "a").await?;
    // A restored store counts on from the time in microseconds.
    succeeds(coracle(&["snapshot", "save"], &data_dir)?.arg(scratch.path().join("saved"))).await?;
    server.terminate().await?;
    fs::remove_dir_all(&data_dir)?;
    succeeds(coracle(&["snapshot", "restore"], &data_dir)?.arg(scratch.path().join("saved"))).await?;
    migrate("etcd", &data_dir, &[&low.flag()], 1, &["etcdctl snapshot restore", "empty-etcd.db"]).await?;

    // A restore checks the hash at the end, and puts the rest in this place.
    let snapshot = fs::read(data_dir.join("empty-etcd.db"))?;
    let (database, hash) = snapshot.split_at(snapshot.len() - 32);
    assert_eq!(hash, openssl::sha::sha256(database));
    fs::create_dir_all(scratch.path().join("member/snap"))?;
    fs::write(scratch.path().join("member/snap/db"), database)?;
    let high = Etcd::with_flags(vec![format!("--data-dir={}", scratch.path().display())]).await?;
    migrate("etcd", &data_dir, &[&high.flag()], 0, &["Copied and checked"]).await?;
    server.set_flags(&[&high.flag()]);
    server.restart().await?;
    assert!(version(&read(&server.client()?, &format!("{SECRETS}/a")).await?)? > 1_000_000_000);
    Ok(())
}
