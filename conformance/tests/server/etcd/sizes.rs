//! An object that fits only without its `managedFields` is stored without them, on either store.

use anyhow::Result;
use coracle_conformance::Client;
use serde_json::{Value, json};

use super::process::Etcd;
use crate::fixture::*;

pub const MAPS: &str = "/api/v1/namespaces/default/configmaps";

/// A ConfigMap whose keys take about `kilobytes`, and as much again in `managedFields`.
pub fn config_map(name: &str, kilobytes: usize) -> Value {
    let data: Value = (0..kilobytes * 4).map(|number| (format!("{number:0244}"), "")).collect();
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

async fn check(client: &Client, kilobytes: usize) -> Result<()> {
    let write = |method: &str, name: &str, body: Value| {
        let path = format!("{MAPS}/{name}?fieldManager=test");
        match method {
            "create" => client.post(MAPS).json(&body),
            "update" => client.put(path).json(&body),
            content_type => client.patch(path).json(&body).content_type(content_type),
        }
        .send()
    };
    let (merge, apply) = ("application/merge-patch+json", "application/apply-patch+yaml");
    for name in ["update", "patch", "apply"] {
        let small = write("create", name, config_map(name, 1)).await?.expect(201)?.json()?;
        assert!(small["metadata"]["managedFields"].is_array());
    }
    for (method, name, code) in [("create", "create", 201), ("update", "update", 200), (merge, "patch", 200)] {
        let wanted = config_map(name, kilobytes);
        let answer = write(method, name, wanted.clone()).await?.expect(code)?.json()?;
        assert!(answer["data"] == wanted["data"] && answer["metadata"]["managedFields"].is_null(), "{name}");
        assert!(read(client, &format!("{MAPS}/{name}")).await? == answer, "{name}");
    }

    let more: Value = (0..kilobytes * 4).map(|number| (format!("more{number:0240}"), "")).collect();
    for (method, name, body) in
        [(apply, "apply", config_map("apply", kilobytes)), (merge, "patch", json!({"data": more}))]
    {
        let refusal = write(method, name, body).await?.expect(413)?.json()?;
        assert_eq!(refusal["reason"], "RequestEntityTooLarge");
    }

    // As JSON, it has six times that size.
    let markup = format!(r#"{{"metadata":{{"name":"markup"}},"data":{{"a":"{}"}}}}"#, "<".repeat(600_000));
    client.post(MAPS).json(&serde_json::from_str(&markup)?).send().await?.expect(201).map(drop)
}

#[tokio::test]
async fn on_etcd() -> Result<()> {
    let etcd = Etcd::start().await?;
    let server = etcd.launch(&[]).await?;
    // With its `managedFields`, one is a little over etcd's limit, and the other over that of its gRPC library.
    server.client()?.post(MAPS).json(&config_map("near", 850)).send().await?.expect(201)?;
    check(&server.client()?, 1200).await
}

#[tokio::test]
async fn on_rocksdb() -> Result<()> {
    check(&launch(&[]).await?.client()?, 1700).await
}
