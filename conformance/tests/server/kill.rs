//! `kill -9` loses no acknowledged write, no continue token and no watch position.

use anyhow::{Context, Result};
use serde_json::json;
use tokio::process::Command;

use crate::fixture::{SECRETS, binary, create_secret, launch, next_event, read, version, watch_secrets};

#[tokio::test]
async fn a_token_and_a_watch_position_outlive_it() -> Result<()> {
    for cache in ["--watch-cache=true", "--watch-cache=false"] {
        let mut server = launch(&[cache]).await?;
        // The same credentials serve after the restart, since the CA stays.
        let config = server.kubeconfig()?;
        let client = server.client()?;
        create_secret(&client, "a").await?;
        let b = create_secret(&client, "b").await?;
        let page = read(&client, &format!("{SECRETS}?limit=1")).await?;
        client.delete(format!("{SECRETS}/b")).send().await?.expect(200)?;
        let c = create_secret(&client, "c").await?;

        server.restart().await?;
        let client = coracle_conformance::Client::new(&config)?;
        let token = page["metadata"]["continue"].as_str().context("the page has no token")?;
        let rest = client.get(SECRETS).query("continue", token).send().await?.expect(200)?.json()?;
        assert_eq!(version(&rest)?, version(&page)?, "{cache}");
        assert_eq!(rest["items"], json!([{"metadata": b["metadata"], "type": "Opaque"}]), "{cache}");

        let mut watch = watch_secrets(&client, &format!("resourceVersion={}", version(&page)?)).await?;
        let d = create_secret(&client, "d").await?;
        assert!(version(&d)? > version(&c)?, "revisions went back");
        let deleted = next_event(&mut watch).await?;
        assert_eq!(json!([deleted["type"], deleted["object"]["metadata"]["name"]]), json!(["DELETED", "b"]), "{cache}");
        for object in [c, d] {
            assert_eq!(next_event(&mut watch).await?, json!({"type": "ADDED", "object": object}), "{cache}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn every_acknowledged_write_is_there() -> Result<()> {
    for flags in [&["--rounds=8"][..], &["--rounds=4", "--writers=3", "--value-bytes=600000"]] {
        let mut rounds = Command::new(env!("CARGO_BIN_EXE_coracle-crash"));
        let output =
            rounds.args(flags).args(["--seed=1", "--coracle"]).arg(binary()?).kill_on_drop(true).output().await?;
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    Ok(())
}
