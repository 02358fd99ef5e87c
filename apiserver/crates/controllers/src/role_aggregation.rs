//! Gives each ClusterRole that has an `aggregationRule` the rules of the ClusterRoles that it selects.

use std::collections::HashSet;
use std::sync::Arc;

use coracle_kinds::selector::LabelSelector;
use coracle_registry::{ApiError, Call, Change, Endpoint, Object, Rule};
use coracle_runtime::informer::{Informer, Subscription};
use coracle_runtime::{Queue, Runtime};
use coracle_schema::{Cursor, Value, json};
use coracle_storage::Entry;
use futures_util::future::join_all;
use serde::Deserialize;

use super::call_as;
use crate::Context;

const CONTROLLER: &str = "clusterrole-aggregation";
/// The stock controller's account, and its field manager.
const ACCOUNT: &str = "clusterrole-aggregation-controller";
/// Each is part of the next.
const DEFAULT_ROLES: [&str; 3] = ["view", "edit", "admin"];

struct ClusterRole {
    entry: Arc<Entry>,
    aggregation: Option<Aggregation>,
}

struct Aggregation {
    uid: String,
    selectors: Vec<LabelSelector>,
}

struct Aggregator {
    endpoint: Endpoint,
    roles: Informer<ClusterRole>,
}

fn digest(_: &Endpoint, entry: &Arc<Entry>) -> Result<Option<ClusterRole>, ApiError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Body {
        metadata: Metadata,
        aggregation_rule: Option<Value>,
    }
    #[derive(Deserialize)]
    struct Metadata {
        uid: String,
    }
    let Body { metadata, aggregation_rule } = Object::Stored(entry.clone()).read()?;
    let aggregation = aggregation_rule.map(|rule| {
        let selectors = Cursor::untyped(&rule).get("clusterRoleSelectors").items();
        let selectors = selectors.filter_map(|selector| LabelSelector::from_object(&selector).ok()).collect();
        Aggregation { uid: metadata.uid, selectors }
    });
    Ok(Some(ClusterRole { entry: entry.clone(), aggregation }))
}

impl Aggregator {
    /// By selector and then by name, without repeats. The stock controller has the same order, so neither undoes
    /// the other's work.
    fn gather(&self, name: &str, aggregation: &Aggregation) -> Result<Vec<Rule>, ApiError> {
        let mut sources = Vec::new();
        for selector in &aggregation.selectors {
            let roles = self.roles.items();
            let selected = roles
                .values()
                .map(|role| &role.entry)
                .filter(|entry| entry.key() != name && selector.matches(|label| entry.attributes().label(label)));
            sources.extend(selected.cloned());
        }
        let (mut rules, mut seen) = (Vec::new(), HashSet::new());
        for source in sources {
            rules.extend(Rule::all_of(&Object::Stored(source))?.into_iter().filter(|rule| seen.insert(rule.clone())));
        }
        Ok(rules)
    }

    async fn fill(&self, name: &str, client: &Endpoint) -> Result<(), ApiError> {
        self.roles.synced().await?;
        let Some(role) = self.roles.get(name) else { return Ok(()) };
        let Some(aggregation) = &role.aggregation else { return Ok(()) };
        let rules = self.gather(name, aggregation)?;
        if rules == Rule::all_of(&Object::Stored(role.entry.clone()))? {
            return Ok(());
        }
        // The uid and the version keep this from bringing back a deleted role, or filling one that no longer aggregates.
        let version = role.entry.revision().to_string();
        let config = json!({
            "apiVersion": self.endpoint.resource().api_version,
            "kind": "ClusterRole",
            "metadata": {"name": name, "uid": aggregation.uid, "resourceVersion": version},
            "rules": rules,
        });
        let call = Call { field_manager: ACCOUNT.to_owned(), ..call_as(ACCOUNT, "", name) };
        client.update(&call, &Change::Apply { config, force: true, repeated: Vec::new() }).await.map(drop)
    }

    async fn fill_all(&self) -> Result<(), ApiError> {
        self.roles.synced().await?;
        let names: Vec<String> =
            self.roles.items().iter().filter(|(_, role)| role.aggregation.is_some()).map(|it| it.0.clone()).collect();
        join_all(names.iter().map(|name| self.fill(name, &self.endpoint))).await.into_iter().collect()
    }
}

/// Returns once `view`, `edit` and `admin` are filled.
pub(super) async fn start(runtime: &Runtime, context: &Context) {
    let Ok(endpoint) = context.registry.endpoint("rbac.authorization.k8s.io/v1", "clusterroles") else { return };
    // Any role may be part of any other, so all of them are one piece of work.
    let queue = Queue::<&str>::new();
    let changed = queue.clone();
    let roles = Subscription::unparsed(CONTROLLER, endpoint.clone(), digest)
        .on_change(move |_, _, _| changed.add("aggregated roles"))
        .start(runtime);
    let aggregator = Arc::new(Aggregator { endpoint, roles });
    let exempt = aggregator.endpoint.exempt(context.exemption);
    for name in DEFAULT_ROLES {
        // Admission is passed over, since a webhook that is not up yet would hold the start back.
        // What fails here is tried again, and reported, by the queue.
        let _ = aggregator.fill(name, &exempt).await;
    }
    queue.start(runtime, CONTROLLER, move |_| {
        let aggregator = aggregator.clone();
        async move { aggregator.fill_all().await }
    });
}
