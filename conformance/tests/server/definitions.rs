//! Custom resources across a restart, and definitions that could do harm.

use anyhow::Result;
use coracle_conformance::{Client, Response};
use serde_json::{Value, json};

use crate::fixture::{await_code, launch, next_event, read};

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const THINGS: &str = "/apis/example.com/v1/things";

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
    let client = server.client()?;
    define(&client, "things", "example.com", "v1", json!({})).await?;
    await_code(&client, THINGS, 200).await?;
    let thing = json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}, "any": [1.5, null]});
    let created = client.post(THINGS).json(&thing).send().await?.expect(201)?.json()?;

    server.kill().await?;
    server.restart().await?;
    assert_eq!(read(&server.client()?, &format!("{THINGS}/a")).await?, created);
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
    let client = server.client()?;
    let item = json!({"type": "object", "properties": {"text": {"type": "string", "default": "x".repeat(1 << 20)}}});
    define(&client, "things", "example.com", "v1", json!({"list": {"type": "array", "items": item}})).await?;
    await_code(&client, THINGS, 200).await?;
    let list = vec![json!({}); 1000];
    let thing = json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}, "list": list});
    let refusal = client.post(THINGS).json(&thing).send().await?.expect(413)?.json()?;
    assert!(refusal["message"].as_str().unwrap().contains("the defaults of the schema add more than"), "{refusal}");
    Ok(())
}

/// Stores `count` empty items in each of `objects`, and then gives the items a default of `length` bytes.
async fn default_afterwards(client: &Client, objects: &[Value], count: usize, length: usize) -> Result<()> {
    let list =
        |text: Value| json!({"list": {"type": "array", "items": {"type": "object", "properties": {"text": text}}}});
    define(client, "things", "example.com", "v1", list(json!({"type": "string"}))).await?;
    await_code(client, THINGS, 200).await?;
    for metadata in objects {
        let items = vec![json!({}); count];
        let thing = json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": metadata, "list": items});
        client.post(THINGS).json(&thing).send().await?.expect(201)?;
    }
    let revised =
        definition("things", "example.com", "v1", list(json!({"type": "string", "default": "x".repeat(length)})));
    merge(client, &format!("{DEFINITIONS}/things.example.com"), revised).await?.expect(200)?;
    Ok(())
}

async fn merge(client: &Client, path: &str, patch: Value) -> Result<Response> {
    client.patch(path).content_type("application/merge-patch+json").json(&patch).send().await
}

#[tokio::test]
async fn an_object_that_new_defaults_make_too_large_can_be_read_and_deleted() -> Result<()> {
    let server = launch(&[]).await?;
    let (client, held) = (server.client()?, format!("{THINGS}/held"));
    let objects = [json!({"name": "held", "finalizers": ["example.com/a", "example.com/b"]}), json!({"name": "plain"})];
    default_afterwards(&client, &objects, 1000, 5000).await?;

    let is_whole = |thing: &Value| thing["list"][999]["text"].as_str().is_some_and(|text| text.len() == 5000);
    assert!(is_whole(&read(&client, &held).await?));
    assert!(is_whole(&read(&client, THINGS).await?["items"][1]));
    let mut watch = client.get(format!("{THINGS}?watch=true")).watch().await?;
    assert!(is_whole(&next_event(&mut watch).await?["object"]));
    merge(&client, &held, json!({"more": 1})).await?.expect(413)?;

    let definition = format!("{DEFINITIONS}/things.example.com");
    assert!(is_whole(&client.delete(&held).send().await?.expect(200)?.json()?));
    merge(&client, &held, json!({"metadata": {"finalizers": ["example.com/b"]}})).await?.expect(200)?;
    merge(&client, &held, json!({"metadata": {"finalizers": null}})).await?.expect(200)?;
    client.delete(&definition).send().await?.expect(200)?;
    await_code(&client, &definition, 404).await
}

#[tokio::test]
async fn defaults_that_would_fill_the_memory_leave_an_object_readable() -> Result<()> {
    let server = launch(&[]).await?;
    let client = server.client()?;
    default_afterwards(&client, &[json!({"name": "a"})], 10_000, 1 << 20).await?;
    assert_eq!(read(&client, THINGS).await?["items"][0]["list"][0], json!({}));
    client.delete(format!("{THINGS}/a")).send().await?.expect(200)?;
    Ok(())
}

#[tokio::test]
async fn the_largest_object_can_be_marked_as_deleted() -> Result<()> {
    let server = launch(&[]).await?;
    let (client, path) = (server.client()?, format!("{THINGS}/a"));
    define(&client, "things", "example.com", "v1", json!({})).await?;
    await_code(&client, THINGS, 200).await?;
    let metadata = json!({"name": "a", "finalizers": ["example.com/a", "example.com/b"]});
    let thing = json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": metadata});
    client.post(THINGS).json(&thing).send().await?.expect(201)?;
    let text = |length: usize| json!({"metadata": {"managedFields": [{}]}, "text": "x".repeat(length)});
    let refusal = merge(&client, &path, text((3 << 20) - 100)).await?.expect(413)?.json()?;
    let size: usize = refusal["message"].as_str().unwrap().split(' ').find_map(|word| word.parse().ok()).unwrap();
    merge(&client, &path, text((6 << 20) - 100 - size)).await?.expect(200)?;

    client.delete(&path).send().await?.expect(200)?;
    merge(&client, &path, json!({"metadata": {"finalizers": ["example.com/b"]}})).await?.expect(200)?;
    merge(&client, &path, json!({"metadata": {"finalizers": null}})).await?.expect(200)?;
    await_code(&client, &path, 404).await
}

#[tokio::test]
async fn the_deepest_schemas_can_be_published() -> Result<()> {
    let server = launch(&[]).await?;
    let client = server.client()?;
    let nested = |opening: &str, core: &str| format!("{}{core}{}", opening.repeat(490), "}".repeat(490));
    let properties = format!(
        r#"{{"lists": {}, "negations": {{"type": "string", "not": {}}}, "sample": {{"x-kubernetes-preserve-unknown-fields": true, "default": {}}}}}"#,
        nested(r#"{"type": "array", "items":"#, r#"{"type": "string", "description": "the innermost"}"#),
        nested(r#"{"not":"#, "{}"),
        nested(r#"{"a":"#, "1"),
    );
    let body = definition("things", "example.com", "v1", "PROPERTIES".into())
        .to_string()
        // Version 2 describes no field of an object that keeps unknown ones.
        .replace(r#","x-kubernetes-preserve-unknown-fields":true"#, "")
        .replace(r#""PROPERTIES""#, &properties);
    client.post(DEFINITIONS).content_type("application/json").body(body).send().await?.expect(201)?;
    await_code(&client, THINGS, 200).await?;
    for (path, version) in [("/openapi/v2", 2), ("/openapi/v3/apis/example.com/v1", 3)] {
        let accept = format!("application/com.github.proto-openapi.spec.v{version}@v1.0+protobuf");
        for accept in [&accept, "application/json"] {
            let document = client.get(path).header("accept", accept).send().await?.expect(200)?;
            assert!(document.text().contains("the innermost"), "{path} as {accept}");
        }
    }
    Ok(())
}
