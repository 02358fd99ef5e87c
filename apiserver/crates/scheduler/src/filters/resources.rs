//! The requests of a node's pods must stay within what it can allocate.

use super::{Filter, Refusal};
use crate::changes::Changes;
use crate::placement::Attempt;

const SHORTAGES: [&str; 3] = ["Insufficient cpu", "Insufficient memory", "Insufficient ephemeral-storage"];

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    let wanted = &attempt.pod.needs.requests;
    Some(Box::new(move |site| {
        let (offer, requested) = (&site.host.node.offer, &site.host.requested);
        let (mut reasons, mut is_curable) = (Vec::new(), true);
        if site.host.pods.len() as i128 + site.difference(|_| 1) >= offer.max_pods {
            reasons.push("Too many pods".into());
        }
        let mut is_short = |wanted: i128, used: i128, allocatable: i128| {
            is_curable &= wanted == 0 || wanted <= allocatable;
            wanted > 0 && wanted > allocatable - used
        };
        for (resource, shortage) in SHORTAGES.into_iter().enumerate() {
            let used = requested.common[resource] + site.difference(|pod| pod.needs.requests.common[resource]);
            if is_short(wanted.common[resource], used, offer.allocatable.common[resource]) {
                reasons.push(shortage.into());
            }
        }
        for (name, amount) in wanted.others.iter().filter(|(name, _)| !attempt.devices.stand_in_for(name, site.host)) {
            let used = requested.other(name) + site.difference(|pod| pod.needs.requests.other(name));
            if is_short(*amount, used, offer.allocatable.other(name)) {
                reasons.push(format!("Insufficient {name}").into());
            }
        }
        if reasons.is_empty() { Ok(()) } else { Err(Refusal { reasons, is_curable, awaits: Changes::NONE }) }
    }))
}
