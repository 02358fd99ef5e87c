//! Quotas under races: never exceeded, and never charged twice for one write.

use std::cell::Cell;

use anyhow::Result;
use coracle_conformance::Client;
use futures_util::future::{join_all, try_join_all};
use serde_json::{Value, json};

use crate::admission::merge;
use crate::controllers::create;
use crate::fixture::{SECRETS, launch, read};

const QUOTAS: &str = "/api/v1/namespaces/default/resourcequotas";

/// Also does the quota controller's part.
async fn limit(client: &Client, name: &str, entry: &str, most: u32) -> Result<String> {
    create(client, QUOTAS, json!({"metadata": {"name": name}, "spec": {"hard": {entry: most}}})).await?;
    let status = json!({"status": {"hard": {entry: most}, "used": {entry: 0}}});
    merge(client, &format!("{QUOTAS}/{name}/status"), status).await?.expect(200)?;
    Ok(format!("{QUOTAS}/{name}"))
}

/// Runs `work` while other clients keep changing the object at `path`.
async fn while_edited<T>(client: &Client, path: &str, work: impl Future<Output = T>) -> Result<T> {
    let done = Cell::new(false);
    let edit = async |editor: u32| {
        for round in (0..).take_while(|_| !done.get()) {
            let note = json!({"metadata": {"annotations": {format!("editor-{editor}"): round.to_string()}}});
            merge(client, path, note).await?.expect(200)?;
        }
        anyhow::Ok(())
    };
    let (outcome, edits) = tokio::join!(
        async {
            let outcome = work.await;
            done.set(true);
            outcome
        },
        try_join_all((0..2).map(edit))
    );
    edits.map(|_| outcome)
}

async fn used(client: &Client, quota: &str, entry: &str) -> Result<Value> {
    Ok(read(client, quota).await?["status"]["used"][entry].take())
}

#[tokio::test]
async fn racing_creates_fill_two_quotas_exactly() -> Result<()> {
    let server = launch(&[]).await?;
    let client = server.client()?;
    let (wide, narrow) = (limit(&client, "a", "count/secrets", 50).await?, limit(&client, "b", "secrets", 10).await?);
    let secret = json!({"metadata": {"generateName": "s-"}});
    let creates = join_all((0..60).map(|_| client.post(SECRETS).json(&secret).send()));
    // The edits make charges lose their swap, as another server's would.
    let answers = while_edited(&client, &narrow, creates).await?.into_iter().collect::<Result<Vec<_>>>()?;
    let count = |code| answers.iter().filter(|answer| answer.code == code).count();
    assert_eq!((count(201), count(403)), (10, 50));
    assert_eq!(read(&client, SECRETS).await?["items"].as_array().map(Vec::len), Some(10));
    assert_eq!(used(&client, &narrow, "secrets").await?, "10");
    assert_eq!(used(&client, &wide, "count/secrets").await?, "10");
    Ok(())
}

#[tokio::test]
async fn an_update_that_starts_again_pays_once() -> Result<()> {
    let server = launch(&[]).await?;
    let client = server.client()?;
    let quota = limit(&client, "a", "services.loadbalancers", 5).await?;
    for name in 0..5 {
        let services = "/api/v1/namespaces/default/services";
        create(&client, services, json!({"metadata": {"name": format!("s{name}")}, "spec": {"ports": [{"port": 1}]}}))
            .await?;
        let path = format!("{services}/s{name}");
        let change = merge(&client, &path, json!({"spec": {"type": "LoadBalancer"}}));
        while_edited(&client, &path, change).await??.expect(200)?;
    }
    assert_eq!(used(&client, &quota, "services.loadbalancers").await?, "5");
    Ok(())
}
