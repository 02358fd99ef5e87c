//! Just within each stated limit a request works, and past it the refusal says why.

use anyhow::Result;
use coracle_conformance::{Client, Protocol};
use serde_json::{Value, json};

use crate::fixture::{SECRETS, launch};

#[tokio::test]
async fn selectors_headers_and_copies() -> Result<()> {
    let server = launch(&[]).await?;
    let client = server.client()?;
    for name in ["labelSelector", "fieldSelector"] {
        let list = |terms| client.get(format!("{SECRETS}?{name}={}", vec!["type%3Dabc"; terms].join(","))).send();
        list(3000).await?.expect(200)?;
        assert!(list(4000).await?.expect(400)?.text().contains("limit is 32768"));
    }

    let http1 = client.with_protocol(Protocol::Http1);
    http1.get("/version").header("x-long", "a".repeat(100 << 10)).send().await?.expect(200)?;
    let as_user = |groups| {
        let request = http1.get("/version").header("impersonate-user", "a");
        (0..groups).fold(request, |request, index| request.header("impersonate-group", format!("group-{index}")))
    };
    as_user(1000).send().await?.expect(200)?;
    let long =
        |client: &Client| (0..11).fold(client.get("/version"), |it, _| it.header("x-long", "a".repeat(100 << 10)));
    for refused in [as_user(2100), long(&http1), long(&client.with_protocol(Protocol::Http2))] {
        assert!(refused.send().await?.expect(431)?.text().contains(r#""kind":"Status""#));
    }

    let secret = json!({"metadata": {"name": "a"}, "data": {"k": "abcd".repeat(100_000)}});
    client.post(SECRETS).json(&secret).send().await?.expect(201)?;
    for (copies, expected) in [(7, 200), (8, 422)] {
        let patch = Value::from(vec![json!({"op": "copy", "from": "/data/k", "path": "/data/other"}); copies]);
        let request = client.patch(format!("{SECRETS}/a")).content_type("application/json-patch+json");
        request.body(patch.to_string()).send().await?.expect(expected)?;
    }
    Ok(())
}
