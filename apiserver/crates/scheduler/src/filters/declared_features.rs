//! A pod that uses a new feature needs a kubelet that declares it.

use super::{Filter, require};
use crate::placement::Attempt;

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    let needed = &attempt.pod.needs.features;
    if needed.is_empty() {
        return None;
    }
    Some(Box::new(move |site| {
        let has_all = needed.iter().all(|feature| site.host.node.offer.features.iter().any(|own| own == feature));
        require(has_all, "node(s) didn't match Pod's required features")
    }))
}
