//! Has each CSI volume attached to the nodes whose pods use it, and detached from the others.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use coracle_cluster::{Cluster, Document, Event, Identity, Index, Node, Plan, Pod, Write, kinds};
use coracle_registry::ApiError;
use coracle_runtime::clock::Now;
use coracle_schema::{Text, Value, json};

use super::binder::claim_of;
use crate::Context;
use crate::memory::Memory;
use crate::nodes::is_out_of_service;

/// For how long a node that is not ready may go on saying that it has a volume mounted.
const UNMOUNT_PATIENCE: Duration = Duration::from_mins(6);

/// Since when the volume has not been wanted on each node that has it.
type Unwanted = BTreeMap<Text, Instant>;

/// A volume on one node.
#[derive(Default)]
struct Place {
    node: Option<Arc<Node>>,
    pods: Vec<Arc<Pod>>,
    attachment: Option<Document>,
}

/// The keys are the names of volumes.
pub(crate) fn start(context: &Context) {
    let (cluster, memory) = (&context.cluster, Memory::new());
    let worker =
        context.worker(Identity::controller("attachdetach", "attachdetach-controller", "attachdetach-controller"));
    let (volumes, attachments) = (cluster.outlines(&kinds::VOLUMES), cluster.outlines(&kinds::VOLUME_ATTACHMENTS));
    worker.on_either(&attachments, |trigger, it| it.references(Index::Volume).for_each(|volume| trigger.now(volume)));
    worker.on_either(&cluster.outlines(&kinds::CLAIMS), |trigger, it| {
        it.references(Index::Volume).for_each(|volume| trigger.now(volume))
    });
    let known = volumes.clone();
    let volumes_of =
        move |pod: &Pod| pod.volume_claim_keys().flat_map(|claim| known.find(Index::Claim, &claim)).collect::<Vec<_>>();
    let (pods, also_volumes_of) = (cluster.pods(), volumes_of.clone());
    worker.on_either(&pods, move |trigger, pod| volumes_of(pod).iter().for_each(|volume| trigger.soon(&volume.key)));
    worker.on_either(&cluster.nodes(), move |trigger, node| {
        let attached = attachments.find(Index::Node, &node.key);
        attached.iter().flat_map(|it| it.references(Index::Volume)).for_each(|volume| trigger.soon(volume));
        pods.find(Index::Node, &node.key)
            .iter()
            .flat_map(|pod| also_volumes_of(pod))
            .for_each(|it| trigger.soon(&it.key));
    });
    worker.on_either(&cluster.outlines(&kinds::CSI_DRIVERS), move |trigger, _| {
        volumes.all().iter().for_each(|it| trigger.soon(&it.key))
    });
    worker.on_each(&kinds::VOLUMES).start(move |cluster, key| gather(cluster, key, memory.clone()));
}

fn driver_and_handle(volume: &Document) -> [&str; 2] {
    ["spec.csi.driver", "spec.csi.volumeHandle"].map(|path| volume.get(path).str())
}

/// That in a node's status.
fn unique_name(volume: &Document) -> Text {
    format!("kubernetes.io/csi/{}", driver_and_handle(volume).join("^")).into()
}

/// Kubelets look an attachment up by this.
fn attachment_name(volume: &Document, node: &str) -> String {
    let [driver, handle] = driver_and_handle(volume);
    format!("csi-{}", hex::encode(openssl::sha::sha256([handle, driver, node].concat().as_bytes())))
}

async fn gather(cluster: Cluster, key: Text, memory: Memory<Unwanted>) -> Result<Plan, ApiError> {
    let Some(volume) = cluster.get(&kinds::VOLUMES, &key).await?.filter(|volume| volume.get("spec.csi").exists())
    else {
        memory.forget(&key);
        return Ok(Plan::default());
    };
    let (nodes, name, mut places) = (cluster.nodes(), unique_name(&volume), BTreeMap::<Text, Place>::new());
    for node in nodes.synced().await?.filter("", |node| node.volumes_attached.contains(&name)) {
        places.entry(node.key.clone()).or_default();
    }
    let driver = cluster.get(&kinds::CSI_DRIVERS, driver_and_handle(&volume)[0]).await?;
    if let Some((claim, uid)) =
        claim_of(&volume).filter(|_| driver.is_none_or(|it| it.get("spec.attachRequired").bool()))
    {
        let is_bound = |claim: &Document| claim.uid == uid && claim.get("spec.volumeName").str() == key;
        let claim =
            cluster.get(&kinds::CLAIMS, &claim).await?.filter(is_bound).map(|claim| claim.meta.key).unwrap_or_default();
        for pod in cluster.pods().synced().await?.find(Index::Claim, &claim) {
            if !pod.has_ended() && nodes.get(&pod.node).is_some_and(|node| node.has_managed_attachments) {
                places.entry(pod.node.clone()).or_default().pods.push(pod);
            }
        }
    }
    let attachments = cluster.outlines(&kinds::VOLUME_ATTACHMENTS).synced().await?.find(Index::Volume, &key);
    for attachment in cluster.get_each(&attachments).await? {
        let node = Text::from(attachment.get("spec.nodeName").str());
        // Any other is not of this controller's making.
        if attachment.name() == attachment_name(&volume, &node) {
            places.entry(node).or_default().attachment = Some(attachment);
        }
    }
    places.iter_mut().for_each(|(name, place)| place.node = nodes.get(name));
    places.retain(|_, place| place.node.as_ref().is_none_or(|node| node.has_managed_attachments));
    Ok(memory.with(&volume, |unwanted| reconcile(&volume, &places, unwanted, cluster.now())))
}

