//! The FlowSchemas and priority levels that every cluster has, each as its name and its spec.

use coracle_schema::{Value, json};

/// Each is the name of a schema and of a level that cannot be changed. The other defaults are only suggestions.
pub const MANDATORY: [&str; 2] = ["exempt", "catch-all"];

const ALL: &[&str] = &["*"];

/// The name, the shares, the percentage that may be lent, the queues and the size of a hand.
const QUEUING_LEVELS: [(&str, i32, i32, i32, i32); 6] = [
    ("global-default", 20, 50, 128, 6),
    ("leader-election", 10, 0, 16, 4),
    ("node-high", 40, 25, 64, 6),
    ("system", 30, 33, 64, 6),
    ("workload-high", 40, 50, 128, 6),
    ("workload-low", 100, 90, 128, 6),
];

pub fn levels() -> Vec<(&'static str, Value)> {
    let limited = |shares: i32, lendable: i32, response: Value| {
        let limited =
            json!({"nominalConcurrencyShares": shares, "lendablePercent": lendable, "limitResponse": response});
        json!({"type": "Limited", "limited": limited})
    };
    let mut all = vec![
        ("exempt", json!({"type": "Exempt", "exempt": {"nominalConcurrencyShares": 0, "lendablePercent": 0}})),
        ("catch-all", limited(5, 0, json!({"type": "Reject"}))),
    ];
    for (name, shares, lendable, queues, hand) in QUEUING_LEVELS {
        let queuing = json!({"queues": queues, "handSize": hand, "queueLengthLimit": 50});
        all.push((name, limited(shares, lendable, json!({"type": "Queue", "queuing": queuing}))));
    }
    all
}

pub fn schemas() -> Vec<(&'static str, Value)> {
    let (by_user, by_namespace) = (Some("ByUser"), Some("ByNamespace"));
    let (manager, scheduler) = (user("system:kube-controller-manager"), user("system:kube-scheduler"));
    let system_accounts =
        json!({"kind": "ServiceAccount", "serviceAccount": {"namespace": "kube-system", "name": "*"}});
    let (nodes, accounts) = (group("system:nodes"), group("system:serviceaccounts"));
    let leases = |verbs| resources(verbs, &["coordination.k8s.io"], &["leases"], false);

    let probes = json!({"verbs": ["get"], "nonResourceURLs": ["/healthz", "/readyz", "/livez"]});
    let probes = json!({"subjects": everyone(), "nonResourceRules": [probes]});
    let elections = leases(&["get", "create", "update"]);
    let elections = json!({"subjects": [&manager, &scheduler, &system_accounts], "resourceRules": [elections]});
    let own_node = resources(ALL, &[""], &["nodes", "nodes/status"], true);
    let heartbeats = json!({"subjects": [&nodes], "resourceRules": [own_node, leases(ALL)]});

    let mut all = vec![
        ("probes", schema("exempt", 2, None, probes)),
        ("system-leader-election", schema("leader-election", 100, by_user, elections)),
        ("system-node-high", schema("node-high", 400, by_user, heartbeats)),
        ("system-nodes", schema("system", 500, by_user, anything_by(vec![nodes]))),
        ("kube-controller-manager", schema("workload-high", 800, by_namespace, anything_by(vec![manager]))),
        ("kube-scheduler", schema("workload-high", 800, by_namespace, anything_by(vec![scheduler]))),
        (
            "kube-system-service-accounts",
            schema("workload-high", 900, by_namespace, anything_by(vec![system_accounts])),
        ),
        ("service-accounts", schema("workload-low", 9000, by_user, anything_by(vec![accounts]))),
        ("global-default", schema("global-default", 9900, by_user, anything_by(everyone()))),
    ];
    all.extend(MANDATORY.into_iter().filter_map(|name| Some((name, mandatory_schema(name)?))));
    all
}

pub fn mandatory_schema(name: &str) -> Option<Value> {
    match name {
        "exempt" => Some(schema(name, 1, None, anything_by(vec![group("system:masters")]))),
        "catch-all" => Some(schema(name, 10_000, Some("ByUser"), anything_by(everyone()))),
        _ => None,
    }
}

fn schema(level: &str, precedence: i32, method: Option<&str>, rule: Value) -> Value {
    let mut spec =
        json!({"priorityLevelConfiguration": {"name": level}, "matchingPrecedence": precedence, "rules": [rule]});
    if let Some(method) = method {
        spec["distinguisherMethod"]["type"] = method.into();
    }
    spec
}

fn anything_by(subjects: Vec<Value>) -> Value {
    json!({
        "subjects": subjects,
        "resourceRules": [resources(ALL, ALL, ALL, true)],
        "nonResourceRules": [{"verbs": ALL, "nonResourceURLs": ALL}],
    })
}

fn resources(verbs: &[&str], groups: &[&str], resources: &[&str], cluster_scope: bool) -> Value {
    let mut rule = json!({"verbs": verbs, "apiGroups": groups, "resources": resources, "namespaces": ALL});
    if cluster_scope {
        rule["clusterScope"] = true.into();
    }
    rule
}

fn everyone() -> Vec<Value> {
    vec![group("system:unauthenticated"), group("system:authenticated")]
}

fn group(name: &str) -> Value {
    json!({"kind": "Group", "group": {"name": name}})
}

fn user(name: &str) -> Value {
    json!({"kind": "User", "user": {"name": name}})
}
