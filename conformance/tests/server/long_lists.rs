//! A list that is too long to be sent whole is streamed, and is the same document.

use std::io::Read;

use anyhow::Result;
use coracle_conformance::Client;
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use crate::fixture::{SECRETS, launch, read};

const COUNT: usize = 150;

/// About 1.2 MB of Secrets. Every third has the label `third`.
async fn fill(client: &Client) -> Result<Vec<Value>> {
    try_join_all((0..COUNT).map(async |index| {
        let metadata =
            json!({"name": format!("s{index:03}"), "labels": {(if index % 3 == 0 { "third" } else { "x" }): "y"}});
        let secret = json!({"metadata": metadata, "data": {"k": "abcd".repeat(2000)}});
        let mut created = client.post(SECRETS).json(&secret).send().await?.expect(201)?.json()?;
        created
            .as_object_mut()
            .into_iter()
            .for_each(|members| members.retain(|name, _| name != "kind" && name != "apiVersion"));
        anyhow::Ok(created)
    }))
    .await
}

#[tokio::test]
async fn every_form_holds_every_item_once() -> Result<()> {
    for flag in ["--watch-cache=true", "--watch-cache=false", "--watch-cache-budget=1Mi"] {
        let server = launch(&[flag]).await?;
        let client = server.client()?;
        let created = fill(&client).await?;
        let plain = client.get(SECRETS).send().await?.expect(200)?;
        assert_eq!(plain.header("content-length"), None, "the list is too short to be streamed");
        let whole = plain.json()?;
        assert_eq!(whole["items"], json!(created));

        let pretty = client.get(SECRETS).query("pretty", true).send().await?;
        assert_eq!(pretty.json()?, whole);
        assert_eq!(pretty.text().matches("\n    {\n      \"metadata\": {\n").count(), COUNT);
        assert!(pretty.text().ends_with("\n    }\n  ]\n}"));
        let yaml = client.get(SECRETS).header("accept", "application/yaml").send().await?;
        assert_eq!(serde_saphyr::from_str::<Value>(&yaml.text())?, whole);
        let (zipped, mut text) = (client.get(SECRETS).header("accept-encoding", "gzip").send().await?, String::new());
        flate2::read::GzDecoder::new(&zipped.body[..]).read_to_string(&mut text)?;
        assert_eq!(text, plain.text());
        let table = client.get(SECRETS).header("accept", "application/json;as=Table;g=meta.k8s.io;v=v1").send().await?;
        assert_eq!(table.json()?["rows"].as_array().map(Vec::len), Some(COUNT));

        let thirds: Vec<_> = created.iter().step_by(3).collect();
        assert_eq!(read(&client, &format!("{SECRETS}?labelSelector=third")).await?["items"], json!(thirds));
        let first = read(&client, &format!("{SECRETS}?limit=100")).await?;
        assert_eq!((&first["items"], &first["metadata"]["remainingItemCount"]), (&json!(created[..100]), &json!(50)));
        let token = first["metadata"]["continue"].as_str().unwrap_or_default();
        assert_eq!(client.get(SECRETS).query("continue", token).send().await?.json()?["items"], json!(created[100..]));
    }
    Ok(())
}

#[tokio::test]
async fn the_cache_keeps_to_its_budget() -> Result<()> {
    for (flag, fits) in [("--watch-cache-budget=1Mi", false), ("--watch-cache-budget=8Mi", true)] {
        let server = launch(&[flag]).await?;
        let client = server.client()?;
        fill(&client).await?;
        let metrics = client.get("/metrics").send().await?.expect(200)?;
        let text = metrics.text();
        let held = text.lines().find_map(|line| line.strip_prefix("coracle_watch_cache_bytes ")?.parse::<f64>().ok());
        assert_eq!(held.map(|bytes| bytes > f64::from(1 << 20)), Some(fits), "{flag}: {held:?}");
    }
    Ok(())
}
