//! Advice on Services that are valid but do not do what they seem to.

use coracle_schema::Cursor;

use super::ServiceShape;
use crate::rules::network;

pub(super) const TOPOLOGY: &str = "service.kubernetes.io/topology-mode";
pub(super) const OLD_TOPOLOGY: &str = "service.kubernetes.io/topology-aware-hints";

pub(super) fn of(object: &Cursor<'_>) -> Vec<String> {
    let spec = object.get("spec");
    let shape = ServiceShape::of(&spec);
    let set = |field| !spec.get(field).is_empty();
    let mut warnings = Vec::new();
    if object.get("metadata.annotations").key(OLD_TOPOLOGY).exists() {
        warnings.push(format!("annotation {OLD_TOPOLOGY} is deprecated, please use {TOPOLOGY} instead"));
    }
    warnings.extend(spec.get("clusterIPs").items().flat_map(|address| network::ip_warnings(&address)));
    let need_address = [
        ("loadBalancerIP", set("loadBalancerIP")),
        ("externalIPs", set("externalIPs")),
        ("SessionAffinity", spec.get("sessionAffinity").str() != "None"),
    ];
    for (field, _) in need_address.into_iter().filter(|&(_, used)| used && shape.headless) {
        warnings.push(format!("spec.{field} is ignored for headless services"));
    }
    let addresses = spec.get("externalIPs").items().chain([spec.get("loadBalancerIP")]);
    warnings.extend(addresses.flat_map(|address| network::ip_warnings(&address)));
    warnings.extend(spec.get("loadBalancerSourceRanges").items().flat_map(|range| network::cidr_warnings(&range)));
    if shape.cluster_ips && !shape.headless && set("externalIPs") {
        warnings.push("spec.externalIPs is deprecated and may no longer be implemented in some clusters".to_owned());
    }
    if !shape.cluster_ips && set("externalIPs") {
        warnings.push(r#"spec.externalIPs is ignored when spec.type is "ExternalName""#.to_owned());
    }
    if shape.cluster_ips && set("externalName") {
        warnings.push(r#"spec.externalName is ignored when spec.type is not "ExternalName""#.to_owned());
    }
    if spec.get("trafficDistribution").str() == "PreferClose" {
        warnings.push(r#"spec.trafficDistribution: "PreferClose" is deprecated; use "PreferSameZone""#.to_owned());
    }
    warnings
}
