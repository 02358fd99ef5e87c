//! What discovery and OpenAPI say of the definitions.

use anyhow::{Context, Result, ensure};
use coracle_conformance::{Client, eventually};
use serde_json::{Value, json};

use crate::definition::Definition;
use crate::judge::Judge;
use crate::outcome::between;
use crate::parts::items;
use crate::step::Step;
use crate::trial::PATIENCE;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

pub async fn compare(judge: &Judge<'_>, definitions: &[&Definition]) -> Result<()> {
    let versions = || definitions.iter().flat_map(|&one| one.versions.iter().map(move |version| (one, version)));
    let record = |step: &Step, definition: &Definition, [left, right]: [Value; 2]| {
        judge.record(step, true, between(&left, &right), || definition.manifest());
    };

    let step = Step::read("OpenAPI v2", "/openapi/v2".to_owned());
    let has_all = |document: &Value| {
        versions().all(|(one, version)| document["definitions"][schema_name(one, version)].is_object())
    };
    let documents = fetch(judge, &step, has_all).await?;
    for (definition, version) in versions() {
        record(&step, definition, documents.each_ref().map(|document| openapi_share(document, definition, version)));

        let step = Step::read("OpenAPI v3", format!("/openapi/v3/apis/{}", definition.api_version(version)));
        let documents = fetch(judge, &step, |_| true).await?;
        record(&step, definition, documents.map(|document| openapi_share(&document, definition, version)));

        let step = Step::read("discovery", format!("/apis/{}", definition.api_version(version)));
        record(&step, definition, fetch(judge, &step, |_| true).await?);
    }
    for definition in definitions {
        let is_whole = |group: &Value| items(&group["versions"]).len() == definition.versions.len();
        let step = Step::read("discovery", format!("/apis/{}", definition.group));
        record(&step, definition, fetch(judge, &step, is_whole).await?);

        let step = Step { accept: AGGREGATED, ..Step::read("discovery", "/apis".to_owned()) };
        let share = |all: &Value| {
            let group = items(&all["items"]).iter().find(|group| group["metadata"]["name"] == definition.group);
            group.cloned().unwrap_or_default()
        };
        record(&step, definition, fetch(judge, &step, |all| is_whole(&share(all))).await?.each_ref().map(share));
    }
    Ok(())
}

/// The reference publishes a definition some time after it serves it.
async fn fetch(judge: &Judge<'_>, step: &Step, is_ready: impl Fn(&Value) -> bool) -> Result<[Value; 2]> {
    let from = async |server: &Client| {
        let attempt = async || {
            let answer = step.send(server, &Value::Null).await?;
            ensure!(answer.code == 200 && is_ready(&answer.body), "a definition is missing, with code {}", answer.code);
            Ok(answer.body)
        };
        eventually(PATIENCE, attempt).await.with_context(|| step.target.clone())
    };
    Ok([from(&judge.servers[0]).await?, from(&judge.servers[1]).await?])
}

/// `com.example.GROUP.v1.Widget`.
fn schema_name(definition: &Definition, version: &Value) -> String {
    let package: Vec<&str> = definition.group.rsplit('.').chain(version["name"].as_str()).collect();
    format!("{}.Widget", package.join("."))
}

/// The paths and schemas of one version. Only the kind's schema keeps its descriptions, since the rest is each server's own prose.
fn openapi_share(document: &Value, definition: &Definition, version: &Value) -> Value {
    let (prefix, name) = (format!("/apis/{}/", definition.api_version(version)), schema_name(definition, version));
    let schemas = document.get("definitions").unwrap_or(&document["components"]["schemas"]);
    let paths = document["paths"].as_object().into_iter().flatten().filter(|(path, _)| path.starts_with(&prefix));
    let paths: Value = paths.map(|(path, item)| (&path[prefix.len()..], structure(document, item))).collect();
    json!({"paths": paths, "kind": schemas[&name], "list": structure(document, &schemas[name + "List"])})
}

/// Leaves out descriptions, and puts parameters under their names, wherever the document keeps them.
fn structure(document: &Value, part: &Value) -> Value {
    let Value::Object(members) = part else { return part.clone() };
    let parameter = |parameter: &Value| {
        let shared = parameter["$ref"].as_str().and_then(|reference| document.pointer(reference.strip_prefix('#')?));
        let parameter = structure(document, shared.unwrap_or(parameter));
        (parameter["name"].as_str().unwrap_or_default().to_owned(), parameter)
    };
    let member = |(name, member): (&String, &Value)| match name.as_str() {
        "description" => None,
        "parameters" => Some((name.clone(), items(member).iter().map(parameter).collect())),
        _ => Some((name.clone(), structure(document, member))),
    };
    members.iter().filter_map(member).collect()
}
