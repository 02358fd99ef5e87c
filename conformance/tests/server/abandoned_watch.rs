//! A watch whose client went away is freed though no event comes.

use std::time::Duration;

use anyhow::{Result, ensure};
use coracle_conformance::{Client, Protocol, eventually};
use futures_util::future::try_join_all;

use crate::fixture::{launch, read, watch_secrets};

/// Well below the half minute in which a keep-alive or a bookmark would find a dead client anyway.
const SOON: Duration = Duration::from_secs(10);

async fn await_open_watches(client: &Client, expected: u32) -> Result<()> {
    eventually(SOON, async || {
        let metrics = client.get("/metrics").send().await?.expect(200)?;
        let text = metrics.text();
        let gauges = text.lines().filter(|line| line.starts_with("apiserver_longrunning_requests{"));
        let values =
            gauges.filter(|line| line.contains(r#"resource="secrets""#)).filter_map(|line| line.rsplit(' ').next());
        let open = values.map(str::parse::<f64>).sum::<Result<f64, _>>()?;
        ensure!(open == f64::from(expected), "{open} watches are open, expected {expected}");
        Ok(())
    })
    .await
}

async fn check(protocol: Protocol, keeps_connection: bool) -> Result<()> {
    let server = launch(&[]).await?;
    let (observer, client) = (server.client()?, server.client()?.with_protocol(protocol));
    let mut watches = try_join_all((0..5).map(|_| watch_secrets(&client, ""))).await?;
    await_open_watches(&observer, 5).await?;

    let kept = keeps_connection.then_some(client);
    watches.truncate(usize::from(keeps_connection));
    await_open_watches(&observer, u32::from(keeps_connection)).await?;
    if let Some(client) = kept {
        read(&client, "/version").await?;
    }
    Ok(())
}

#[tokio::test]
async fn when_an_http1_connection_closes() -> Result<()> {
    check(Protocol::Http1, false).await
}

#[tokio::test]
async fn when_an_http2_connection_closes() -> Result<()> {
    check(Protocol::Http2, false).await
}

#[tokio::test]
async fn when_an_http2_stream_is_reset_and_its_neighbour_stays() -> Result<()> {
    check(Protocol::Http2, true).await
}
