//! Starts the binding of a waiting claim, which the volume controller or a provisioner completes.

use coracle_cluster::{Write, node_selector};

use super::VolumeChoice;
use crate::cache::Catalog;
use crate::digest::{Node, SELECTED_NODE};

impl VolumeChoice {
    /// It leaves alone what somebody else has taken meanwhile. [`Self::is_done`] finds that out.
    pub fn write(&self) -> Write {
        let (claim, node) = (self.claim.clone(), self.node.clone());
        let Some(volume) = &self.volume else {
            return Write::edit(&self.claim, move |claim| {
                claim["metadata"]["annotations"].make_object().insert_missing(SELECTED_NODE, node.clone().into());
            });
        };
        Write::edit(volume, move |volume| {
            let holder = &volume["spec"]["claimRef"];
            if holder.is_null() {
                volume["metadata"]["annotations"]["pv.kubernetes.io/bound-by-controller"] = "yes".into();
            } else if holder["name"] != claim.name() || holder["namespace"] != claim.namespace() {
                return;
            }
            if volume["spec"]["claimRef"]["uid"].is_null() {
                volume["spec"]["claimRef"] = claim.reference();
                volume["spec"]["claimRef"]["resourceVersion"] = claim.revision.to_string().into();
            }
        })
    }

    /// Whether the claim has a volume that the node reaches. An error says that it never will.
    pub fn is_done(&self, catalog: &Catalog, node: &Node) -> Result<bool, String> {
        let name = self.claim.name();
        let claim = catalog.claims.get(&self.claim.key).filter(|claim| claim.uid == self.claim.uid);
        let claim = claim.ok_or_else(|| format!("persistentvolumeclaim {name:?} not found"))?;
        if let Some(volume) = catalog.volumes.get(&claim.volume).filter(|_| claim.is_bound) {
            return match node_selector::allows(&volume.nodes, node) {
                true => Ok(true),
                false => Err(format!("pv {:?} node affinity doesn't match node {:?}", volume.key, node.key)),
            };
        }
        match &self.volume {
            Some(chosen) if !catalog.volumes.get(&chosen.key).is_some_and(|it| it.is_set_aside_for(claim)) => {
                Err(format!("ClaimRef got reset for pv {:?}", chosen.key))
            }
            // A provisioner takes the annotation away to ask for another node.
            None if claim.selected_node != self.node => Err(format!("provisioning failed for PVC {name:?}")),
            _ => Ok(false),
        }
    }
}
