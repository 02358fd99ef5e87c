//! A volume that is labelled with zones or regions serves only those.

use super::{Filter, require};
use crate::digest::ZONE;
use crate::placement::Attempt;

const REGION: &str = "topology.kubernetes.io/region";
/// Each label of a volume, and the one that a node may have in its place.
const LABELS: [(&str, &str); 4] = [
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("failure-domain.beta.kubernetes.io/region", REGION),
    (ZONE, ZONE),
    (REGION, REGION),
];

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    let volumes = attempt.volumes.bound.iter();
    let bounds =
        volumes.flat_map(|volume| LABELS.iter().filter_map(|names| Some((names, volume.labels.get(names.0)?))));
    let bounds: Vec<_> = bounds.filter(|(_, list)| list.split("__").all(|it| !it.trim().is_empty())).collect();
    if bounds.is_empty() {
        return None;
    }
    Some(Box::new(move |site| {
        let labels = &site.host.node.labels;
        // A node without any of these labels is taken to be in a cluster of one zone.
        let is_unzoned = LABELS.iter().all(|(name, _)| labels.get(name).is_none());
        let is_within = bounds.iter().all(|((name, newer), list)| {
            labels.get(name).or(labels.get(newer)).is_some_and(|own| list.split("__").any(|it| it.trim() == own))
        });
        require(is_unzoned || is_within, "node(s) had no available volume zone")
    }))
}
