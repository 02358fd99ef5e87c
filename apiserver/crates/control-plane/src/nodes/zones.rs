//! Decides when a node that is not ready gets the taint that evicts its pods: slowly, and not at all when so many have
//! failed that the fault is more likely the network's, or this server's.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use coracle_cluster::taints::NO_EXECUTE;
use coracle_cluster::{Node, Plan, Readiness, Write};
use coracle_controllers::ControllerOptions;
use coracle_runtime::clock::Now;
use coracle_schema::{Value, json};
use parking_lot::Mutex;

use super::lifecycle::IDENTITY;
use crate::Context;

pub(super) const NOT_READY: &str = "node.kubernetes.io/not-ready";
pub(super) const UNREACHABLE: &str = "node.kubernetes.io/unreachable";
/// Nodes that fail together are noticed one by one. The first waits this long for the others.
const GATHERING: Duration = Duration::from_secs(1);

/// When a node of each zone was last tainted.
type Turns = BTreeMap<String, Instant>;

pub(super) fn add_taint(node: &mut Value, key: &str, effect: &str, now: Now) {
    let taints = node["spec"]["taints"].make_array();
    if !taints.iter().any(|taint| taint["key"] == key && taint["effect"] == effect) {
        taints.push(json!({"key": key, "effect": effect, "timeAdded": now.text()}));
    }
}

fn is_evicting(key: &str, effect: &str) -> bool {
    effect == NO_EXECUTE && [NOT_READY, UNREACHABLE].contains(&key)
}

fn is_tainted(node: &Node) -> bool {
    node.taints.iter().any(|taint| is_evicting(&taint.key, &taint.effect))
}

fn zone(node: &Node) -> String {
    let label = |part| {
        let [old, new] = ["failure-domain.beta", "topology"]
            .map(|prefix| node.labels.get(&format!("{prefix}.kubernetes.io/{part}")));
        old.or(new).unwrap_or_default()
    };
    [label("region"), label("zone")].join("/")
}

pub(super) fn start(context: &Context) {
    let worker = context.worker(IDENTITY.with_queue("node_lifecycle_zones"));
    worker.on_change(&context.cluster.nodes(), |trigger, old, new| {
        let state = |node: &Node| (node.readiness, is_tainted(node), node.labels.clone());
        if old.map(state) != new.map(state) {
            trigger.after("", GATHERING);
        }
    });
    let shared = Arc::new((context.options.clone(), Mutex::new(Turns::new())));
    worker.start(move |cluster, _| {
        let shared = shared.clone();
        async move {
            let nodes = cluster.nodes().synced().await?.filter("", |node| !node.is_simulated());
            Ok(reconcile(&nodes, &shared.0, &mut shared.1.lock(), cluster.now()))
        }
    });
}

fn counts_for_health(node: &Node) -> bool {
    node.labels.get("node.kubernetes.io/exclude-disruption").is_none()
}

/// In nodes per second.
fn rate(zone: &[&Arc<Node>], options: &ControllerOptions) -> f64 {
    let counted = || zone.iter().filter(|node| counts_for_health(node));
    let (size, failed) = (counted().count(), counted().filter(|node| !node.is_ready()).count());
    let is_unhealthy = failed > 2 && failed < size && failed as f64 >= size as f64 * options.unhealthy_zone_threshold;
    match is_unhealthy {
        false => options.node_eviction_rate,
        true if size > options.large_cluster_size_threshold => options.secondary_node_eviction_rate,
        true => 0.0,
    }
}

