//! Prefers nodes that already have the pod's images.

use super::BEST;
use crate::cache::Host;
use crate::placement::Attempt;

/// Less than this is not worth a detour.
const LEAST_BYTES: i128 = 23 << 20;
const MOST_BYTES_PER_IMAGE: i128 = 1000 << 20;

pub fn score(attempt: &Attempt<'_>, hosts: &[&Host]) -> Option<Vec<i64>> {
    let (cache, wanted) = (attempt.cache, &attempt.pod.needs.images);
    // An image that few nodes have counts for less, or those would get all its pods.
    let prevalence = |image: &u64| Some((*image, *cache.images.get(image)? as f64 / cache.node_count() as f64));
    let known: Vec<_> = wanted.iter().filter_map(prevalence).collect();
    let most = MOST_BYTES_PER_IMAGE * wanted.len() as i128;
    let score = |host: &&Host| {
        let images = &host.node.images;
        let sizes = known.iter().filter_map(|(image, prevalence)| {
            let position = images.binary_search_by_key(image, |(name, _)| *name).ok()?;
            Some((images[position].1 as f64 * prevalence) as i128)
        });
        ((sizes.sum::<i128>().clamp(LEAST_BYTES, most) - LEAST_BYTES) * i128::from(BEST) / (most - LEAST_BYTES)) as i64
    };
    (!known.is_empty()).then(|| hosts.iter().map(score).collect())
}
