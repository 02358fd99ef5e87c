//! Prefers nodes that would have the greatest share of their CPU and memory left.

use super::BEST;
use crate::cache::Host;
use crate::digest::{CPU, MEMORY};
use crate::placement::Attempt;

pub fn score(attempt: &Attempt<'_>, hosts: &[&Host]) -> Option<Vec<i64>> {
    let wanted = attempt.pod.request.as_ref()?.scored_requests;
    let score = |host: &&Host| {
        let shares = [CPU, MEMORY].map(|resource| {
            let allocatable = host.node.offer.allocatable.common[resource];
            let left = (allocatable - host.scored_requests[resource] - wanted[resource]).max(0);
            (allocatable > 0).then(|| (left.min(allocatable) * i128::from(BEST) / allocatable) as i64)
        });
        match shares {
            [Some(cpu), Some(memory)] => (cpu + memory) / 2,
            [cpu, memory] => cpu.or(memory).unwrap_or_default(),
        }
    };
    Some(hosts.iter().map(score).collect())
}
