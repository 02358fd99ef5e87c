//! A pod must tolerate the taints that bar or evict.

use super::{Filter, require};
use crate::placement::Attempt;

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    Some(Box::new(|site| require(attempt.pod.needs.tolerates(&site.host.node), "node(s) had untolerated taint(s)")))
}
