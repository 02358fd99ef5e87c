//! Custom resources across a restart, and definitions that could do harm.

use anyhow::Result;
use coracle_conformance::Client;
use serde_json::{Value, json};

use crate::fixture::{await_code, launch, read};

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

fn definition(plural: &str, group: &str, version: &str, properties: Value) -> Value {
    let root = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": properties});
    let schema = json!({ "openAPIV3Schema": root });
    json!({
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": group,
            "scope": "Cluster",
            "names": {"plural": plural, "kind": "Thing"},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    })
}

async fn define(client: &Client, plural: &str, group: &str, version: &str, properties: Value) -> Result<()> {
    client.post(DEFINITIONS).json(&definition(plural, group, version, properties)).send().await?.expect(201)?;
    Ok(())
}

#[tokio::test]
async fn the_first_request_after_a_crash_finds_custom_objects() -> Result<()> {
    let mut server = launch(&[]).await?;
    let (client, things) = (server.client()?, "/apis/example.com/v1/things");
    define(&client, "things", "example.com", "v1", json!({})).await?;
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
    define(&client, "priorityclasses", "scheduling.k8s.io", "v9", json!({})).await?;
    let classes = "/apis/scheduling.k8s.io/v1/priorityclasses";
    client.post(classes).json(&json!({"metadata": {"name": "mine"}})).send().await?.expect(201)?;

    let definition = format!("{DEFINITIONS}/priorityclasses.scheduling.k8s.io");
    client.delete(&definition).send().await?.expect(200)?;
    await_code(&client, &definition, 404).await?;
    assert_eq!(read(&client, &format!("{classes}/mine")).await?["kind"], "PriorityClass");
    Ok(())
}

#[tokio::test]
async fn defaults_cannot_multiply_beyond_the_size_of_an_object() -> Result<()> {
    let server = launch(&[]).await?;
    let (client, things) = (server.client()?, "/apis/example.com/v1/things");
    let item = json!({"type": "object", "properties": {"text": {"type": "string", "default": "x".repeat(1 << 20)}}});
    define(&client, "things", "example.com", "v1", json!({"list": {"type": "array", "items": item}})).await?;
    await_code(&client, things, 200).await?;
    let list = vec![json!({}); 1000];
    let thing = json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}, "list": list});
    let refusal = client.post(things).json(&thing).send().await?.expect(413)?.json()?;
    let size: usize = refusal["message"].as_str().unwrap().split(' ').find_map(|word| word.parse().ok()).unwrap();
    assert!(size < 20 << 20, "{refusal}");
    Ok(())
}

#[tokio::test]
async fn the_deepest_schemas_can_be_published() -> Result<()> {
    let server = launch(&[]).await?;
    let client = server.client()?;
    let nested = |opening: &str, core: &str| format!("{}{core}{}", opening.repeat(490), "}".repeat(490));
    let properties = format!(
        r#"{{"lists": {}, "negations": {{"type": "string", "not": {}}}, "sample": {{"type": "object", "example": {}}}}}"#,
        nested(r#"{"type": "array", "items":"#, r#"{"type": "string"}"#),
        nested(r#"{"not":"#, "{}"),
        nested(r#"{"a":"#, "1"),
    );
    let body = definition("things", "example.com", "v1", "PROPERTIES".into())
        .to_string()
        .replace(r#""PROPERTIES""#, &properties);
    client.post(DEFINITIONS).content_type("application/json").body(body).send().await?.expect(201)?;
    await_code(&client, "/apis/example.com/v1/things", 200).await?;
    for (path, version) in [("/openapi/v2", 2), ("/openapi/v3/apis/example.com/v1", 3)] {
        let accept = format!("application/com.github.proto-openapi.spec.v{version}@v1.0+protobuf");
        client.get(path).header("accept", accept).send().await?.expect(200)?;
    }
    Ok(())
}
