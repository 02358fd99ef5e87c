//! Warns on a ValidatingAdmissionPolicy of expressions that do not fit the kinds that it matches.

use std::collections::BTreeSet;

use coracle_cluster::{Cluster, Identity, Plan, Write, kinds};
use coracle_kinds::policy_warnings;
use coracle_registry::{ApiError, Endpoint};
use coracle_schema::{Cursor, Text, json};

use crate::Context;

const ACCOUNT: &str = "validatingadmissionpolicy-status-controller";
const MOST_KINDS: usize = 10;

pub(crate) fn start(context: &Context) {
    let identity = Identity {
        field_manager: "validatingadmissionpolicy-status",
        ..Identity::controller("validatingadmissionpolicy-status", ACCOUNT, ACCOUNT)
    };
    let worker = context.worker(identity);
    super::on_resource_changes(context, &worker, &kinds::VALIDATING_POLICIES);
    worker.on_each(&kinds::VALIDATING_POLICIES).start(gather);
}

/// By group, version and plural. A wildcard names no kind.
fn named<'a>(rule: &Cursor<'a>) -> Vec<[&'a str; 3]> {
    let mut all = Vec::new();
    for group in rule.get("apiGroups").strings() {
        for version in rule.get("apiVersions").strings() {
            all.extend(rule.get("resources").strings().map(|plural| [group, version, plural]));
        }
    }
    all
}

async fn gather(cluster: Cluster, key: Text) -> Result<Plan, ApiError> {
    let Some(policy) = cluster.get(&kinds::VALIDATING_POLICIES, &key).await? else { return Ok(Plan::default()) };
    let (registry, params) = (cluster.registry(), policy.get("spec.paramKind"));
    let names: BTreeSet<_> =
        policy.get("spec.matchConstraints.resourceRules").items().flat_map(|rule| named(&rule)).collect();
    let served = |[group, version, plural]: [&str; 3]| {
        registry.offered_endpoint(&coracle_cluster::key(group, version), plural).ok()
    };
    let matched: Vec<Endpoint> = names.into_iter().filter_map(served).take(MOST_KINDS).collect();
    let params = registry.endpoint_in(params.get("apiVersion").str(), Some(params.get("kind").str()));
    let resources: Vec<_> = matched.iter().map(Endpoint::resource).collect();
    let warnings = policy_warnings(&policy.root(), &resources, params.as_ref().map(Endpoint::resource));
    let mut next = policy.value.clone();
    next["status"]["observedGeneration"] = policy.generation.into();
    next["status"]["typeChecking"] = json!({"expressionWarnings": warnings});
    Ok(Plan::of(Write::status(&policy, next)))
}
