//! Prefers nodes on which the pod's claims take the smallest share of the storage that they get.

use std::collections::BTreeMap;

use super::BEST;
use crate::cache::Host;
use crate::placement::Attempt;
use crate::volumes::VolumeChoice;

pub fn score(attempt: &Attempt<'_>, hosts: &[&Host]) -> Option<Vec<i64>> {
    let score = |host: &&Host| room(&attempt.volumes.choose(host).unwrap_or_default());
    attempt.volumes.has_waiting_claims().then(|| hosts.iter().map(score).collect())
}

/// The mean over the storage classes. Volumes that exist decide alone, if any was chosen.
fn room(choices: &[VolumeChoice]) -> i64 {
    let has_existing = choices.iter().any(|choice| choice.volume.is_some());
    let mut classes = BTreeMap::<_, (i128, i128)>::new();
    for choice in choices.iter().filter(|choice| choice.volume.is_some() == has_existing) {
        let Some(bytes) = choice.available_bytes else { continue };
        let (requested, available) = classes.entry(&choice.claim.shape.class).or_default();
        *requested += choice.claim.shape.bytes;
        // New volumes of one class all come out of the same capacity.
        *available = if has_existing { *available + bytes } else { bytes };
    }
    let used = |(requested, available): &(i128, i128)| (requested * i128::from(BEST)).checked_div(*available);
    let free = classes.values().map(|class| used(class).map_or(0, |used| BEST - used.clamp(0, BEST.into()) as i64));
    (free.sum::<i64>() as f64 / classes.len().max(1) as f64).round() as i64
}
