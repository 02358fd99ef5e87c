//! Volumes that pods cannot share: disks on one node, and ReadWriteOncePod claims anywhere.

use super::{Filter, require_room};
use crate::digest::Pod;
use crate::placement::Attempt;

const IN_USE: &str =
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod";

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    let disks = &attempt.pod.needs.disks;
    let exclusive: Vec<_> = attempt.volumes.claims.iter().filter(|claim| claim.shape.is_for_one_pod()).collect();
    if disks.is_empty() && exclusive.is_empty() {
        return None;
    }
    let users: i64 = exclusive.iter().filter_map(|claim| attempt.cache.claim_users.get(claim.key.as_str())).sum();
    Some(Box::new(move |site| {
        let mut taken = site.pods().flat_map(|pod| &pod.needs.disks);
        let clashes = taken.any(|(name, shares)| disks.iter().any(|(own, also)| own == name && !(*shares && *also)));
        require_room(!clashes, "node(s) had no available disk")?;
        let uses = |pod: &Pod| pod.volume_claim_keys().filter(|key| exclusive.iter().any(|it| it.key == **key)).count();
        require_room(i128::from(users) + site.difference(|pod| uses(pod) as i128) <= 0, IN_USE)
    }))
}
