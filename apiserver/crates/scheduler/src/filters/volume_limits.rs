//! A CSI driver attaches only so many volumes to a node.

use coracle_cluster::Index;
use foldhash::{HashMap, HashSet};

use super::{Filter, Refusal, require_room};
use crate::cache::Catalog;
use crate::digest::{Attachable, Pod, string};
use crate::placement::Attempt;

pub fn prepare<'a>(attempt: &'a Attempt<'a>) -> Option<Filter<'a>> {
    let catalog = &attempt.cache.catalog;
    let wanted: HashSet<_> = attachables(catalog, attempt.pod).collect();
    if wanted.is_empty() {
        return None;
    }
    // A volume stays attached for a while after its pod has gone.
    let mut attached = HashMap::<_, Vec<_>>::default();
    for attachment in catalog.attachments.values() {
        let volume = attachment.references(Index::Volume).find_map(|it| catalog.volumes.get(it)?.attachable.as_ref());
        attachment.references(Index::Node).for_each(|node| attached.entry(node).or_default().extend(volume));
    }
    Some(Box::new(move |site| {
        let name = site.host.node.name();
        let installed = catalog.csi_nodes.get(name).map_or(&[][..], |node| node.value["spec"]["drivers"].items());
        let mut present = None::<HashSet<Attachable>>;
        for Attachable { driver, .. } in &wanted {
            let Some(installed) = installed.iter().find(|it| it["name"] == driver.as_str()) else {
                let spec = catalog.csi_drivers.get(driver).map(|driver| &driver.value["spec"]);
                if spec.is_some_and(|spec| spec["preventPodSchedulingIfMissing"] == true) {
                    return Err(Refusal::curable(format!("{driver} CSI driver is not installed on the node")));
                }
                continue;
            };
            let Some(limit) = installed["allocatable"]["count"].as_u64() else { continue };
            let present =
                present.get_or_insert_with(|| site.pods().flat_map(|pod| attachables(catalog, pod)).collect());
            let all = present.iter().chain(&wanted).chain(attached.get(name).into_iter().flatten().copied());
            let count = all.filter(|volume| volume.driver == *driver).collect::<HashSet<_>>().len();
            let adds_one = wanted.iter().any(|volume| volume.driver == *driver && !present.contains(volume));
            require_room(!adds_one || count as u64 <= limit, "node(s) exceed max volume count")?;
        }
        Ok(())
    }))
}

fn attachables(catalog: &Catalog, pod: &Pod) -> impl Iterator<Item = Attachable> {
    let claimed = pod.volume_claim_keys().filter_map(|key| {
        let claim = catalog.claims.get(key.as_str())?;
        if let Some(volume) = catalog.volumes.get(&claim.volume) {
            return volume.attachable.clone();
        }
        let class = catalog.storage_classes.get(&claim.shape.class)?;
        Some(Attachable::planned(string(&class.value["provisioner"]), claim))
    });
    claimed.chain(pod.needs.attachables.iter().cloned())
}
