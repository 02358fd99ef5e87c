//! The objects that the seeds of pods name, without which admission would refuse them before they are validated.

use anyhow::{Context, Result};
use coracle_conformance::Client;
use serde_json::{Value, json};

/// Each object with its path. The same names are in `seeds/pods.yaml`.
pub fn objects(namespace: &str) -> [(String, Value); 4] {
    let account = |name: &str| {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}");
        (path, json!({"apiVersion": "v1", "kind": "ServiceAccount"}))
    };
    let priority = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": 100, "preemptionPolicy": "Never"});
    let runtime = json!({
        "apiVersion": "node.k8s.io/v1",
        "kind": "RuntimeClass",
        "handler": "sandbox",
        "overhead": {"podFixed": {"cpu": "10m"}},
    });
    [
        ("/apis/scheduling.k8s.io/v1/priorityclasses/differential".to_owned(), priority),
        ("/apis/node.k8s.io/v1/runtimeclasses/differential".to_owned(), runtime),
        account("default"),
        account("app"),
    ]
}

/// Applies them, since a controller may already have made the default account.
pub async fn provide(server: &Client, namespace: &str) -> Result<()> {
    for (path, mut object) in objects(namespace) {
        object["metadata"]["name"] = path.rsplit('/').next().into();
        let apply =
            server.patch(format!("{path}?fieldManager=differential")).content_type("application/apply-patch+yaml");
        let answer = apply.body(object.to_string()).send().await?;
        if answer.code != 200 {
            answer.expect(201).with_context(|| format!("cannot create {path}"))?;
        }
    }
    Ok(())
}
