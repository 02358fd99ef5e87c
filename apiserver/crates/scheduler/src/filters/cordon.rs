//! A node that is marked unschedulable takes only pods that tolerate that.

use coracle_cluster::taints::{NO_SCHEDULE, Taint};

use super::{Filter, require};
use crate::placement::Attempt;

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    let taint = Taint { key: "node.kubernetes.io/unschedulable".into(), value: "".into(), effect: NO_SCHEDULE.into() };
    if taint.is_tolerated(&attempt.pod.needs.tolerations) {
        return None;
    }
    Some(Box::new(|site| require(!site.host.node.offer.is_cordoned, "node(s) were unschedulable")))
}
