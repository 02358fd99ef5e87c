//! A write-ahead log that is torn at its end, or damaged before it.

use std::fs;

use anyhow::{Context, Result};
use coracle_conformance::Launched;
use tokio::process::Command;

use crate::command::{coracle, degraded, fails, metric, succeeds};
use crate::fixture::{SECRETS, binary, code, create_secret, launch, next_event, version, watch_secrets};

/// A killed server that has written three Secrets, after `damage` to its log. It also gives the last revision.
async fn damaged(name: &str, damage: fn(&mut Vec<u8>, usize)) -> Result<(Launched, u64)> {
    // After a restart nothing but the test writes.
    let mut server = launch(&["--controllers="]).await?;
    server.terminate().await?;
    server.restart().await?;
    let mut last = 0;
    for name in ["first", "second", "third"] {
        last = version(&create_secret(&server.client()?, name).await?)?;
    }
    server.kill().await?;
    let paths = fs::read_dir(server.data_dir().join("store"))?.flatten().map(|entry| entry.path());
    let log = paths.filter(|path| path.extension().is_some_and(|found| found == "log")).max().context("no log")?;
    let mut bytes = fs::read(&log)?;
    let offset = bytes.windows(name.len()).position(|found| found == name.as_bytes()).context("not in the log")?;
    damage(&mut bytes, offset);
    fs::write(log, bytes)?;
    Ok((server, last))
}

async fn check_moved_on(server: &Launched, last: u64, codes: [u16; 3]) -> Result<()> {
    let client = server.client()?;
    for (name, expected) in ["first", "second", "third"].into_iter().zip(codes) {
        assert_eq!(code(&client, &format!("{SECRETS}/{name}")).await?, expected, "{name}");
    }
    assert!(version(&create_secret(&client, "new").await?)? > last + 999_999_000);
    let mut watch = watch_secrets(&client, &format!("resourceVersion={last}")).await?;
    assert_eq!(next_event(&mut watch).await?["object"]["code"], 410);
    Ok(())
}

#[tokio::test]
async fn a_torn_last_record_is_recovered_and_reported() -> Result<()> {
    let cases: [fn(&mut Vec<u8>, usize); 2] = [|log, offset| log[offset] ^= 0xff, |log, offset| log.truncate(offset)];
    for damage in cases {
        let (mut server, last) = damaged("third", damage).await?;
        server.restart().await?;
        check_moved_on(&server, last, [200, 200, 404]).await?;
        let client = server.client()?;
        assert!(server.log().contains("recovered from a torn write-ahead log"), "{}", server.log());
        assert_eq!(metric(&client, "coracle_store_torn_logs").await?, 1);

        let notice = degraded(&client, "store-integrity").await?;
        fs::remove_file(notice.split('"').find(|part| part.ends_with(".damaged")).context("it names no copy")?)?;
        assert_eq!(code(&client, "/readyz/store-integrity").await?, 200);
    }
    Ok(())
}

#[tokio::test]
async fn a_record_that_a_kill_cut_short_changes_nothing() -> Result<()> {
    // The header of a record of 4 KiB, and a little of it.
    let (mut server, last) = damaged("third", |log, _| log.extend(b"\x01\x02\x03\x04\x00\x10\x01unfinished")).await?;
    server.restart().await?;
    let client = server.client()?;
    let mut watch = watch_secrets(&client, &format!("resourceVersion={}", last - 1)).await?;
    assert_eq!(next_event(&mut watch).await?["object"]["metadata"]["name"], "third");
    assert!(version(&create_secret(&client, "new").await?)? < last + 100);
    assert!(server.log().contains("never acknowledged"), "{}", server.log());
    succeeds(Command::new(binary()?).args(["status", "--kubeconfig"]).arg(server.kubeconfig_path())).await.map(drop)
}

#[tokio::test]
async fn earlier_damage_stops_the_start_until_a_repair() -> Result<()> {
    let (mut server, last) = damaged("second", |log, offset| log[offset] ^= 0xff).await?;
    let dir = server.data_dir();
    fails(&mut coracle(&["serve", "--secure-port=0"], &dir)?, &["coracle repair", "snapshot restore"]).await?;

    let report = succeeds(&mut coracle(&["repair"], &dir)?).await?;
    for text in ["the last 2 writes", "secrets/default/third", "before-repair-1"] {
        assert!(report.contains(text), "no {text:?} in {report}");
    }
    assert!(succeeds(&mut coracle(&["repair"], &dir)?).await?.contains("Nothing was changed"));
    server.restart().await?;
    check_moved_on(&server, last, [200, 404, 404]).await?;
    fails(&mut coracle(&["repair"], &dir)?, &["locked"]).await?;
    fails(&mut coracle(&["repair"], &dir.join("typo"))?, &["no store"]).await
}
