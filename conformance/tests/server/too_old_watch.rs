//! A watch from before the kept history gets HTTP 200 and one ERROR event, whatever the cache does.

use anyhow::Result;
use coracle_conformance::{Client, Protocol, Response, eventually};
use serde_json::json;

use crate::fixture::{PATIENCE, SECRETS, create_secret, launch, next_event, version, watch_secrets};

const COMPACT_SOON: &str = "--etcd-compaction-interval=500ms";

async fn await_compaction_past(client: &Client, revision: u64) -> Result<()> {
    let list = client.get(format!("{SECRETS}?resourceVersionMatch=Exact&resourceVersion={revision}"));
    eventually(PATIENCE, async || list.clone().send().await?.expect(410)).await.map(drop)
}

async fn whole_watch(client: &Client, from: u64) -> Result<Response> {
    watch_secrets(client, &format!("resourceVersion={from}")).await?.finish().await
}

#[tokio::test]
async fn is_one_error_event_byte_for_byte() -> Result<()> {
    let mut server = launch(&[COMPACT_SOON]).await?;
    let client = server.client()?;
    // This watch fills the cache, which could then serve what the store has dropped.
    let _warm = watch_secrets(&client, "").await?;
    let old = version(&create_secret(&client, "a").await?)?;
    create_secret(&client, "b").await?;
    let last = version(&create_secret(&client, "c").await?)?;
    client.post("/api/v1/nodes").json(&json!({"metadata": {"name": "later"}})).send().await?.expect(201)?;
    await_compaction_past(&client, last).await?;

    let first = whole_watch(&client, old).await?;
    assert_eq!(first.text().lines().count(), 1, "{first:?}");
    let event = first.json()?;
    let seen = json!([event["type"], event["object"]["kind"], event["object"]["code"], event["object"]["reason"]]);
    assert_eq!(seen, json!(["ERROR", "Status", 410, "Expired"]));

    for cache in ["--watch-cache=false", "--watch-cache=true"] {
        server.set_flags(&[COMPACT_SOON, cache]);
        server.restart().await?;
        for protocol in [Protocol::Http1, Protocol::Http2] {
            let again = whole_watch(&server.client()?.with_protocol(protocol), old).await?;
            assert_eq!(again.body, first.body, "{cache} over {protocol:?}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn never_hits_a_quiet_resource() -> Result<()> {
    for cache in ["--watch-cache=true", "--watch-cache=false"] {
        let server = launch(&[COMPACT_SOON, cache]).await?;
        let client = server.client()?;
        let position = version(&create_secret(&client, "a").await?)?;
        client.post("/api/v1/nodes").json(&json!({"metadata": {"name": "later"}})).send().await?.expect(201)?;
        await_compaction_past(&client, position).await?;

        let mut watch = watch_secrets(&client, &format!("resourceVersion={position}")).await?;
        let b = create_secret(&client, "b").await?;
        assert_eq!(next_event(&mut watch).await?, json!({"type": "ADDED", "object": b}), "{cache}");
    }
    Ok(())
}
