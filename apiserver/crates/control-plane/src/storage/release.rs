//! Keeps the phase of a PersistentVolume, and releases one whose claim is gone.

use coracle_cluster::{Cluster, Document, Event, Index, Plan, Write, kinds};
use coracle_registry::ApiError;
use coracle_schema::Text;

use super::binder::{BY_CONTROLLER, IDENTITY, claim_of};
use crate::Context;

const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";

pub(super) fn start(context: &Context) {
    let (worker, volumes) = (context.worker(IDENTITY.with_queue("volumes")), context.cluster.outlines(&kinds::VOLUMES));
    worker.on_either(&context.cluster.outlines(&kinds::CLAIMS), move |trigger, claim| {
        volumes.find(Index::Claim, &claim.key).iter().for_each(|volume| trigger.now(&volume.key));
    });
    worker.on_each(&kinds::VOLUMES).start(gather);
}

pub(super) fn set_phase(volume: &Document, phase: &str, message: &str) -> Option<Write> {
    let mut next = volume.value.clone();
    (next["status"]["phase"], next["status"]["message"]) = (phase.into(), message.into());
    Write::status(volume, next).filter(|_| volume.get("status.phase").str() != phase)
}

async fn gather(cluster: Cluster, key: Text) -> Result<Plan, ApiError> {
    let Some(volume) = cluster.get(&kinds::VOLUMES, &key).await? else { return Ok(Plan::default()) };
    let Some((claim, uid)) = claim_of(&volume).filter(|(_, uid)| !uid.is_empty()) else {
        return Ok(Plan::of(set_phase(&volume, "Available", "")));
    };
    let claim = cluster.get(&kinds::CLAIMS, &claim).await?.filter(|claim| claim.uid == uid);
    let is_disposable = volume.annotation(PROVISIONED_BY).is_some() && policy(&volume) == "Delete";
    Ok(match claim.as_ref().map(|claim| claim.get("spec.volumeName").str()) {
        // The claim's own look finishes the binding.
        Some("") => Plan::default(),
        Some(name) if name == key => Plan::of(set_phase(&volume, "Bound", "")),
        Some(_) if !is_disposable => unbind(&volume),
        _ => release(&volume),
    })
}

fn policy(volume: &Document) -> &str {
    volume.get("spec.persistentVolumeReclaimPolicy").str()
}

/// For a volume whose claim has got another. A reservation that a user made stays.
fn unbind(volume: &Document) -> Plan {
    let mut next = volume.value.clone();
    match next["metadata"]["annotations"].make_object().remove(BY_CONTROLLER) {
        Some(_) => next["spec"].make_object().remove("claimRef"),
        None => next["spec"]["claimRef"].make_object().remove("uid"),
    };
    Plan::of(Write::replace(volume, next))
}

/// No data is touched here. A provisioner deletes its own volumes once they are released.
fn release(volume: &Document) -> Plan {
    if !matches!(volume.get("status.phase").str(), "Released" | "Failed") {
        return Plan::of(set_phase(volume, "Released", ""));
    }
    let has_provisioner = volume.get("spec.csi").exists()
        || volume.annotation("pv.kubernetes.io/migrated-to").is_some()
        || volume.annotation(PROVISIONED_BY).is_some_and(|name| !name.starts_with("kubernetes.io/"));
    let (reason, message) = match policy(volume) {
        "Recycle" => ("VolumeFailedRecycle", "No recycler plugin found for the volume!".to_owned()),
        "Delete" if !has_provisioner && !volume.is_deleted() => {
            let name = volume.name();
            (
                "VolumeFailedDelete",
                format!("error getting deleter volume plugin for volume {name:?}: no deletable volume plugin matched"),
            )
        }
        _ => return Plan::default(),
    };
    Plan::of(
        set_phase(volume, "Failed", &message).map(|write| write.on_success(Event::warning(volume, reason, message))),
    )
}
