//! Custom resources across a restart, and definitions that overlap built-in resources.

use anyhow::Result;
use coracle_conformance::Client;
use serde_json::json;

use crate::fixture::{await_code, launch, read};

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

async fn define(client: &Client, plural: &str, group: &str, version: &str) -> Result<()> {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let definition = json!({
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {"plural": plural, "kind": "Thing"},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    });
    client.post(DEFINITIONS).json(&definition).send().await?.expect(201)?;
    Ok(())
}

#[tokio::test]
async fn the_first_request_after_a_crash_finds_custom_objects() -> Result<()> {
    let mut server = launch(&[]).await?;
    let (client, things) = (server.client()?, "/apis/example.com/v1/things");
    define(&client, "things", "example.com", "v1").await?;
    await_code(&client, things, 200).await?;
    let thing = json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}, "any": [1.5, null]});
    let created = client.post(things).json(&thing).send().await?.expect(201)?.json()?;

    server.kill().await?;
    server.restart().await?;
    assert_eq!(read(&server.client()?, &format!("{things}/a")).await?, created);
    Ok(())
}

#[tokio::test]
async fn deleting_a_namesake_of_a_built_in_resource_leaves_its_objects() -> Result<()> {
    let server = launch(&[]).await?;
    let client = server.client()?;
    define(&client, "priorityclasses", "scheduling.k8s.io", "v9").await?;
    let classes = "/apis/scheduling.k8s.io/v1/priorityclasses";
    client.post(classes).json(&json!({"metadata": {"name": "mine"}})).send().await?.expect(201)?;

    let definition = format!("{DEFINITIONS}/priorityclasses.scheduling.k8s.io");
    client.delete(&definition).send().await?.expect(200)?;
    await_code(&client, &definition, 404).await?;
    assert_eq!(read(&client, &format!("{classes}/mine")).await?["kind"], "PriorityClass");
    Ok(())
}
