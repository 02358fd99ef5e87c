//! Fields behind feature gates that are off in 1.34. They are dropped without a word.

use std::collections::HashSet;

use coracle_schema::Editor;

use super::{CONTAINER_LISTS, is_sidecar};

pub(crate) fn drop_disabled(spec: &mut Editor<'_>) {
    spec.remove("hostnameOverride");

    // An image volume goes altogether, and its mounts with it.
    let image_volumes: HashSet<String> = (spec.get("volumes").items())
        .filter(|volume| volume.get("image").exists())
        .map(|volume| volume.get("name").str().to_owned())
        .collect();
    spec.retain("volumes", |volume| !volume.get("image").exists());
    spec.each("volumes", |volume| {
        volume.each("projected.sources", |source| {
            source.remove("clusterTrustBundle");
            source.remove("podCertificate");
        });
    });

    for list in CONTAINER_LISTS {
        spec.each(list, |container| {
            if list != "initContainers" || !is_sidecar(&container.view()) {
                container.remove("restartPolicy");
            }
            container.remove("restartPolicyRules");
            container.retain("volumeMounts", |mount| !image_volumes.contains(mount.get("name").str()));
            container.each("env", |variable| drop(variable.remove("valueFrom.fileKeyRef")));
            let dropped_signal = container.remove("lifecycle.stopSignal").is_some();
            if dropped_signal && container.get("lifecycle").is_empty() {
                container.remove("lifecycle");
            }
        });
    }
}
