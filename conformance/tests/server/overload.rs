//! One client that floods the server, or stops reading, does not keep the others out.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use coracle_conformance::{Client, eventually};
use futures_util::future::try_join_all;
use futures_util::stream::{FuturesUnordered, StreamExt};
use serde_json::json;

use crate::fixture::{PATIENCE, SECRETS, launch, read};

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";

/// More than the client's and the kernel's buffers take.
async fn fill(client: &Client) -> Result<()> {
    for index in 0..12 {
        let secret = json!({"metadata": {"name": format!("s{index}")}, "data": {"k": "abcd".repeat(250_000)}});
        client.post(SECRETS).json(&secret).send().await?.expect(201)?;
    }
    Ok(())
}

#[tokio::test]
async fn a_user_whose_lists_stall_is_turned_away_while_others_are_served() -> Result<()> {
    // The level of ordinary users then has one seat.
    let flags = ["--max-requests-inflight=4", "--max-mutating-requests-inflight=1", "--authorization-mode=AlwaysAllow"];
    let server = launch(&flags).await?;
    let client = server.client()?;
    fill(&client).await?;
    let _stalled = server.client()?.get(SECRETS).header("impersonate-user", "greedy").watch().await?;

    let list = |_| client.get("/api/v1/nodes").header("impersonate-user", "greedy").send();
    let mut flood: FuturesUnordered<_> = (0..400).map(list).collect();
    let refusal = flood.next().await.context("no answer")??.expect(429)?;
    assert_eq!(refusal.header("retry-after"), Some("1"));

    let lease = client.post(LEASES).json(&json!({"metadata": {"name": "a"}}));
    lease.header("impersonate-user", "system:kube-scheduler").send().await?.expect(201)?;
    read(&client, &format!("{LEASES}/a")).await?;
    client.get("/readyz").header("impersonate-user", "greedy").send().await?.expect(200)?;
    Ok(())
}

#[tokio::test]
async fn a_client_that_stops_reading_is_cut_off() -> Result<()> {
    let mut server = launch(&[]).await?;
    fill(&server.client()?).await?;
    server.set_flags(&["--request-timeout=6s"]);
    server.restart().await?;
    let client = server.client()?;
    let open = async |query| server.client()?.get(format!("{SECRETS}?{query}")).watch().await;
    let stalled = try_join_all(["watch=true", "watch=false"].map(open)).await?;
    let mut quiet = client.get(format!("{LEASES}?watch=true")).watch().await?;

    eventually(PATIENCE, async || {
        let metrics = client.get("/metrics").send().await?;
        ensure!(metrics.text().contains("coracle_stalled_responses_total 2\n"), "not yet cut off");
        Ok(())
    })
    .await?;
    for mut response in stalled {
        response.set_timeout(Duration::from_secs(10));
        let error = response.finish().await.err().map(|error| format!("{error:#}"));
        assert!(error.as_ref().is_some_and(|error| error.contains("stream error")), "{error:?}");
    }
    client.post(LEASES).json(&json!({"metadata": {"name": "a"}})).send().await?.expect(201)?;
    assert!(quiet.next_event().await?.is_some(), "a watch with nothing to read is not stalled");
    Ok(())
}
