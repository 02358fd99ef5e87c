//! `coracle snapshot save` and `restore`, and scheduled snapshots.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use coracle_conformance::{Client, eventually};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::command::{coracle, degraded, fails, metric, succeeds};
use crate::fixture::{PATIENCE, SECRETS, await_code, create_secret, launch, next_event, read, version, watch_secrets};

fn snapshot(action: &str, file: &Path, data_dir: &Path) -> Result<Command> {
    let mut command = coracle(&["snapshot", action], data_dir)?;
    command.arg(file);
    Ok(command)
}

fn mode(path: &Path) -> Result<u32> {
    Ok(fs::metadata(path)?.permissions().mode() & 0o777)
}

fn names(dir: &Path) -> Result<Vec<String>> {
    let mut names: Vec<_> = fs::read_dir(dir)?.flatten().map(|entry| entry.file_name().display().to_string()).collect();
    names.sort();
    Ok(names)
}

#[tokio::test]
async fn a_restore_brings_back_objects_and_keys_and_makes_clients_list_again() -> Result<()> {
    let (mut server, scratch) = (launch(&[]).await?, tempfile::tempdir()?);
    let (dir, file, credentials) = (server.data_dir(), scratch.path().join("snapshot"), server.kubeconfig()?);
    // Longer than the address of a socket.
    let long_way = scratch.path().join("x".repeat(120));
    std::os::unix::fs::symlink(&dir, &long_way)?;
    assert_eq!(mode(&dir.join("control.sock"))?, 0o600);

    for running in [true, false] {
        let secret = create_secret(&server.client()?, &format!("saved-{running}")).await?;
        let saved = read(&server.client()?, SECRETS).await?;
        if !running {
            server.kill().await?;
        }
        succeeds(&mut snapshot("save", &file, &long_way)?).await?;
        assert_eq!(mode(&file)?, 0o600);
        if running {
            create_secret(&server.client()?, "too-late").await?;
        }
        fails(&mut snapshot("restore", &file, &dir)?, &["never overwrites"]).await?;

        server.kill().await?;
        fs::remove_dir_all(&dir)?;
        succeeds(&mut snapshot("restore", &file, &dir)?).await?;
        assert_eq!((mode(&dir)?, mode(&dir.join("pki/ca.key"))?), (0o700, 0o600));
        server.restart().await?;
        let client = Client::new(&credentials)?;
        let restored = read(&client, SECRETS).await?;
        assert_eq!(restored["items"], saved["items"]);
        assert!(version(&restored)? > version(&saved)? + 999_999_999);
        let mut watch = watch_secrets(&client, &format!("resourceVersion={}", version(&secret)?)).await?;
        assert_eq!(next_event(&mut watch).await?["object"]["code"], 410);
    }
    fails(&mut snapshot("save", &dir.join("store/CURRENT"), &dir)?, &["among the files"]).await?;
    fails(&mut snapshot("save", &file, &scratch.path().join("typo"))?, &["no store", "--etcd-servers"]).await?;
    assert_eq!(names(scratch.path())?.len(), 2, "a failed save left something");
    Ok(())
}

/// Changes the tar inside a snapshot, and compresses it properly again.
fn repacked(snapshot: &[u8], change: impl FnOnce(&mut Vec<u8>)) -> Result<Vec<u8>> {
    let mut tar = Vec::new();
    flate2::read::GzDecoder::new(snapshot).read_to_end(&mut tar)?;
    change(&mut tar);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&tar)?;
    Ok(gzip.finish()?)
}

/// Overwrites a field in the header of the first key file, and mends the header's checksum.
fn edit_header(tar: &mut [u8], offset: usize, field: &[u8]) {
    let header = &mut tar[1024..1536];
    header[offset..offset + field.len()].copy_from_slice(field);
    header[148..156].fill(b' ');
    let sum: u32 = header.iter().map(|byte| u32::from(*byte)).sum();
    header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
}

