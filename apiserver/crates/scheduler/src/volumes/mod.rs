//! A pod's volume claims, and the volumes that those which wait for their first consumer would get on a node.

pub mod binding;

use std::sync::Arc;

use coracle_cluster::node_selector;
use coracle_schema::{Text, Value};

use crate::cache::{Cache, Catalog, Host};
use crate::digest::{Claim, Excerpt, Node, Pod, Selector, Volume, string, strings, units};

const NO_VOLUME: &str = "node(s) didn't find available persistent volumes to bind";
const NO_SPACE: &str = "node(s) did not have enough free storage";

pub struct VolumeNeeds<'a> {
    pub claims: Vec<&'a Arc<Claim>>,
    pub bound: Vec<&'a Arc<Volume>>,
    /// The smallest first.
    waiting: Vec<Waiting<'a>>,
}

/// A claim that waits for its first consumer.
struct Waiting<'a> {
    claim: &'a Arc<Claim>,
    class: &'a Excerpt,
    /// The node for which its volume is being made, if any.
    selected_node: &'a str,
    /// The smallest first.
    candidates: Vec<&'a Arc<Volume>>,
    /// Where there is room for it, and how much in all. `None` if the driver does not tell.
    capacities: Option<Vec<(Option<Selector>, i128)>>,
}

pub struct VolumeChoice {
    pub claim: Arc<Claim>,
    pub node: Text,
    /// `None` if one is to be made.
    pub volume: Option<Arc<Volume>>,
    /// The size of that volume, or the capacity out of which it is made.
    pub available_bytes: Option<i128>,
}

impl<'a> VolumeNeeds<'a> {
    /// The error says why no node will do.
    pub fn of(cache: &'a Cache, pod: &Pod) -> Result<Self, String> {
        let mut needs = VolumeNeeds { claims: claims(&cache.catalog, pod)?, bound: Vec::new(), waiting: Vec::new() };
        for claim in needs.claims.iter().filter(|claim| !claim.is_bound) {
            let class = cache.catalog.storage_classes.get(&claim.shape.class);
            let waits = |class: &&Arc<Excerpt>| class.value["volumeBindingMode"] == "WaitForFirstConsumer";
            let class = class.filter(waits).filter(|_| claim.volume.is_empty());
            let class = class.ok_or("pod has unbound immediate PersistentVolumeClaims")?;
            needs.waiting.push(Waiting::new(cache, claim, class));
        }
        for claim in needs.claims.iter().filter(|claim| claim.is_bound) {
            let volume = cache.catalog.volumes.get(&claim.volume);
            needs.bound.push(volume.ok_or_else(|| format!("persistentvolume {:?} not found", claim.volume))?);
        }
        needs.waiting.sort_by_key(|waiting| waiting.claim.shape.bytes);
        Ok(needs)
    }

    pub fn has_waiting_claims(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Each waiting claim takes the smallest volume that serves it, or else has one made.
    pub fn choose(&self, host: &Host) -> Result<Vec<VolumeChoice>, &'static str> {
        let (node, mut choices) = (&host.node, Vec::<VolumeChoice>::new());
        for waiting in &self.waiting {
            let is_taken = |volume| choices.iter().flat_map(|it| &it.volume).any(|other| Arc::ptr_eq(other, volume));
            let mut candidates = waiting.candidates.iter().copied();
            let volume = candidates.find(|volume| node_selector::allows(&volume.nodes, node) && !is_taken(*volume));
            let available_bytes = match volume {
                Some(volume) => Some(volume.shape.bytes),
                None => waiting.provision(node)?,
            };
            let (claim, volume) = (waiting.claim.clone(), volume.cloned());
            choices.push(VolumeChoice { claim, node: node.key.clone(), volume, available_bytes });
        }
        Ok(choices)
    }
}

