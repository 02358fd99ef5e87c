//! The volume from which a pod's programs take their token, the cluster's CA and their namespace.

use std::sync::LazyLock;

use coracle_registry::generate_name;
use coracle_schema::{Editor, Value, json, normalized_part};

const PREFIX: &str = "kube-api-access-";
const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// By these odd seconds the token issuer knows a token that the pod's author did not ask for, and may extend it.
const LIFETIME_SECONDS: i64 = 3607;

static MOUNT: LazyLock<Value> =
    LazyLock::new(|| normalized_part(json!({"readOnly": true, "mountPath": MOUNT_PATH}), "api.core.v1.VolumeMount"));
static VOLUME: LazyLock<Value> = LazyLock::new(|| {
    let namespace = json!({"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}});
    let sources = json!([
        {"serviceAccountToken": {"path": "token", "expirationSeconds": LIFETIME_SECONDS}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [namespace]}},
    ]);
    normalized_part(json!({"projected": {"defaultMode": 0o644, "sources": sources}}), "api.core.v1.Volume")
});

/// Mounts it in each container that has nothing at its path. A second call only serves containers added since.
pub(super) fn mount(pod: &mut Editor<'_>) {
    let existing = (pod.get("spec.volumes").items().map(|volume| volume.get("name").str()))
        .find(|name| name.starts_with(PREFIX))
        .map(str::to_owned);
    let name = existing.clone().unwrap_or_else(|| generate_name(PREFIX));
    let mut mounted = false;
    for list in ["spec.initContainers", "spec.containers"] {
        pod.each(list, |container| {
            if !container.get("volumeMounts").items().any(|mount| mount.get("mountPath").str() == MOUNT_PATH) {
                container.push("volumeMounts", named(&MOUNT, &name));
                mounted = true;
            }
        });
    }
    if mounted && existing.is_none() {
        pod.push("spec.volumes", named(&VOLUME, &name));
    }
}

fn named(pattern: &Value, name: &str) -> Value {
    let mut named = pattern.clone();
    named["name"] = name.into();
    named
}
