//! `kill -9` loses no acknowledged write, no continue token and no watch position.

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use coracle_conformance::eventually;
use futures_util::future::join_all;
use serde_json::json;

use crate::fixture::{PATIENCE, SECRETS, create_secret, launch, next_event, read, version, watch_secrets};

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
    let mut server = launch(&[]).await?;
    let acknowledged = RefCell::new(HashMap::new());
    for round in 1..=3 {
        let (client, acknowledged) = (&server.client()?, &acknowledged);
        // Each writer goes on until the server dies under it.
        let writers = join_all((0..8).map(|writer| async move {
            for index in 0.. {
                let name = format!("s-{round}-{writer}-{index}");
                let Ok(secret) = create_secret(client, &name).await else { break };
                acknowledged.borrow_mut().insert(name, secret["metadata"].clone());
            }
        }));
        let goal = acknowledged.borrow().len() + 60;
        let killer = async {
            let is_busy = async || {
                ensure!(acknowledged.borrow().len() >= goal, "the writers made too little progress");
                Ok(())
            };
            eventually(PATIENCE, is_busy).await.and(server.kill().await)
        };
        tokio::join!(writers, killer).1?;

        server.restart().await?;
        let list = read(&server.client()?, SECRETS).await?;
        let items = list["items"].as_array().context("the list has no items")?;
        for (name, metadata) in acknowledged.borrow().iter() {
            assert!(items.iter().any(|item| item["metadata"] == *metadata), "{name} was lost in round {round}");
        }
        let mut versions = items.iter().map(version).collect::<Result<Vec<_>>>()?;
        versions.sort_unstable();
        assert!(versions.is_sorted_by(|a, b| a < b), "a revision was used twice");
    }
    Ok(())
}
