//! The node must reach the pod's volumes, and each claim that waits for the pod must get one there.

use coracle_cluster::node_selector;

use super::{Filter, Refusal};
use crate::changes::Changes;
use crate::placement::Attempt;

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    let needs = &attempt.volumes;
    if needs.claims.is_empty() {
        return None;
    }
    Some(Box::new(move |site| {
        let reaches_all = needs.bound.iter().all(|volume| node_selector::allows(&volume.nodes, &site.host.node));
        let unreached = (!reaches_all).then_some("node(s) didn't match PersistentVolume's node affinity");
        let reasons: Vec<_> = unreached.into_iter().chain(needs.choose(site.host).err()).map(Into::into).collect();
        if reasons.is_empty() { Ok(()) } else { Err(Refusal { reasons, is_curable: false, awaits: Changes::NONE }) }
    }))
}