#[tokio::test]
async fn a_bad_or_interrupted_restore_leaves_nothing_to_serve() -> Result<()> {
    let (server, scratch) = (launch(&[]).await?, tempfile::tempdir()?);
    let (file, dir) = (scratch.path().join("snapshot"), scratch.path().join("data"));
    succeeds(&mut snapshot("save", &file, &server.data_dir())?).await?;
    let good = fs::read(&file)?;
    let (mut flipped, outside) = (good.clone(), format!("{}/escaped\0", scratch.path().display()));
    flipped[good.len() / 2] ^= 1;
    for (bytes, why) in [
        (Vec::new(), "no coracle snapshot"),
        (b"some text".to_vec(), "no coracle snapshot"),
        (good[..good.len() / 2].to_vec(), "incomplete"),
        (good[..good.len() - 1].to_vec(), "incomplete"),
        (flipped, "damaged"),
        (good.repeat(2), "follows its checksum"),
        (repacked(&good, |tar| drop(tar.drain(..1024)))?, "no coracle snapshot"),
        (repacked(&good, |tar| tar[512 + r#"{"version":"#.len()] = b'7')?, "version 7"),
        (repacked(&good, |tar| tar[1600] ^= 1)?, "checksum does not match"),
        (repacked(&good, |tar| edit_header(tar, 0, b"pki/../../escaped\0"))?, "does not belong"),
        (repacked(&good, |tar| edit_header(tar, 0, outside.as_bytes()))?, "does not belong"),
        (repacked(&good, |tar| edit_header(tar, 156, b"2/"))?, "no plain file"),
    ] {
        fs::write(&file, bytes)?;
        fails(&mut snapshot("restore", &file, &dir)?, &[why]).await?;
        assert_eq!(names(scratch.path())?, ["snapshot"], "{why}");
    }

    fs::write(&file, &good)?;
    let mut stalled = snapshot("restore", Path::new("/dev/stdin"), &dir)?.stdin(Stdio::piped()).spawn()?;
    stalled.stdin.as_mut().context("no stdin")?.write_all(&good[..good.len() - 1]).await?;
    eventually(PATIENCE, async || Ok(fs::metadata(dir.join("pki/ca.key"))?)).await?;
    fails(&mut snapshot("restore", &file, &dir)?, &["another restore"]).await?;
    stalled.kill().await?;
    fails(&mut coracle(&["serve", "--secure-port=0"], &dir)?, &["snapshot restore"]).await?;
    succeeds(&mut snapshot("restore", &file, &dir)?).await?;
    assert_eq!(names(&dir)?, ["pki", "store"]);
    Ok(())
}

#[tokio::test]
async fn scheduled_snapshots_follow_changes_and_report_failures() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let directory = scratch.path().join("elsewhere");
    fs::write(&directory, "a file in the way")?;
    let flag = format!("--snapshot-dir={}", directory.display());
    let server = launch(&["--snapshot-interval=50ms", "--snapshot-retention=2", &flag]).await?;
    let client = server.client()?;
    assert!(eventually(PATIENCE, async || degraded(&client, "snapshots").await).await?.contains("elsewhere"));
    assert!(metric(&client, "coracle_snapshot_failures_total").await? > 0);
    fs::remove_file(&directory)?;
    await_code(&client, "/readyz/snapshots", 200).await?;
    fs::write(directory.join("zz-not-ours"), "")?;

    let mut kept = Vec::new();
    for name in ["a", "b", "c"] {
        create_secret(&client, name).await?;
        let caught_up = async || {
            let (ending, kept) = (format!("-r{}.tar.gz", version(&read(&client, SECRETS).await?)?), names(&directory)?);
            ensure!(kept.len() == 3 && kept[1].ends_with(&ending), "{kept:?}");
            Ok(kept)
        };
        kept = eventually(PATIENCE, caught_up).await?;
    }
    let last_success = async || metric(&client, "coracle_snapshot_last_success_timestamp_seconds").await;
    let before = last_success().await?;
    eventually(PATIENCE, async || (last_success().await? > before).then_some(()).context("no further round")).await?;
    assert_eq!(names(&directory)?, kept, "an unchanged store was saved again");
    succeeds(&mut snapshot("restore", &directory.join(&kept[1]), &scratch.path().join("data"))?).await.map(drop)
}
