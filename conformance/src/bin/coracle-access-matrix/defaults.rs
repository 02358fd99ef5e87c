//! The roles and bindings that a server makes for itself.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use coracle_conformance::Client;
use serde_json::{Value, json};

use crate::routes::{items, text};

/// By resource, namespace and name.
pub type Defaults = BTreeMap<String, Value>;

pub async fn read(server: &Client) -> Result<Defaults> {
    let mut defaults = Defaults::new();
    for plural in ["clusterroles", "clusterrolebindings", "roles", "rolebindings"] {
        let request = server.get(format!("/apis/rbac.authorization.k8s.io/v1/{plural}"));
        let request = request.query("labelSelector", "kubernetes.io/bootstrapping=rbac-defaults");
        for object in items(&request.send().await?.expect(200)?.json()?["items"]) {
            let metadata = &object["metadata"];
            let key = format!("{plural} {}/{}", text(&metadata["namespace"]), text(&metadata["name"]));
            let content = json!({
                "labels": metadata["labels"],
                "annotations": metadata["annotations"],
                "aggregationRule": object["aggregationRule"],
                // A controller fills those of an aggregated role, and the reference runs without one.
                "rules": Some(&object["rules"]).filter(|_| object["aggregationRule"].is_null()),
                "roleRef": object["roleRef"],
                "subjects": object["subjects"],
            });
            defaults.insert(key, content);
        }
    }
    Ok(defaults)
}

pub fn differences([left, right]: &[Defaults; 2]) -> Vec<String> {
    let keys: BTreeSet<&String> = left.keys().chain(right.keys()).collect();
    let different = keys.into_iter().filter(|key| left.get(*key) != right.get(*key));
    different
        .map(|key| format!("{key}\n  left:  {}\n  right: {}", json!(left.get(key)), json!(right.get(key))))
        .collect()
}
