//! Tells the proxies which zone or node each endpoint is to serve.

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_cluster::{Document, Event, Node};
use coracle_schema::{Value, json};

use super::packing::Group;

/// How much more than its share of the traffic an endpoint may get.
const OVERLOAD: f64 = 0.2;
/// In the order in which they count.
const MODES: [&str; 2] = ["service.kubernetes.io/topology-aware-hints", "service.kubernetes.io/topology-mode"];
const CONTROL_PLANE: [&str; 2] = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];

/// The zone and the processors of a node from which traffic is expected.
pub(super) fn weight(node: &Node) -> Option<(Option<&str>, i64)> {
    let counts = node.is_ready() && CONTROL_PLANE.iter().all(|role| node.labels.get(role).is_none());
    counts.then(|| (node.zone(), node.allocatable_millicores))
}

fn is_ready(endpoint: &Value) -> bool {
    endpoint["conditions"]["ready"] == true
}

/// Gives the Event that says whether a Service that asks for hints in proportion has got them.
pub(super) fn add(
    service: &Document,
    groups: &mut [Group],
    stored: &[Document],
    nodes: impl FnOnce() -> Vec<Arc<Node>>,
) -> Option<Event> {
    if !matches!(MODES.iter().find_map(|name| service.annotation(name)), Some("Auto" | "auto")) {
        let preference = service.get("spec.trafficDistribution").str();
        groups.iter_mut().flat_map(|group| &mut group.endpoints).for_each(|endpoint| prefer(preference, endpoint));
        return None;
    }
    let had_hints = stored.iter().flat_map(|it| it.value["endpoints"].items()).any(|it| !it["hints"].is_null());
    let (nodes, mut refusal) = (nodes(), None);
    for family in ["IPv4", "IPv6"] {
        let of_family: Vec<_> = groups.iter_mut().filter(|group| group.family == family).collect();
        if !of_family.is_empty() {
            let ready = of_family.into_iter().flat_map(|group| &mut group.endpoints).filter(|it| is_ready(it));
            refusal = refusal
                .or(in_proportion(ready.collect(), &nodes).err().map(|why| format!("{why}, addressType: {family}")));
        }
    }
    match refusal {
        Some(why) => Some(Event::warning(service, "TopologyAwareHintsDisabled", why)),
        None if had_hints => None,
        None => Some(Event::normal(service, "TopologyAwareHintsEnabled", "Topology Aware Hints has been enabled")),
    }
}

fn prefer(preference: &str, endpoint: &mut Value) {
    let hints: &[(&str, &str)] = match preference {
        _ if !is_ready(endpoint) => &[],
        "PreferClose" | "PreferSameZone" => &[("forZones", "zone")],
        "PreferSameNode" => &[("forZones", "zone"), ("forNodes", "nodeName")],
        _ => &[],
    };
    for (hint, field) in hints {
        if let Some(name) = endpoint[field].as_str() {
            endpoint["hints"][hint] = json!([{"name": name}]);
        }
    }
}

/// Each zone gets endpoints in proportion to its processors, its own first.
fn in_proportion(mut endpoints: Vec<&mut Value>, nodes: &[Arc<Node>]) -> Result<(), &'static str> {
    let mut processors = BTreeMap::<&str, f64>::new();
    for (zone, millicores) in nodes.iter().filter_map(|node| weight(node)) {
        let zone = zone
            .filter(|_| millicores > 0)
            .ok_or("Insufficient Node information: allocatable CPU or zone not specified on one or more nodes")?;
        *processors.entry(zone).or_default() += millicores as f64;
    }
    if processors.len() < 2 {
        return Err("Nodes only ready in one zone");
    }
    if endpoints.len() < processors.len() {
        return Err("Insufficient number of endpoints");
    }
    if endpoints.iter().any(|endpoint| endpoint["zone"].is_null()) {
        return Err("One or more endpoints do not have a zone specified");
    }
    let scale = endpoints.len() as f64 / processors.values().sum::<f64>();
    let shares: BTreeMap<&str, f64> = processors.iter().map(|(zone, own)| (*zone, own * scale)).collect();
    let least = |zone: &str| shares.get(zone).map_or(0, |share| (share / (1.0 + OVERLOAD) - 1e-9).ceil() as usize);
    if shares.keys().map(|zone| least(zone)).sum::<usize>() > endpoints.len() {
        return Err("Unable to allocate minimum required endpoints to each zone without exceeding overload threshold");
    }
    let mut served: Vec<String> =
        endpoints.iter().map(|it| it["zone"].as_str().unwrap_or_default().to_owned()).collect();
    let mut counts = BTreeMap::<String, usize>::new();
    served.iter().for_each(|zone| *counts.entry(zone.clone()).or_default() += 1);
    let surplus = |counts: &BTreeMap<String, usize>, zone: &str| {
        counts.get(zone).map_or(0.0, |count| *count as f64) - shares.get(zone).unwrap_or(&0.0)
    };
    for needy in shares.keys() {
        while counts.get(*needy).copied().unwrap_or_default() < least(needy) || surplus(&counts, needy) <= -1.0 {
            let donors = served.iter_mut().filter(|zone| counts[*zone] > least(zone));
            let Some(donor) =
                donors.max_by(|a, b| surplus(&counts, a).total_cmp(&surplus(&counts, b))).filter(|it| it != needy)
            else {
                break;
            };
            *counts.entry(std::mem::replace(donor, (*needy).to_owned())).or_default() -= 1;
            *counts.entry((*needy).to_owned()).or_default() += 1;
        }
    }
    endpoints
        .iter_mut()
        .zip(served)
        .for_each(|(endpoint, zone)| endpoint["hints"] = json!({"forZones": [{"name": zone}]}));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::node;

    /// Zones are letters. `processors` has one for each processor, and `homes` one for each endpoint.
    fn served(processors: &str, homes: &str) -> Option<String> {
        let in_zone = |zone| json!({"metadata": {"labels": {"topology.kubernetes.io/zone": zone}}, "status": {"allocatable": {"cpu": "1"}}});
        let nodes: Vec<_> = processors.chars().map(|zone| node("n", "True", in_zone(zone))).collect();
        let mut endpoints: Vec<_> = homes.chars().map(|zone| json!({"zone": zone})).collect();
        in_proportion(endpoints.iter_mut().collect(), &nodes).ok()?;
        Some(endpoints.iter().map(|it| it["hints"]["forZones"][0]["name"].as_str().unwrap()).collect())
    }

    #[test]
    fn zones_get_endpoints_in_proportion_or_none_does() {
        assert_eq!(served("abc", "abcabc").as_deref(), Some("abcabc"));
        assert_eq!(served("ab", "aaaa").as_deref(), Some("aabb"));
        assert_eq!(served("aab", "bbz").as_deref(), Some("baa"));
        assert_eq!(served("abc", "abca"), None);
        assert_eq!(served("aa", "aa"), None);
    }
}
