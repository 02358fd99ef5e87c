//! Writes out the devices that were picked for a claim as its `status.allocation`.

use coracle_schema::{Value, json};

use super::search::Pick;
use crate::digest::{Node, Pod, fingerprint};

/// How many alternatives a request can have.
const MAX_ALTERNATIVES: i64 = 8;

pub fn describe(picks: &[&Pick<'_>], spec: &Value, pod: &Pod, node: &Node) -> Value {
    let mut allocation = Value::Null;
    allocation["devices"]["results"] = picks.iter().map(|pick| result(pick, pod)).collect();
    allocation["devices"]["config"] = configuration(&one_per_request(picks), &spec["devices"]["config"]).into();
    allocation["nodeSelector"] = reach(picks, node);
    allocation
}

pub fn preference(picks: &[&Pick<'_>]) -> i64 {
    let chosen = one_per_request(picks).into_iter().filter(|pick| pick.alternative.name != pick.request.name);
    chosen.map(|pick| MAX_ALTERNATIVES - pick.alternative.rank as i64).sum()
}

fn one_per_request<'a>(picks: &[&'a Pick<'a>]) -> Vec<&'a Pick<'a>> {
    picks.chunk_by(|one, next| one.request.name == next.request.name).map(|same| same[0]).collect()
}

fn result(pick: &Pick<'_>, pod: &Pod) -> Value {
    let Pick { alternative, device, .. } = pick;
    let names = [("driver", device.driver), ("pool", device.pool), ("device", device.name)];
    let mut result: Value = names.into_iter().chain([("request", alternative.name.as_str())]).collect();
    result["adminAccess"] = alternative.is_for_admin().then_some(true).into();
    result["tolerations"] = alternative.spec["tolerations"].clone();
    for list in ["bindingConditions", "bindingFailureConditions"] {
        result[list] = device.value[list].clone();
    }
    if device.is_shareable() {
        result["shareID"] = share_id(pick, pod).into();
        result["consumedCapacity"] =
            pick.consumed.iter().map(|(name, amount)| (name.as_str(), amount.clone())).collect();
    }
    result
}

/// A UUID that differs for each use of a device.
fn share_id(pick: &Pick<'_>, pod: &Pod) -> String {
    let seed = (pod.uid.as_str(), pod.revision, pick.request.claim, pick.request.name.as_str(), pick.device.number);
    let hex = format!("{:016x}{:016x}", fingerprint((0u8, seed)), fingerprint((1u8, seed)));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

/// That of the classes, then that of the claim. An entry for all requests lists none.
fn configuration(chosen: &[&Pick<'_>], of_claim: &Value) -> Vec<Value> {
    let entry = |source: &str, config: &Value, requests: Value, is_for_all: bool| -> Value {
        let requests = if is_for_all { Value::Null } else { requests };
        [("source", source.into()), ("opaque", config["opaque"].clone()), ("requests", requests)].into_iter().collect()
    };
    let mut entries = Vec::new();
    for (position, pick) in chosen.iter().enumerate() {
        let class = pick.alternative.class;
        let is_user = |other: &&&Pick| other.alternative.class.key == class.key;
        if !chosen[..position].iter().any(|other| is_user(&other)) {
            let users: Value = chosen.iter().filter(is_user).map(|user| &user.alternative.name).collect();
            let (configs, is_for_all) = (class.value["spec"]["config"].items(), users.items().len() == chosen.len());
            entries.extend(configs.iter().map(|config| entry("FromClass", config, users.clone(), is_for_all)));
        }
    }
    for config in of_claim.items() {
        let requests = &config["requests"];
        let users = chosen.iter().filter(|pick| pick.request.is_among(pick.alternative, requests)).count();
        if users > 0 || chosen.is_empty() {
            entries.push(entry("FromClaim", config, requests.clone(), users == chosen.len()));
        }
    }
    entries
}

/// A NodeSelector for the nodes that reach all the devices. Null if every node does.
fn reach(picks: &[&Pick<'_>], node: &Node) -> Value {
    let devices = || picks.iter().map(|pick| pick.device);
    if devices().any(|device| !device.location["nodeName"].is_null() || device.value["bindsToNode"] == true) {
        let field = json!({"key": "metadata.name", "operator": "In", "values": [node.name()]});
        return json!({"nodeSelectorTerms": [{"matchFields": [field]}]});
    }
    let mut term = Value::Null;
    for list in ["matchExpressions", "matchFields"] {
        // The selector of a slice or a device has exactly one term.
        let all = devices().flat_map(|device| device.location["nodeSelector"]["nodeSelectorTerms"][0][list].items());
        for requirement in all {
            if !term[list].items().contains(requirement) {
                term[list].make_array().push(requirement.clone());
            }
        }
    }
    if term.is_null() { term } else { json!({"nodeSelectorTerms": [term]}) }
}
