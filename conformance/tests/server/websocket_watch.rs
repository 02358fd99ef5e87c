//! A watch that asks for a WebSocket gets a well-formed plain one, on which clients fall back to HTTP.

use anyhow::Result;
use coracle_conformance::Protocol;
use serde_json::json;

use crate::fixture::{SECRETS, create_secret, launch};

#[tokio::test]
async fn is_served_as_a_plain_watch() -> Result<()> {
    let server = launch(&[]).await?;
    let client = server.client()?.with_protocol(Protocol::Http1);
    let secret = create_secret(&client, "a").await?;
    let watch = client.get(format!("{SECRETS}?watch=true&timeoutSeconds=1"));
    let response = watch.header("connection", "Upgrade").header("upgrade", "websocket").send().await?;
    assert_eq!(response.expect(200)?.json()?, json!({"type": "ADDED", "object": secret}));
    Ok(())
}
