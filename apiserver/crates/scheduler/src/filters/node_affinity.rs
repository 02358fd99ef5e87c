//! A pod's node selector and required node affinity.

use std::collections::BTreeSet;

use super::{Filter, require};
use crate::digest::{Pod, strings};
use crate::placement::Attempt;

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    let reason = "node(s) didn't match Pod's node affinity/selector";
    Some(Box::new(move |site| require(attempt.pod.needs.allows(&site.host.node), reason)))
}

/// The only nodes worth a look, if every term names its own, as that of a DaemonSet's pod does.
pub fn named_nodes(pod: &Pod) -> Option<BTreeSet<&str>> {
    let mut all = None::<BTreeSet<_>>;
    for term in pod.needs.required_nodes["nodeSelectorTerms"].items() {
        let lists = term["matchFields"].items().iter().filter(|field| field["operator"] == "In");
        let common = lists.map(|field| BTreeSet::from_iter(strings(&field["values"]))).reduce(|a, b| &a & &b)?;
        all.get_or_insert_default().extend(common);
    }
    all
}