fn claims<'a>(catalog: &'a Catalog, pod: &Pod) -> Result<Vec<&'a Arc<Claim>>, String> {
    let mut claims = Vec::<&Arc<Claim>>::new();
    for wanted in &pod.volume_claims {
        let name = &wanted.name;
        let problem = match catalog.claims.get(pod.neighbour(name).as_str()) {
            None if wanted.is_ephemeral => {
                format!("waiting for ephemeral volume controller to create the persistentvolumeclaim {name:?}")
            }
            None => format!("persistentvolumeclaim {name:?} not found"),
            Some(claim) if claim.is_lost => {
                format!("persistentvolumeclaim {name:?} bound to non-existent persistentvolume {:?}", claim.volume)
            }
            Some(claim) if claim.is_deleted() => format!("persistentvolumeclaim {name:?} is being deleted"),
            Some(claim) if wanted.is_ephemeral && !claim.is_controlled_by(pod) => {
                format!("PVC {} was not created for pod {} (pod is not owner)", claim.key, pod.key)
            }
            Some(claim) => {
                // A pod may mount one claim twice.
                claims.retain(|other| !Arc::ptr_eq(other, claim));
                claims.push(claim);
                continue;
            }
        };
        return Err(problem);
    }
    Ok(claims)
}

impl<'a> Waiting<'a> {
    fn new(cache: &'a Cache, claim: &'a Arc<Claim>, class: &'a Excerpt) -> Self {
        let promised = || cache.promises.values().flat_map(|promise| &promise.volumes);
        let own_promise = promised().find(|choice| choice.claim.uid == claim.uid);
        let selected_node = own_promise.filter(|it| it.volume.is_none()).map_or(&claim.selected_node, |it| &it.node);
        let volumes = cache.catalog.volumes.values().filter(|volume| !volume.is_deleted() && selected_node.is_empty());
        let set_aside = volumes.clone().find(|it| it.is_set_aside_for(claim) && it.shape.bytes >= claim.shape.bytes);
        let is_free = |volume: &&Arc<Volume>| {
            (volume.claim.is_none() && volume.is_available && volume.shape.serves(&claim.shape))
                && claim.selector.as_ref().is_none_or(|selector| volume.labels.satisfy(&selector.0))
                && !promised().flat_map(|choice| &choice.volume).any(|other| other.key == volume.key)
        };
        let mut candidates: Vec<_> = match set_aside.or(own_promise.and_then(|choice| choice.volume.as_ref())) {
            Some(volume) => vec![volume],
            None => volumes.filter(is_free).collect(),
        };
        candidates.sort_by_key(|volume| volume.shape.bytes);
        Waiting { claim, class, selected_node, candidates, capacities: capacities(&cache.catalog, claim, class) }
    }

    /// Whether a volume can be made for the node, and out of what capacity.
    fn provision(&self, node: &Node) -> Result<Option<i128>, &'static str> {
        let is_met =
            |it: &Value| strings(&it["values"]).any(|value| node.labels.get(string(&it["key"])) == Some(value));
        let topologies = self.class.value["allowedTopologies"].items().iter();
        let mut terms = topologies.map(|term| term["matchLabelExpressions"].items());
        let is_allowed = terms.len() == 0 || terms.any(|term| !term.is_empty() && term.iter().all(is_met));
        let is_elsewhere = !self.selected_node.is_empty() && self.selected_node != node.name();
        if !is_allowed || is_elsewhere || self.class.value["provisioner"] == "kubernetes.io/no-provisioner" {
            return Err(NO_VOLUME);
        }
        let Some(capacities) = &self.capacities else { return Ok(None) };
        let reached = capacities.iter().find(|(nodes, _)| Selector::selects(nodes, &node.labels));
        reached.map(|(_, bytes)| Some(*bytes)).ok_or(NO_SPACE)
    }
}

fn capacities(catalog: &Catalog, claim: &Claim, class: &Excerpt) -> Option<Vec<(Option<Selector>, i128)>> {
    let driver = catalog.csi_drivers.get(string(&class.value["provisioner"]))?;
    let own = catalog.capacities.values().map(|it| &it.value).filter(|it| it["storageClassName"] == class.name());
    let sufficient = own.filter(|capacity| {
        let mut limits = ["maximumVolumeSize", "capacity"].into_iter().map(|field| &capacity[field]);
        limits.find(|limit| !limit.is_null()).is_some_and(|limit| units(limit) >= claim.shape.bytes)
    });
    let places = sufficient.map(|capacity| (Selector::read(&capacity["nodeTopology"]), units(&capacity["capacity"])));
    (driver.value["spec"]["storageCapacity"] == true).then(|| places.collect())
}
