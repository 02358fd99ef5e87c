//! A data directory on a small file system that really fills up.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use coracle_conformance::{Client, eventually};
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

use crate::command::{coracle, degraded, fails, metric, succeeds};
use crate::fixture::{PATIENCE, SECRETS, await_code, create_secret, launch, next_event, read, version, watch_secrets};

const CAPACITY: u64 = 16 << 20;
const RESTORED_AT_START: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:heapster";

/// A tmpfs in a mount namespace that lasts as long as the process, and the way into it from outside.
async fn small_disk() -> Result<(Child, PathBuf)> {
    let script = format!("mount -t tmpfs -o size={CAPACITY} tmpfs /mnt && echo && read -r line");
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", &script]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut holder = command.kill_on_drop(true).spawn().context("cannot run unshare")?;
    holder.stdout.as_mut().context("no stdout")?.read_u8().await.context("cannot mount in a user namespace")?;
    let path = format!("/proc/{}/root/mnt", holder.id().context("it has ended")?);
    Ok((holder, path.into()))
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
    let ((_holder, disk), elsewhere) = (small_disk().await?, tempfile::tempdir()?);
    let mut server = launch(&[]).await?;
    server.kill().await?;
    fs::remove_dir_all(server.data_dir())?;
    std::os::unix::fs::symlink(&disk, server.data_dir())?;
    server.restart().await?;
    let fill =
        || assert_eq!(fs::write(disk.join("filler"), vec![1; 32 << 20]).unwrap_err().kind(), ErrorKind::StorageFull);
    let client = server.client()?;
    client.delete(RESTORED_AT_START).send().await?.expect(200)?;
    await_code(&client, RESTORED_AT_START, 404).await?;
    let kept = create_secret(&client, "kept").await?;

    fill();
    check_refuses_writes(&client).await?;
    assert!(server.terminate().await?.success());
    // Each start has a built-in role, new Endpoints and admin.kubeconfig to write. The second follows `kill -9`.
    server.set_flags(&["--advertise-address=127.0.0.2"]);
    for _ in 0..2 {
        fill();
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
