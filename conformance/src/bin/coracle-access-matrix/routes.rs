//! What a server offers, by its own discovery.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;
use coracle_conformance::Client;
use serde_json::Value;

/// The paths outside discovery that either server may have.
pub const PATHS: &[&str] = &[
    "/",
    "/.well-known/openid-configuration",
    "/api",
    "/apis",
    "/configz",
    "/debug/api_priority_and_fairness/dump_queues",
    "/debug/clients",
    "/debug/pprof/",
    "/debug/status",
    "/flagz",
    "/healthz",
    "/healthz/ping",
    "/livez",
    "/livez/ping",
    "/metrics",
    "/metrics/slis",
    "/openapi/v2",
    "/openapi/v3",
    "/openapi/v3/apis/coordination.k8s.io/v1",
    "/openid/v1/jwks",
    "/readyz",
    "/readyz/ping",
    "/statusz",
    "/version",
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    Path(String),
    /// `name` is a plural, perhaps with a subresource.
    Resource {
        root: String,
        name: String,
        namespaced: bool,
        verb: String,
    },
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Aggregated APIs are left out, since a request for one would reach another server.
pub async fn discover(server: &Client) -> Result<BTreeSet<Route>> {
    let read = async |path: &str| server.get(path).send().await?.expect(200)?.json();
    let mut routes = BTreeSet::new();
    for path in PATHS {
        // The refused media type spares the servers building large documents.
        if server.get(*path).header("accept", "application/x-none").send().await?.code != 404 {
            routes.insert(Route::Path((*path).to_owned()));
        }
    }
    let services = read("/apis/apiregistration.k8s.io/v1/apiservices").await?;
    for spec in items(&services["items"]).map(|service| &service["spec"]).filter(|spec| spec["service"].is_null()) {
        let root = match (text(&spec["group"]), text(&spec["version"])) {
            ("", version) => format!("/api/{version}"),
            (group, version) => format!("/apis/{group}/{version}"),
        };
        for resource in items(&read(&root).await?["resources"]) {
            routes.extend(items(&resource["verbs"]).map(|verb| Route::Resource {
                root: root.clone(),
                name: text(&resource["name"]).to_owned(),
                namespaced: resource["namespaced"] == true,
                verb: text(verb).to_owned(),
            }));
        }
        routes.insert(Route::Path(root));
    }
    Ok(routes)
}

impl fmt::Display for Route {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Route::Path(path) => out.write_str(path),
            Route::Resource { root, name, verb, .. } => write!(out, "{verb} {root}/{name}"),
        }
    }
}
