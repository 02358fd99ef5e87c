//! What becomes of a claim for which there is no volume: it gets a class, waits for a pod, or goes to a provisioner.

use std::cmp::Reverse;
use std::sync::Arc;

use coracle_cluster::{Document, Event, Plan, Pod, Write};
use coracle_kinds::storage_class;

use super::binder::class_of;

/// The provisioners that Kubernetes once had built in, and the CSI drivers that have taken their place.
const SUCCESSORS: [(&str, &str); 7] = [
    ("aws-ebs", "ebs.csi.aws.com"),
    ("azure-disk", "disk.csi.azure.com"),
    ("azure-file", "file.csi.azure.com"),
    ("cinder", "cinder.csi.openstack.org"),
    ("gce-pd", "pd.csi.storage.gke.io"),
    ("portworx-volume", "pxd.portworx.com"),
    ("vsphere-volume", "csi.vsphere.vmware.com"),
];

fn class<'a>(claim: &Document, classes: &'a [Document]) -> Option<&'a Document> {
    classes.iter().find(|class| class.name() == class_of(claim))
}

pub(super) fn waits_for_pod(claim: &Document, classes: &[Document]) -> bool {
    class(claim, classes).is_some_and(|class| class.get("volumeBindingMode").str() == "WaitForFirstConsumer")
}

fn default_class(classes: &[Document]) -> Option<&Document> {
    let marks = ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];
    let defaults = classes.iter().filter(|class| marks.iter().any(|mark| class.annotation(mark) == Some("true")));
    defaults.min_by_key(|class| Reverse(class.created))
}

fn provisioner<'a>(claim: &Document, classes: &'a [Document]) -> Result<&'a str, String> {
    let class =
        class(claim, classes).ok_or_else(|| format!("storageclass.storage.k8s.io {:?} not found", class_of(claim)))?;
    let name = class.get("provisioner").str();
    let Some(built_in) = name.strip_prefix("kubernetes.io/") else { return Ok(name) };
    let successor = SUCCESSORS.iter().find(|entry| entry.0 == built_in);
    successor.map(|entry| entry.1).ok_or_else(|| format!("no volume plugin matched name: {name}"))
}

/// `users` are the pods that name the claim.
pub(super) fn ask(claim: &Document, classes: &[Document], users: &[Arc<Pod>]) -> Plan {
    let (mut plan, mut next) = (Plan::default(), claim.value.clone());
    if let Some(class) = default_class(classes).filter(|_| storage_class(&claim.root()).is_none()) {
        next["spec"]["storageClassName"] = class.name().into();
        return Plan::of(Write::replace(claim, next));
    }
    let event = if waits_for_pod(claim, classes) && claim.annotation("volume.kubernetes.io/selected-node").is_none() {
        match users.iter().find(|pod| pod.node.is_empty() && !pod.has_ended()) {
            Some(pod) => {
                Event::normal(claim, "WaitForPodScheduled", format!("waiting for pod {} to be scheduled", pod.name()))
            }
            None => {
                Event::normal(claim, "WaitForFirstConsumer", "waiting for first consumer to be created before binding")
            }
        }
    } else if class_of(claim).is_empty() {
        Event::normal(
            claim,
            "FailedBinding",
            "no persistent volumes available for this claim and no storage class is set",
        )
    } else {
        match provisioner(claim, classes) {
            Err(why) => Event::warning(claim, "ProvisioningFailed", why),
            Ok(name) => {
                for annotation in
                    ["volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner"]
                {
                    next["metadata"]["annotations"][annotation] = name.into();
                }
                plan.write_all(Write::replace(claim, next));
                let message = format!(
                    "Waiting for a volume to be created either by the external provisioner '{name}' or manually by the \
                     system administrator. If none comes, check that the provisioner runs."
                );
                Event::normal(claim, "ExternalProvisioning", message)
            }
        }
    };
    plan.event(event);
    plan
}
