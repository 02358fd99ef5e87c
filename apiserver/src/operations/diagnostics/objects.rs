//! Problems that only the cluster's objects show: namespaces whose deletion is stuck, and nodes that are not ready.

use std::sync::Arc;

use coracle_registry::{ApiError, Endpoint, Object, Registry, Selectors};
use coracle_storage::At;
use jiff::Timestamp;
use serde::Deserialize;

use super::document::Failure;

/// A deletion that nothing holds up is over by then. The stock controller waits five seconds before it begins.
const PATIENCE_SECONDS: i64 = 10;
/// Of each kind. One more entry counts the rest.
const MAX_NAMED: usize = 500;
/// So many namespaces are searched for the objects that hold them. The conditions of the others must do.
const MAX_SEARCHED: usize = 10;
/// Of each resource in a namespace.
const MAX_LOOKED_AT: usize = 100;
const MAX_HOLDERS: usize = 3;
/// The finalizer of the namespace controller.
const OWN_FINALIZER: &str = "kubernetes";
/// The conditions of a namespace that only count what is left in it.
const COUNTS: [&str; 2] = ["NamespaceContentRemaining", "NamespaceFinalizersRemaining"];

/// What is needed of a namespace or a node.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Digest {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    /// For a pod, the end of its grace period.
    deletion_timestamp: Option<String>,
    finalizers: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    finalizers: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    reason: String,
    message: String,
    last_transition_time: Option<String>,
}

impl Metadata {
    fn is_overdue(&self, now: Timestamp) -> bool {
        let due = self.deletion_timestamp.as_ref().and_then(|time| time.parse::<Timestamp>().ok());
        due.is_some_and(|due| now.as_second() - due.as_second() >= PATIENCE_SECONDS)
    }
}

/// The first that are `wanted`, and an entry for the rest if there are more.
async fn find(
    endpoint: Endpoint,
    wanted: impl Fn(&Digest) -> bool,
) -> Result<(Vec<Digest>, Option<Failure>), ApiError> {
    let (mut pages, mut found, mut more) = (endpoint.pages("", Selectors::default(), At::Present, None), Vec::new(), 0);
    while !pages.is_done() {
        for item in pages.next().await?.items {
            match item.read()? {
                digest if !wanted(&digest) => {}
                digest if found.len() < MAX_NAMED => found.push(digest),
                _ => more += 1,
            }
        }
        tokio::task::yield_now().await;
    }
    Ok((found, (more > 0).then(|| Failure::new("...", &format!("and {more} more")))))
}

pub(super) async fn unready_nodes(registry: &Arc<Registry>) -> Result<Vec<Failure>, ApiError> {
    fn readiness(node: &Digest) -> Option<&Condition> {
        node.status.conditions.iter().find(|condition| condition.r#type == "Ready")
    }
    let is_unready = |node: &Digest| readiness(node).is_none_or(|ready| ready.status != "True");
    let (nodes, rest) = find(registry.endpoint("v1", "nodes")?, is_unready).await?;
    let describe = |node: &Digest| {
        let why = readiness(node).map_or("its kubelet has never reported".to_owned(), |ready| {
            let since = ready.last_transition_time.as_ref().map(|time| format!(" since {time}")).unwrap_or_default();
            let parts = [&format!("Ready is {}{since}", ready.status), &ready.reason, &ready.message];
            parts.map(String::as_str).into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
        });
        Failure::new(&node.metadata.name, &why)
    };
    Ok(nodes.iter().map(describe).chain(rest).collect())
}

pub(super) async fn stuck_namespaces(registry: &Arc<Registry>, now: Timestamp) -> Result<Vec<Failure>, ApiError> {
    let (namespaces, rest) = find(registry.endpoint("v1", "namespaces")?, |it| it.metadata.is_overdue(now)).await?;
    let (pods, mut stuck) = (registry.endpoint("v1", "pods")?, Vec::new());
    for namespace in &namespaces {
        let name = &namespace.metadata.name;
        let leaving = deleted(&pods, name).await;
        if !leaving.is_empty() && !leaving.iter().any(|pod| pod.is_overdue(now)) {
            continue;
        }
        let holders = if stuck.len() < MAX_SEARCHED { holders(registry, name).await } else { Vec::new() };
        let since = namespace.metadata.deletion_timestamp.as_deref().unwrap_or_default();
        stuck
            .push(Failure::new(name, &format!("terminating since {since}: {}", causes(namespace, holders).join("; "))));
    }
    Ok(stuck.into_iter().chain(rest).collect())
}

/// The objects that have been deleted and are still there. What cannot be read shows in the namespace's conditions.
async fn deleted(endpoint: &Endpoint, namespace: &str) -> Vec<Metadata> {
    let listing = endpoint.pages(namespace, Selectors::default(), At::Present, Some(MAX_LOOKED_AT)).next().await;
    let all = listing.iter().flat_map(|listing| &listing.items).flat_map(Object::metadata::<Metadata>);
    all.filter(|metadata| metadata.deletion_timestamp.is_some()).collect()
}

async fn holders(registry: &Arc<Registry>, namespace: &str) -> Vec<String> {
    let mut holders = Vec::new();
    let endpoints: Vec<Endpoint> = registry.collections().filter(|it| it.resource().namespaced).collect();
    for endpoint in endpoints {
        for Metadata { name, finalizers, .. } in deleted(&endpoint, namespace).await {
            if holders.len() == MAX_HOLDERS {
                holders.push("and more".to_owned());
                return holders;
            }
            let awaited = if finalizers.is_empty() { "its node".to_owned() } else { listed(&finalizers) };
            holders.push(format!("{}/{name} waits for {awaited}", endpoint.collection_name()));
        }
    }
    holders
}

fn listed(finalizers: &[String]) -> String {
    format!("the finalizer{} {}", if finalizers.len() > 1 { "s" } else { "" }, finalizers.join(", "))
}

fn causes(Digest { metadata, spec, status }: &Digest, holders: Vec<String>) -> Vec<String> {
    let says_more = |condition: &&Condition| holders.is_empty() || !COUNTS.contains(&condition.r#type.as_str());
    let conditions = status.conditions.iter().filter(|condition| condition.status == "True").filter(says_more);
    let mut causes: Vec<String> = conditions.map(|condition| condition.message.clone()).collect();
    causes.extend(holders);
    let own = spec.finalizers.iter().filter(|name| *name != OWN_FINALIZER).chain(&metadata.finalizers);
    let own: Vec<String> = own.cloned().collect();
    causes.extend((!own.is_empty()).then(|| format!("the namespace itself waits for {}", listed(&own))));
    if causes.is_empty() {
        causes.push("no namespace controller has emptied it; check --controllers".to_owned());
    }
    causes
}
