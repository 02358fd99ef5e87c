//! Prefers nodes on which the pod brings the used shares of CPU and memory closer together.

use super::BEST;
use crate::cache::Host;
use crate::digest::{CPU, MEMORY};
use crate::placement::Attempt;

pub fn score(attempt: &Attempt<'_>, hosts: &[&Host]) -> Option<Vec<i64>> {
    let wanted = attempt.pod.needs.requests.common;
    // A pod that changes nothing scores 75.
    let gain = |host: &&Host| (3 * BEST / 2 + evenness(host, wanted) - evenness(host, [0; 3])) / 2;
    (wanted[CPU] > 0 || wanted[MEMORY] > 0).then(|| hosts.iter().map(gain).collect())
}

/// From 50, when one is used up and the other untouched, to 100.
fn evenness(host: &Host, more: [i128; 3]) -> i64 {
    let allocatable = &host.node.offer.allocatable.common;
    if allocatable[CPU] <= 0 || allocatable[MEMORY] <= 0 {
        return BEST;
    }
    let share = |it: usize| {
        let used = (host.requested.common[it] + more[it]).min(allocatable[it]);
        used as i64 as f64 / allocatable[it] as i64 as f64
    };
    ((1.0 - (share(CPU) - share(MEMORY)).abs() / 2.0) * BEST as f64) as i64
}
