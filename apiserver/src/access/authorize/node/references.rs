//! The places where a pod or a persistent volume names another object.

use coracle_registry::meta;
use coracle_schema::Value;

use super::relation::Relation;
use crate::base::values::{items, text};

const MIRROR: &str = "kubernetes.io/config.mirror";

/// Paths below a pod. A list on the way stands for each of its items, and `CONTAINERS` for containers of every sort.
const SECRETS: &[&str] = &[
    "spec.imagePullSecrets.name",
    "spec.CONTAINERS.env.valueFrom.secretKeyRef.name",
    "spec.CONTAINERS.envFrom.secretRef.name",
    "spec.volumes.azureFile.secretName",
    "spec.volumes.cephfs.secretRef.name",
    "spec.volumes.cinder.secretRef.name",
    "spec.volumes.csi.nodePublishSecretRef.name",
    "spec.volumes.flexVolume.secretRef.name",
    "spec.volumes.iscsi.secretRef.name",
    "spec.volumes.projected.sources.secret.name",
    "spec.volumes.rbd.secretRef.name",
    "spec.volumes.scaleIO.secretRef.name",
    "spec.volumes.secret.secretName",
    "spec.volumes.storageos.secretRef.name",
];
const CONFIG_MAPS: &[&str] = &[
    "spec.CONTAINERS.env.valueFrom.configMapKeyRef.name",
    "spec.CONTAINERS.envFrom.configMapRef.name",
    "spec.volumes.configMap.name",
    "spec.volumes.projected.sources.configMap.name",
];

/// A source of a persistent volume, and its reference to a Secret. Those of a CSI controller are not for nodes.
const VOLUME_SECRETS: &[(&str, &str)] = &[
    ("cephfs", "secretRef"),
    ("cinder", "secretRef"),
    ("csi", "nodeExpandSecretRef"),
    ("csi", "nodePublishSecretRef"),
    ("csi", "nodeStageSecretRef"),
    ("flexVolume", "secretRef"),
    ("iscsi", "secretRef"),
    ("rbd", "secretRef"),
    ("scaleIO", "secretRef"),
    ("storageos", "secretRef"),
];

fn leads_to(value: &Value, path: &str, name: &str) -> bool {
    let (field, rest) = path.split_once('.').unwrap_or((path, ""));
    match (value, field) {
        (Value::Array(items), _) => items.iter().any(|item| leads_to(item, path, name)),
        (Value::Object(_), "CONTAINERS") => ["containers", "initContainers", "ephemeralContainers"]
            .iter()
            .any(|sort| leads_to(&value[sort], rest, name)),
        (Value::Object(_), _) => leads_to(&value[field], rest, name),
        _ => path.is_empty() && value == name,
    }
}

/// Whether a pod needs an object of its own namespace.
pub(super) fn of_pod(pod: &Value, relation: Relation, name: &str) -> bool {
    // A node writes mirror pods itself, so they must not earn it anything.
    if !pod["metadata"]["annotations"][MIRROR].is_null() {
        return false;
    }
    let at = |path: &str| leads_to(pod, path, name);
    match relation {
        Relation::Secret => SECRETS.iter().copied().any(at),
        Relation::ConfigMap => CONFIG_MAPS.iter().copied().any(at),
        Relation::ServiceAccount => at("spec.serviceAccountName"),
        Relation::VolumeClaim => {
            let volume = name.strip_prefix(meta(pod, "name")).and_then(|rest| rest.strip_prefix('-'));
            at("spec.volumes.persistentVolumeClaim.claimName")
                || items(&pod["spec"]["volumes"]).any(|it| !it["ephemeral"].is_null() && it["name"].as_str() == volume)
        }
        Relation::ResourceClaim => {
            // A node writes the status, so that counts only for claims which the spec leaves to a template.
            let made_for = |claim: &Value| {
                let status = items(&pod["status"]["resourceClaimStatuses"]).find(|it| it["name"] == claim["name"]);
                !claim["resourceClaimTemplateName"].is_null()
                    && status.is_some_and(|it| it["resourceClaimName"] == name)
            };
            at("spec.resourceClaims.resourceClaimName")
                // The scheduler makes this one. NodeRestriction keeps a node from naming another.
                || at("status.extendedResourceClaimStatus.resourceClaimName")
                || items(&pod["spec"]["resourceClaims"]).any(made_for)
        }
        _ => false,
    }
}

/// Whether mounting a volume takes this Secret. A reference without a namespace is to that of the claim.
pub(super) fn of_volume(volume: &Value, namespace: &str, name: &str) -> bool {
    let spec = &volume["spec"];
    let is_it = |given_name: &Value, given_namespace: &Value| {
        let implied = text(given_namespace).is_empty();
        given_name == name && if implied { &spec["claimRef"]["namespace"] } else { given_namespace } == namespace
    };
    is_it(&spec["azureFile"]["secretName"], &spec["azureFile"]["secretNamespace"])
        || VOLUME_SECRETS
            .iter()
            .map(|(source, field)| &spec[source][field])
            .any(|it| is_it(&it["name"], &it["namespace"]))
}
