//! A data directory on a small file system that really fills up.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use coracle_conformance::{Client, Launched, eventually};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

use crate::command::{coracle, degraded, fails, metric, succeeds};
use crate::fixture::{PATIENCE, SECRETS, await_code, create_secret, launch, next_event, read, version, watch_secrets};

const CAPACITY: u64 = 16 << 20;
const RESTORED_AT_START: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:heapster";

/// A tmpfs in a mount namespace that lasts as long as the process, and the way into it from outside.
async fn small_disk(capacity: u64) -> Result<(Child, PathBuf)> {
    let script = format!("mount -t tmpfs -o size={capacity} tmpfs /mnt && echo && read -r line");
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", &script]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut holder = command.kill_on_drop(true).spawn().context("cannot run unshare")?;
    holder.stdout.as_mut().context("no stdout")?.read_u8().await.context("cannot mount in a user namespace")?;
    let path = format!("/proc/{}/root/mnt", holder.id().context("it has ended")?);
    Ok((holder, path.into()))
}

async fn launch_on(disk: &Path) -> Result<Launched> {
    let mut server = launch(&[]).await?;
    server.kill().await?;
    fs::remove_dir_all(server.data_dir())?;
    std::os::unix::fs::symlink(disk, server.data_dir())?;
    server.restart().await.map(|()| server)
}

fn fill(disk: &Path) {
    assert_eq!(fs::write(disk.join("filler"), vec![1; 32 << 20]).unwrap_err().kind(), ErrorKind::StorageFull);
}

/// About 400 KB that do not compress.
fn large_secret(metadata: Value) -> Value {
    let mut random = fastrand::Rng::with_seed(1);
    json!({"metadata": metadata, "data": {"k": (0..400_000).map(|_| random.alphanumeric()).collect::<String>()}})
}

async fn check_refuses_writes(client: &Client) -> Result<()> {
    // Larger than what is left of the log's last page.
    let secret = json!({"metadata": {"name": "refused"}, "stringData": {"k": "x".repeat(100_000)}});
    let refusal = client.post(SECRETS).json(&secret).send().await?.expect(500)?;
    ensure!(refusal.text().contains("No space left on device"), "{refusal:?}");
    assert!(degraded(client, "store-writes").await?.contains("No space left on device"));
    assert_eq!(read(client, SECRETS).await?["items"].as_array().map(Vec::len), Some(1));
    assert!(metric(client, "coracle_store_disk_available_bytes").await? < 1 << 20);
    assert_eq!(metric(client, "coracle_store_disk_capacity_bytes").await?, CAPACITY);
    Ok(())
}

#[tokio::test]
async fn the_server_reads_starts_and_saves_on_it_and_resumes_by_itself() -> Result<()> {
    let ((_holder, disk), elsewhere) = (small_disk(CAPACITY).await?, tempfile::tempdir()?);
    let mut server = launch_on(&disk).await?;
    let client = server.client()?;
    client.delete(RESTORED_AT_START).send().await?.expect(200)?;
    await_code(&client, RESTORED_AT_START, 404).await?;
    let kept = create_secret(&client, "kept").await?;

    fill(&disk);
    check_refuses_writes(&client).await?;
    assert!(server.terminate().await?.success());
    // Each start has a built-in role, new Endpoints and admin.kubeconfig to write. The second follows `kill -9`.
    server.set_flags(&["--advertise-address=127.0.0.2"]);
    for _ in 0..2 {
        fill(&disk);
        fs::File::options().write(true).open(server.kubeconfig_path())?.write_all(b"{ out of date")?;
        server.restart().await?;
        check_refuses_writes(&server.client()?).await?;
    }
    let save = || coracle(&["snapshot", "save"], &server.data_dir());
    succeeds(save()?.arg(elsewhere.path().join("snapshot"))).await?;
    fails(save()?.arg(disk.join("snapshot")), &["No space left"]).await?;
    assert!(!disk.join("snapshot").exists());

    let client = server.client()?;
    let mut watch = watch_secrets(&client, &format!("resourceVersion={}", version(&kept)?)).await?;
    fs::remove_file(disk.join("filler"))?;
    let later = eventually(PATIENCE, async || create_secret(&client, "later").await).await?;
    assert_eq!(next_event(&mut watch).await?, json!({"type": "ADDED", "object": later}));
    await_code(&client, "/readyz/store-writes", 200).await?;
    await_code(&client, RESTORED_AT_START, 200).await
}

