//! The parts of a pod that several plugins look at.

use coracle_registry::{ApiError, Request, Subject};
use coracle_schema::{Cursor, Value};

pub(super) const MIRROR_ANNOTATION: &str = "kubernetes.io/config.mirror";

/// Where the objects of a collection keep the template of their pods.
pub(super) fn template_path(collection: &str) -> Option<&'static str> {
    match collection {
        "podtemplates" => Some("template"),
        "cronjobs.batch" => Some("spec.jobTemplate.spec.template"),
        "replicationcontrollers"
        | "replicasets.apps"
        | "deployments.apps"
        | "statefulsets.apps"
        | "daemonsets.apps"
        | "jobs.batch" => Some("spec.template"),
        _ => None,
    }
}

/// All of a pod's containers, in the order in which they start.
pub(super) fn containers<'a>(pod: &Cursor<'a>) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
    let lists = ["spec.initContainers", "spec.containers", "spec.ephemeralContainers"].map(|list| pod.get(list));
    lists.into_iter().flat_map(|list| list.items())
}

/// Those of the namespace that a pod is written to.
pub(super) async fn namespace_annotations(request: &Request<'_>) -> Result<Value, ApiError> {
    let name = &request.call.namespace;
    let namespace = request.source(("v1", "namespaces"))?.find("", name).await?;
    let namespace = namespace.ok_or_else(|| ApiError::not_found(Subject { group: "", kind: "namespaces", name }))?;
    Ok(namespace["metadata"]["annotations"].clone())
}

pub(super) fn is_mirror(pod: &Value) -> bool {
    !pod["metadata"]["annotations"][MIRROR_ANNOTATION].is_null()
}

/// The sources of all projected volumes.
pub(super) fn projections<'a>(pod: &Cursor<'a>) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
    pod.get("spec.volumes").items().flat_map(|volume| volume.get("projected.sources").items())
}

/// The field that says what kind of volume this is, such as `emptyDir`.
pub(super) fn volume_type<'a>(volume: &Cursor<'a>) -> &'a str {
    volume.keys().find(|field| *field != "name").unwrap_or("unknown")
}

pub(super) fn uses_secrets(pod: &Cursor<'_>) -> bool {
    let in_volume = |volume: Cursor<'_>| {
        let source = &volume.value()[volume_type(&volume)];
        [&source["secretName"], &source["secretRef"]["name"], &source["nodePublishSecretRef"]["name"]]
            .iter()
            .any(|name| name.as_str().is_some_and(|name| !name.is_empty()))
    };
    pod.get("spec.imagePullSecrets").items().any(|secret| !secret.get("name").is_empty())
        || in_environment(pod, "secretRef.name", "valueFrom.secretKeyRef.name")
        || pod.get("spec.volumes").items().any(in_volume)
        || projections(pod).any(|source| !source.get("secret.name").is_empty())
}

pub(super) fn uses_config_maps(pod: &Cursor<'_>) -> bool {
    in_environment(pod, "configMapRef.name", "valueFrom.configMapKeyRef.name")
        || pod.get("spec.volumes").items().chain(projections(pod)).any(|one| !one.get("configMap.name").is_empty())
}

fn in_environment(pod: &Cursor<'_>, whole: &str, one_key: &str) -> bool {
    containers(pod).any(|container| {
        container.get("envFrom").items().any(|source| !source.get(whole).is_empty())
            || container.get("env").items().any(|variable| !variable.get(one_key).is_empty())
    })
}
