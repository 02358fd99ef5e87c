//! SIGTERM ends every watch so that its client can resume, and ends the process promptly.

use std::time::{Duration, Instant};

use anyhow::Result;
use coracle_conformance::Protocol;
use serde_json::json;
use tokio::net::TcpStream;

use crate::fixture::{SECRETS, create_secret, launch, next_event, read, version, watch_secrets};

/// What the server promises a service manager. It is a deadline that the server keeps by a timer, not a speed.
const EXIT_WITHIN: Duration = Duration::from_secs(2);

#[tokio::test]
async fn watches_end_with_a_bookmark_and_no_error() -> Result<()> {
    let mut server = launch(&[]).await?;
    let start = version(&read(&server.client()?, SECRETS).await?)?;
    let mut watches = Vec::new();
    for protocol in [Protocol::Http1, Protocol::Http2] {
        for allowed in [true, false] {
            let client = server.client()?.with_protocol(protocol);
            let query = format!("resourceVersion={start}&labelSelector=none&allowWatchBookmarks={allowed}");
            watches.push((watch_secrets(&client, &query).await?, allowed));
        }
    }
    let latest = version(&create_secret(&server.client()?, "a").await?)?;

    let status = server.terminate().await?;
    assert!(status.success(), "{status}: {}", server.log());
    let mut position = latest;
    for (mut watch, allowed) in watches {
        if allowed {
            let event = next_event(&mut watch).await?;
            assert_eq!(event["type"], "BOOKMARK", "{event}");
            position = version(&event["object"])?;
            assert!(position >= latest, "{event} is behind {latest}");
        }
        assert_eq!(watch.next_event().await?, None);
    }

    server.restart().await?;
    let client = server.client()?;
    let mut resumed = watch_secrets(&client, &format!("resourceVersion={position}")).await?;
    let b = create_secret(&client, "b").await?;
    assert_eq!(next_event(&mut resumed).await?, json!({"type": "ADDED", "object": b}));
    Ok(())
}

#[tokio::test]
async fn clients_that_do_not_listen_cannot_hold_it_up() -> Result<()> {
    let mut server = launch(&[]).await?;
    let client = server.client()?;
    let _silent = TcpStream::connect(("127.0.0.1", server.port())).await?;
    let _unread = watch_secrets(&client, "").await?;
    // More than the stream's window takes, so the server is left with bytes that it cannot send.
    for name in ["a", "b", "c", "d"] {
        let secret = json!({"metadata": {"name": name}, "data": {"k": "A".repeat(1 << 20)}});
        client.post(SECRETS).json(&secret).send().await?.expect(201)?;
    }

    let started = Instant::now();
    let status = server.terminate().await?;
    assert!(status.success() && started.elapsed() < EXIT_WITHIN, "{status} after {:?}", started.elapsed());
    Ok(())
}
