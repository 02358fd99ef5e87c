//! Prefers nodes with few `PreferNoSchedule` taints that the pod does not tolerate.

use super::{BEST, relative};
use crate::cache::Host;
use crate::placement::Attempt;

pub fn score(attempt: &Attempt<'_>, hosts: &[&Host]) -> Option<Vec<i64>> {
    let unwelcome = relative(hosts, |host| {
        let soft = host.node.offer.taints.iter().filter(|taint| taint.effect == "PreferNoSchedule");
        soft.filter(|taint| !taint.is_tolerated(&attempt.pod.needs.tolerations)).count() as i64
    });
    Some(unwelcome?.into_iter().map(|score| BEST - score).collect())
}