pub(super) fn reconcile(nodes: &[Arc<Node>], options: &ControllerOptions, turns: &mut Turns, now: Now) -> Plan {
    let mut counted = nodes.iter().filter(|node| counts_for_health(node)).peekable();
    if counted.peek().is_some() && counted.all(|node| !node.is_ready()) {
        let lift = |node: &mut Value| {
            let text = |taint: &Value, field| taint[field].as_str().unwrap_or_default().to_owned();
            node["spec"]["taints"]
                .make_array()
                .retain(|taint| !is_evicting(&text(taint, "key"), &text(taint, "effect")));
        };
        return Plan::of(nodes.iter().filter(|node| is_tainted(node)).map(|node| Write::edit(node, lift)));
    }
    let mut zones = BTreeMap::<String, Vec<&Arc<Node>>>::new();
    nodes.iter().for_each(|node| zones.entry(zone(node)).or_default().push(node));
    turns.retain(|name, _| zones.contains_key(name));
    let (mut plan, mut writes) = (Plan::default(), Vec::new());
    for (name, members) in zones {
        let mut waiting = members.iter().filter(|node| !is_tainted(node)).filter_map(|node| match node.readiness {
            Readiness::NotReady => Some((node, NOT_READY)),
            Readiness::Unknown => Some((node, UNREACHABLE)),
            Readiness::Ready | Readiness::Unreported => None,
        });
        let pause = Duration::try_from_secs_f64(rate(&members, options).recip()).ok();
        if let Some(((node, key), pause)) = waiting.next().zip(pause)
            && turns.get(&name).is_none_or(|last| plan.has_elapsed(pause, *last, now))
        {
            turns.insert(name, now.steady);
            plan.wake_after(waiting.next().map(|_| pause));
            // The node may have come back meanwhile.
            let taint = move |node: &mut Value| {
                if !coracle_runtime::conditions::is_true(node, "Ready") {
                    add_taint(node, key, NO_EXECUTE, now);
                }
            };
            writes.push(Write::edit(node, taint));
        }
    }
    plan.write_all(writes);
    plan
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{edits, node, now};

    /// Each word is a zone, and each letter a node: `r` is ready, `u` unreachable, and `t` that and tainted.
    fn nodes(zones: &str) -> Vec<Arc<Node>> {
        let in_zone = |(zone, states): (usize, &str)| {
            let one = |(number, state)| {
                let taints = Vec::from_iter((state == 't').then(|| json!({"key": UNREACHABLE, "effect": NO_EXECUTE})));
                let object = json!({"metadata": {"labels": {"topology.kubernetes.io/zone": zone.to_string()}}, "spec": {"taints": taints}});
                node(&format!("{zone}.{number}"), if state == 'r' { "True" } else { "Unknown" }, object)
            };
            states.chars().enumerate().map(one).collect::<Vec<_>>()
        };
        zones.split(' ').enumerate().flat_map(in_zone).collect()
    }

    fn changes(zones: &str, turns: &mut Turns, now: Now) -> String {
        let plan = reconcile(&nodes(zones), &ControllerOptions::default(), turns, now);
        let sign = |node: &Value| if node["spec"]["taints"].items().is_empty() { '-' } else { '+' };
        edits(&plan).iter().map(|(name, node)| format!("{}{name}", sign(node))).collect()
    }

    #[test]
    fn too_many_failures_stop_eviction() {
        for (zones, expected) in
            [("ru", "+0.1"), ("ruuu", ""), ("r uuu", "+1.0"), ("u", ""), ("ut u", "-0.1"), ("ru ru", "+0.1+1.1")]
        {
            assert_eq!(changes(zones, &mut Turns::new(), now()), expected, "{zones}");
        }
    }

    #[test]
    fn a_zone_loses_one_node_in_ten_seconds_whatever_the_date() {
        let (mut turns, start) = (Turns::new(), now());
        assert_eq!(changes("rrruu", &mut turns, start), "+0.3");
        let stepped = Now { wall: jiff::Timestamp::MAX, ..start.after(Duration::from_secs(9)) };
        assert_eq!(changes("rrrtu", &mut turns, stepped), "");
        assert_eq!(changes("rrrtu", &mut turns, start.after(Duration::from_secs(10))), "+0.4");
    }
}
