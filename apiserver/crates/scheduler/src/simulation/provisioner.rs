//! Makes volumes that hold nothing. It stops once the cluster has a real node, whose pods need real ones.

use coracle_cluster::{Cluster, Document, Index, Node, Plan, SIMULATED, Worker, Write, kinds};
use coracle_kinds::storage_class;
use coracle_registry::ApiError;
use coracle_runtime::Runtime;
use coracle_schema::{Text, Value, json};

use super::IDENTITY;
use crate::digest::SELECTED_NODE;

const CLASS: &str = "simulated";
const DRIVER: &str = "simulated.coracle.dev";
const IS_DEFAULT: &str = "storageclass.kubernetes.io/is-default-class";
/// The volume controller sets this on a claim that no existing volume serves.
const WANTED_FROM: &str = "volume.kubernetes.io/storage-provisioner";

fn is_real(node: Option<&Node>) -> bool {
    node.is_some_and(|node| !node.is_simulated())
}

async fn has_real_node(cluster: &Cluster) -> Result<bool, ApiError> {
    Ok(!cluster.nodes().synced().await?.filter("", |node| !node.is_simulated()).is_empty())
}

pub fn start(cluster: &Cluster, runtime: &Runtime, count: u16) {
    let classes = Worker::new(cluster, runtime, IDENTITY.with_queue("simulated-storage-class"));
    classes.trigger.now(CLASS);
    classes.start(move |cluster, _| keep_class(cluster, count > 0));

    let volumes = Worker::new(cluster, runtime, IDENTITY.with_queue("simulated-volumes"));
    volumes.on_change(&cluster.outlines(&kinds::VOLUMES), |trigger, _, new| {
        new.into_iter().filter(|it| it.labels.get(SIMULATED) == Some("true")).for_each(|it| trigger.now(&it.key));
    });
    volumes.start(reclaim);
    if count == 0 {
        return;
    }

    let (claims, all) =
        (Worker::new(cluster, runtime, IDENTITY.with_queue("simulated-claims")), cluster.outlines(&kinds::CLAIMS));
    claims.on_change(&all, |trigger, _, new| {
        new.into_iter().filter(|it| it.references(Index::Volume).next().is_none()).for_each(|it| trigger.now(&it.key));
    });
    let of_claims = claims.trigger.clone();
    classes.on_either(&cluster.outlines(&kinds::STORAGE_CLASSES), |trigger, _| trigger.now(CLASS));
    classes.on_change(&cluster.nodes(), move |trigger, old, new| {
        if is_real(old) != is_real(new) {
            trigger.now(CLASS);
            all.filter("", |claim| claim.references(Index::Volume).next().is_none())
                .iter()
                .for_each(|it| of_claims.now(&it.key));
        }
    });
    claims.start(provision);
}

/// Claims that name no class need a default one.
async fn keep_class(cluster: Cluster, has_nodes: bool) -> Result<Plan, ApiError> {
    let is_wanted = has_nodes && !has_real_node(&cluster).await?;
    let classes = cluster.list(&kinds::STORAGE_CLASSES, "").await?;
    let has_default = classes.iter().any(|class| class.annotation(IS_DEFAULT) == Some("true"));
    let metadata = json!({"name": CLASS, "labels": {SIMULATED: "true"}, "annotations": {IS_DEFAULT: "true"}});
    Ok(Plan::of(match classes.iter().find(|class| class.key == CLASS) {
        None if is_wanted && !has_default => {
            Some(Write::create(&kinds::STORAGE_CLASSES, json!({"metadata": metadata, "provisioner": DRIVER})))
        }
        Some(own) if !is_wanted && own.labels.get(SIMULATED).is_some() && !own.is_deleted() => Some(Write::delete(own)),
        _ => None,
    }))
}

async fn provision(cluster: Cluster, key: Text) -> Result<Plan, ApiError> {
    let is_due = |claim: &Document| {
        claim.annotation(WANTED_FROM).is_some() && claim.get("spec.volumeName").is_empty() && !claim.is_deleted()
    };
    let Some(claim) = cluster.get(&kinds::CLAIMS, &key).await?.filter(is_due) else { return Ok(Plan::default()) };
    let name = format!("pvc-{}", claim.uid);
    if has_real_node(&cluster).await? || cluster.get(&kinds::VOLUMES, &name).await?.is_some() {
        return Ok(Plan::default());
    }
    let class_name = storage_class(&claim.root()).unwrap_or_default();
    let class = cluster.get(&kinds::STORAGE_CLASSES, class_name).await?;
    let is_placed = |class: &Document| {
        class.value["volumeBindingMode"] != "WaitForFirstConsumer" || claim.annotation(SELECTED_NODE).is_some()
    };
    Ok(Plan::of(class.filter(is_placed).map(|class| Write::create(&kinds::VOLUMES, volume(&name, &claim, &class)))))
}

fn volume(name: &str, claim: &Document, class: &Document) -> Value {
    let spec = &claim.value["spec"];
    json!({
        "metadata": {
            "name": name,
            "labels": {SIMULATED: "true"},
            "annotations": {"pv.kubernetes.io/provisioned-by": class.value["provisioner"]},
        },
        "spec": {
            "capacity": {"storage": spec["resources"]["requests"]["storage"]},
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "volumeAttributesClassName": spec["volumeAttributesClassName"],
            "storageClassName": class.name(),
            "persistentVolumeReclaimPolicy": class.value["reclaimPolicy"],
            "claimRef": claim.reference(),
            "csi": {"driver": DRIVER, "volumeHandle": name},
        },
    })
}

async fn reclaim(cluster: Cluster, name: Text) -> Result<Plan, ApiError> {
    let is_due = |volume: &Document| {
        let spec = &volume.value["spec"];
        (spec["csi"]["driver"] == DRIVER && spec["persistentVolumeReclaimPolicy"] == "Delete")
            && (volume.get("status.phase").str() == "Released" && !volume.is_deleted())
    };
    Ok(Plan::of(cluster.get(&kinds::VOLUMES, &name).await?.filter(is_due).map(|it| Write::delete(&it).pinned())))
}
