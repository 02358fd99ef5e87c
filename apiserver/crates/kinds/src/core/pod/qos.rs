//! The quality-of-service class, which decides which pods a node sheds first.

use coracle_schema::{Cursor, Quantity};

use crate::pod_spec::resources::has_pod_level;
use crate::{Feature, Release};

pub fn class(spec: &Cursor<'_>, release: Release) -> &'static str {
    let is_by_pod = spec.get("resources").exists()
        && (has_pod_level(spec) || !release.has(Feature::PodLevelResourcesFixKubeletQOSClass));
    let holders: Vec<Cursor<'_>> = if is_by_pod {
        vec![spec.clone()]
    } else {
        spec.get("containers").items().chain(spec.get("initContainers").items()).collect()
    };
    let (mut asks_for_any, mut guaranteed) = (false, true);
    for name in ["cpu", "memory"] {
        let [requests, limits] = ["resources.requests", "resources.limits"].map(|list| {
            let amounts = holders.iter().filter_map(|holder| holder.get(list).key(name).quantity());
            amounts.filter(Quantity::is_positive).collect::<Vec<_>>()
        });
        asks_for_any |= !requests.is_empty() || !limits.is_empty();
        let total = |amounts: Vec<Quantity>| amounts.into_iter().reduce(|sum, amount| sum + amount);
        guaranteed &= limits.len() == holders.len() && total(requests) == total(limits);
    }
    match (asks_for_any, guaranteed) {
        (false, _) => "BestEffort",
        (true, true) => "Guaranteed",
        (true, false) => "Burstable",
    }
}
