//! Removes what a case made, with or without a namespace controller.
//!
//! An object is the case's own when its name or its namespace holds the case's random name. Nothing else is touched.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use coracle_conformance::{Client, Request, eventually};
use serde_json::{Value, json};

const NAMESPACES: &str = "/api/v1/namespaces";

/// The collections that a case may have written to. They are noted before each request, whose answer may never come.
pub struct Footprint {
    pub namespace: String,
    collections: RefCell<BTreeSet<String>>,
}

impl Footprint {
    pub fn new(namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), collections: RefCell::default() }
    }

    pub fn note_write(&self, path: &str) {
        self.collections.borrow_mut().extend(collection(path).filter(|collection| collection != NAMESPACES));
    }

    /// Goes on past a collection that fails, and returns the first failure.
    pub async fn remove(&self, client: &Client, has_controllers: bool) -> Result<()> {
        let mut outcome = Ok(());
        for collection in self.collections.take() {
            outcome = outcome.and(self.empty(client, &collection).await);
        }
        outcome.and(self.remove_namespaces(client, has_controllers).await)
    }

    async fn empty(&self, client: &Client, collection: &str) -> Result<()> {
        for path in self.own_objects(client, collection).await? {
            delete(client, &path).await?;
        }
        Ok(())
    }

    async fn remove_namespaces(&self, client: &Client, has_controllers: bool) -> Result<()> {
        for path in self.own_objects(client, NAMESPACES).await? {
            delete(client, &path).await?;
            eventually(Duration::from_secs(60), async || release(client, &path, has_controllers).await).await?;
        }
        Ok(())
    }

    async fn own_objects(&self, client: &Client, collection: &str) -> Result<Vec<String>> {
        let Some(list) = unless_absent(client.get(collection)).await? else { return Ok(Vec::new()) };
        let names = list["items"].as_array().into_iter().flatten().filter_map(|item| item["metadata"]["name"].as_str());
        let paths = names.map(|name| format!("{collection}/{}", escape(name)));
        Ok(paths.filter(|path| path.contains(&self.namespace)).collect())
    }
}

fn collection(path: &str) -> Option<String> {
    let segments: Vec<&str> = path.split('/').collect();
    let prefix = match *segments.get(1)? {
        "api" => 3,
        "apis" => 4,
        _ => return None,
    };
    let length = match segments.get(prefix..)? {
        [] | [""] | ["watch", ..] => return None,
        ["namespaces", _, resource, ..] if !["status", "finalize"].contains(resource) => 3,
        _ => 1,
    };
    Some(segments.get(..prefix + length)?.join("/"))
}

fn escape(name: &str) -> String {
    form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20")
}

async fn delete(client: &Client, path: &str) -> Result<()> {
    let options = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
    let answer = unless_absent(client.delete(path).json(&options)).await?;
    if answer.is_some_and(|object| object["metadata"]["finalizers"].is_array()) {
        let patch = json!({"metadata": {"finalizers": null}});
        unless_absent(client.patch(path).content_type("application/merge-patch+json").json(&patch)).await?;
    }
    Ok(())
}

/// Lets go of a terminating namespace, and succeeds once it is gone. A controller's finalizer is left to the controller,
/// which also removes what other controllers put there.
async fn release(client: &Client, path: &str, has_controllers: bool) -> Result<()> {
    let Some(mut namespace) = unless_absent(client.get(path)).await? else { return Ok(()) };
    let spec = namespace.get_mut("spec").and_then(Value::as_object_mut).context("the namespace has no spec")?;
    if let Some(Value::Array(finalizers)) = spec.get_mut("finalizers") {
        let before = finalizers.len();
        finalizers.retain(|finalizer| has_controllers && finalizer == "kubernetes");
        if finalizers.len() < before {
            unless_absent(client.put(format!("{path}/finalize")).json(&namespace)).await?;
        }
    }
    ensure!(unless_absent(client.get(path)).await?.is_none(), "{path} is still there");
    Ok(())
}

async fn unless_absent(request: Request) -> Result<Option<Value>> {
    let response = request.send().await?;
    match response.code {
        404 | 405 => Ok(None),
        202 => response.json().map(Some),
        _ => response.expect(200)?.json().map(Some),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_path_names_its_collection() {
        for (path, expected) in [
            ("/api/v1/nodes/a/status", Some("/api/v1/nodes")),
            ("/api/v1/namespaces/a/finalize", Some("/api/v1/namespaces")),
            ("/api/v1/namespaces/a/pods/b/binding", Some("/api/v1/namespaces/a/pods")),
            ("/apis/apps/v1/namespaces/a/deployments", Some("/apis/apps/v1/namespaces/a/deployments")),
            ("/apis/apps", None),
            ("/version", None),
        ] {
            assert_eq!(super::collection(path).as_deref(), expected, "{path}");
        }
    }
}