#[tokio::test]
async fn deletecollection_frees_a_disk_that_the_server_has_filled() -> Result<()> {
    let (_holder, disk) = small_disk(CAPACITY).await?;
    let server = launch_on(&disk).await?;
    let (client, secret) = (server.client()?, large_secret(json!({"generateName": "s", "labels": {"large": ""}})));
    let refusal = loop {
        let answer = client.post(SECRETS).json(&secret).send().await?;
        if answer.code != 201 {
            break answer.expect(500)?;
        }
    };
    assert!(refusal.text().contains("deleting objects frees space"), "{refusal:?}");
    let large = format!("{SECRETS}?labelSelector=large");
    let count = |list: Value| list["items"].as_array().map(Vec::len).context("no items");
    let stored = count(read(&client, &large).await?)?;
    let answer = client.delete(&large).send().await?.expect(200)?;
    let lacking = stored - count(answer.json()?)?;
    let is_told = answer.warnings().iter().any(|warning| warning.contains(&format!("lacks the last {lacking} ")));
    assert_eq!(is_told, lacking > 0);
    assert_eq!(read(&client, &large).await?["items"], json!([]));
    for _ in 0..8 {
        eventually(PATIENCE, async || client.post(SECRETS).json(&secret).send().await?.expect(201)).await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_namespace_with_finalizers_and_grace_periods_goes_on_a_disk_that_another_has_filled() -> Result<()> {
    const SPACE: &str = "/api/v1/namespaces/big";
    let (_holder, disk) = small_disk(CAPACITY).await?;
    let mut server = launch_on(&disk).await?;
    let create =
        async |client: &Client, path: &str, object: &Value| client.post(path).json(object).send().await?.expect(201);
    let client = server.client()?;
    create(&client, "/api/v1/namespaces", &json!({"metadata": {"name": "big"}})).await?;
    await_code(&client, &format!("{SPACE}/serviceaccounts/default"), 200).await?;
    let pod =
        json!({"metadata": {"name": "p"}, "spec": {"nodeName": "n", "containers": [{"name": "c", "image": "i"}]}});
    create(&client, &format!("{SPACE}/pods"), &pod).await?;
    let service = json!({"metadata": {"name": "s"}, "spec": {"type": "NodePort", "ports": [{"port": 80}]}});
    create(&client, &format!("{SPACE}/services"), &service).await?;
    let names = ["a", "b", "c", "d", "e", "f"];
    for name in names {
        let secret = large_secret(json!({"name": name, "finalizers": ["example.com/hold"]}));
        create(&client, &format!("{SPACE}/secrets"), &secret).await?;
    }

    server.kill().await?;
    fill(&disk);
    server.restart().await?;
    let (client, later) = (server.client()?, large_secret(json!({"name": "later"})));
    client.post(SECRETS).json(&later).send().await?.expect(500)?;
    client.delete(SPACE).send().await?.expect(200)?;
    let await_mark = async |path: &str| {
        let is_marked =
            async || read(&client, path).await?["metadata"].get("deletionTimestamp").map(drop).context("no mark");
        eventually(PATIENCE, is_marked).await
    };
    await_mark(&format!("{SPACE}/pods/p")).await?;
    client.delete(format!("{SPACE}/pods/p?gracePeriodSeconds=0")).send().await?.expect(200)?;
    for path in names.map(|name| format!("{SPACE}/secrets/{name}")) {
        await_mark(&path).await?;
        let release = client.patch(path).content_type("application/merge-patch+json");
        release.json(&json!({"metadata": {"finalizers": null}})).send().await?.expect(200)?;
    }
    await_code(&client, SPACE, 404).await?;
    eventually(PATIENCE, async || create(&client, SECRETS, &later).await).await?;
    await_code(&client, "/readyz/store-writes", 200).await
}

#[tokio::test]
async fn a_new_server_on_a_tiny_disk_has_enough_in_reserve() -> Result<()> {
    let (_holder, disk) = small_disk(4 << 20).await?;
    let server = launch_on(&disk).await?;
    let client = server.client()?;
    create_secret(&client, "old").await?;
    fill(&disk);
    // More than the room that the log may have set aside.
    let secret = json!({"metadata": {"name": "refused"}, "stringData": {"k": "x".repeat(200_000)}});
    client.post(SECRETS).json(&secret).send().await?.expect(500)?;
    client.delete(format!("{SECRETS}/old")).send().await?.expect(200).map(drop)
}
