//! Nothing runs on a simulated node, so no pod goes there while the cluster has a real one.

use super::{Filter, require};
use crate::placement::Attempt;

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    let reason = "node(s) were simulated while the cluster has a real node";
    Some(Box::new(move |site| require(attempt.cache.is_in_use(&site.host.node), reason)))
}