fn reconcile(volume: &Document, places: &BTreeMap<Text, Place>, unwanted: &mut Unwanted, now: Now) -> Plan {
    unwanted.retain(|node, _| places.get(node).is_some_and(|place| place.pods.is_empty()));
    let is_exclusive = !volume.get("spec.accessModes").strings().any(|mode| mode.ends_with("Many"));
    let (mut plan, mut is_taken) = (Plan::default(), places.values().any(|place| place.attachment.is_some()));
    for (node, place) in places {
        if place.pods.is_empty() {
            place.detach(volume, *unwanted.entry(node.clone()).or_insert(now.steady), now, &mut plan);
        } else if let Some(attachment) = &place.attachment {
            place.follow(volume, attachment, &mut plan);
        } else if is_exclusive && is_taken {
            let why = "Volume is already exclusively attached to one node and can't be attached to another";
            place.complain(format!("Multi-Attach error for volume {:?} {why}", volume.name()), &mut plan);
        } else {
            is_taken = true;
            let spec = json!({"attacher": driver_and_handle(volume)[0], "nodeName": node.as_str(), "source": {"persistentVolumeName": volume.name()}});
            plan.write_all(place.report(volume, false));
            plan.write(Write::create(
                &kinds::VOLUME_ATTACHMENTS,
                json!({"metadata": {"name": attachment_name(volume, node)}, "spec": spec}),
            ));
        }
    }
    plan
}

impl Place {
    /// The kubelet mounts only what its node's status lists as attached.
    fn report(&self, volume: &Document, is_attached: bool) -> Option<Write> {
        let name = unique_name(volume);
        let node = self.node.as_ref().filter(|node| node.volumes_attached.contains(&name) != is_attached)?;
        let change = move |node: &mut Value| {
            let listed = node["status"]["volumesAttached"].make_array();
            listed.retain(|entry| entry["name"] != name.as_str());
            listed.extend(is_attached.then(|| json!({"name": name.as_str(), "devicePath": ""})));
        };
        Some(Write::edit(node, change).through("status"))
    }

    fn complain(&self, message: String, plan: &mut Plan) {
        self.pods.iter().for_each(|pod| plan.event(Event::warning(pod, "FailedAttachVolume", message.as_str())));
    }

    fn follow(&self, volume: &Document, attachment: &Document, plan: &mut Plan) {
        let (name, is_attached) = (volume.name(), attachment.get("status.attached").bool() && !attachment.is_deleted());
        if let Some(write) = self.report(volume, is_attached) {
            plan.write(write);
            for pod in self.pods.iter().filter(|_| is_attached) {
                plan.event(Event::normal(
                    pod,
                    "SuccessfulAttachVolume",
                    format!("AttachVolume.Attach succeeded for volume {name:?} "),
                ));
            }
        }
        if let Some(why) = attachment.get("status.attachError.message").opt_str().filter(|_| !is_attached) {
            self.complain(format!("AttachVolume.Attach failed for volume {name:?} : {why}"), plan);
        }
    }

    fn detach(&self, volume: &Document, since: Instant, now: Now, plan: &mut Plan) {
        let mounted_on = self.node.as_ref().filter(|node| node.volumes_in_use.contains(&unique_name(volume)));
        if mounted_on.is_none_or(|node| {
            is_out_of_service(node) || (!node.is_ready() && plan.has_elapsed(UNMOUNT_PATIENCE, since, now))
        }) {
            // It is void if the kubelet has begun to use the volume meanwhile.
            plan.write_all(self.report(volume, false).map(Write::pinned));
            plan.write_all(self.attachment.as_ref().filter(|it| !it.is_deleted()).map(|it| Write::delete(it)));
        }
    }
}
