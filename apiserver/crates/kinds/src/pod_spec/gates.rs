//! The gated fields of a pod's spec.

use coracle_schema::{Cursor, Editor};
use foldhash::HashSet;

use super::{CONTAINER_LISTS, is_sidecar};
use crate::gate::{self, Gate};
use crate::{Feature, Release};

/// Those for which it is enough to drop the fields.
const PLAIN: &[Gate] = &[
    Gate(Feature::HostnameOverride, &["hostnameOverride"]),
    Gate(Feature::ClusterTrustBundleProjection, &["volumes[].projected.sources[].clusterTrustBundle"]),
    Gate(Feature::PodCertificateRequest, &["volumes[].projected.sources[].podCertificate"]),
    Gate(Feature::EnvFiles, &["initContainers|containers|ephemeralContainers[].env[].valueFrom.fileKeyRef"]),
    Gate(Feature::GenericWorkload, &["schedulingGroup"]),
    Gate(Feature::EvictionRequestAPI, &["evictionResponders"]),
    Gate(Feature::EmptyDirVolumeMode, &["volumes[].emptyDir.mode"]),
    Gate(
        Feature::VolumeBindMountOptions,
        &["initContainers|containers|ephemeralContainers[].volumeMounts[].bindMountOptions"],
    ),
    Gate(
        Feature::AtomicWriteVolumeUserFields,
        &[
            "volumes[].secret.defaultUser|configMap.defaultUser|downwardAPI.defaultUser|projected.defaultUser",
            "volumes[].secret.items|configMap.items|downwardAPI.items[].user",
            "volumes[].projected.sources[].secret.items|configMap.items|downwardAPI.items[].user",
            "volumes[].projected.sources[].serviceAccountToken.user|clusterTrustBundle.user|podCertificate.user",
        ],
    ),
    Gate(
        Feature::GRPCContainerProbeTLS,
        &[
            "initContainers|containers|ephemeralContainers[].livenessProbe.grpc.mode|readinessProbe.grpc.mode|startupProbe.grpc.mode",
        ],
    ),
    Gate(
        Feature::H2CContainerProbe,
        &[
            "initContainers|containers|ephemeralContainers[].livenessProbe.httpGet.protocol|readinessProbe.httpGet.protocol|\
         startupProbe.httpGet.protocol|lifecycle.postStart.httpGet.protocol|lifecycle.preStop.httpGet.protocol",
        ],
    ),
];
const IMAGE_VOLUMES: Gate = Gate(Feature::ImageVolume, &["volumes[].image"]);
const STOP_SIGNALS: Gate =
    Gate(Feature::ContainerStopSignals, &["initContainers|containers|ephemeralContainers[].lifecycle.stopSignal"]);
const RESTART_RULES: Gate = Gate(
    Feature::ContainerRestartRules,
    &[
        "containers|ephemeralContainers[].restartPolicy",
        "initContainers|containers|ephemeralContainers[].restartPolicyRules",
    ],
);

/// Both are pods or templates.
pub(crate) fn apply_gates(pod: &mut Editor<'_>, old: Option<&Cursor<'_>>, release: Release) {
    let old = old.map(|old| old.get("spec"));
    let old = old.as_ref();
    pod.with("spec", |spec| {
        gate::apply_all(PLAIN, spec, old, release);
        if !IMAGE_VOLUMES.is_open(old, release) {
            drop_image_volumes(spec);
        }
        if !STOP_SIGNALS.is_open(old, release) {
            CONTAINER_LISTS.iter().for_each(|list| spec.each(list, drop_stop_signal));
        }
        let had_init_policy =
            old.is_some_and(|old| old.get("initContainers").items().any(|one| has_gated_policy(&one)));
        if !RESTART_RULES.is_open(old, release) && !had_init_policy {
            RESTART_RULES.drop_fields(spec);
            spec.each("initContainers", |container| {
                if has_gated_policy(&container.view()) {
                    container.remove("restartPolicy");
                }
            });
        }
    });
}

/// Of an init container.
fn has_gated_policy(container: &Cursor<'_>) -> bool {
    container.get("restartPolicy").exists() && !is_sidecar(container)
}

/// An image volume goes altogether, and its mounts with it.
fn drop_image_volumes(spec: &mut Editor<'_>) {
    let names: HashSet<String> = (spec.get("volumes").items())
        .filter(|volume| volume.get("image").exists())
        .map(|volume| volume.get("name").str().to_owned())
        .collect();
    if names.is_empty() {
        return;
    }
    spec.retain("volumes", |volume| !volume.get("image").exists());
    for list in CONTAINER_LISTS {
        spec.each(list, |container| container.retain("volumeMounts", |mount| !names.contains(mount.get("name").str())));
    }
}

fn drop_stop_signal(container: &mut Editor<'_>) {
    if container.remove("lifecycle.stopSignal").is_some() && container.get("lifecycle").is_empty() {
        container.remove("lifecycle");
    }
}
