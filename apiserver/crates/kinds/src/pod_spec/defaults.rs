//! The defaults of a pod's spec. Controllers hash defaulted templates, so each one has to be exact.

use coracle_schema::{Editor, Members};

use super::{CONTAINER_LISTS, image};
use crate::core::claim_spec;
use crate::rules::{resources, volume_sources};
use crate::{Feature, Release};

const FILE_MODE: i64 = 0o644;

/// The forerunners of `spec.initContainers`, which very old kubelets would still act on.
const RETIRED_ANNOTATIONS: [&str; 4] = [
    "pod.alpha.kubernetes.io/init-containers",
    "pod.beta.kubernetes.io/init-containers",
    "pod.alpha.kubernetes.io/init-container-statuses",
    "pod.beta.kubernetes.io/init-container-statuses",
];

pub(crate) fn set_template_defaults(pod: &mut Editor<'_>, release: Release) {
    if pod.get("metadata.annotations").keys().any(|key| RETIRED_ANNOTATIONS.contains(&key)) {
        RETIRED_ANNOTATIONS.iter().for_each(|key| drop(pod.remove_key("metadata.annotations", key)));
    }
    let mut spec = pod.edit("spec");
    spec.default("dnsPolicy", "ClusterFirst");
    spec.default("restartPolicy", "Always");
    spec.default("securityContext", Members::new());
    spec.default("terminationGracePeriodSeconds", 30);
    spec.default("schedulerName", "default-scheduler");

    // `serviceAccount` is an old name for the same field.
    let [name, old_name] = ["serviceAccountName", "serviceAccount"].map(|field| spec.get(field));
    if name.str() != old_name.str() {
        let account = if name.is_empty() { old_name } else { name }.value().clone();
        spec.set("serviceAccountName", account.clone());
        spec.set("serviceAccount", account);
    }

    spec.each("volumes", |volume| {
        default_volume(volume);
        if release.has(Feature::ImageVolume) {
            volume.with("image", |source| default_pull_policy(source, "reference", "pullPolicy"));
        }
    });
    for list in CONTAINER_LISTS {
        spec.each(list, default_container);
    }
    for list in ["overhead", "resources.limits", "resources.requests"] {
        resources::round_up(&mut spec, list);
    }
}

fn default_pull_policy(holder: &mut Editor<'_>, image: &str, policy: &str) {
    if holder.get(policy).is_empty() {
        let floats = image::is_latest(holder.get(image).str());
        holder.set(policy, if floats { "Always" } else { "IfNotPresent" });
    }
}

fn default_container(container: &mut Editor<'_>) {
    default_pull_policy(container, "image", "imagePullPolicy");
    container.default("terminationMessagePath", "/dev/termination-log");
    container.default("terminationMessagePolicy", "File");
    container.each("ports", |port| port.default("protocol", "TCP"));
    container.each("env", |variable| {
        variable.with("valueFrom", |source| {
            default_field_ref(source);
            source.with("fileKeyRef", |file| file.default("optional", false));
        });
    });
    container
        .with("resources", |amounts| ["limits", "requests"].iter().for_each(|list| resources::round_up(amounts, list)));
    for probe in ["livenessProbe", "readinessProbe", "startupProbe"] {
        container.with(probe, default_probe);
    }
    container.with("lifecycle", |hooks| {
        hooks.with("postStart.httpGet", default_http_get);
        hooks.with("preStop.httpGet", default_http_get);
    });
}

fn default_probe(probe: &mut Editor<'_>) {
    for (field, value) in
        [("timeoutSeconds", 1), ("periodSeconds", 10), ("successThreshold", 1), ("failureThreshold", 3)]
    {
        probe.default(field, value);
    }
    probe.with("httpGet", default_http_get);
    probe.with("grpc", |grpc| grpc.default("service", ""));
}

fn default_http_get(action: &mut Editor<'_>) {
    action.default("path", "/");
    action.default("scheme", "HTTP");
}

fn default_field_ref(holder: &mut Editor<'_>) {
    holder.with("fieldRef", |reference| reference.default("apiVersion", "v1"));
}

fn default_volume(volume: &mut Editor<'_>) {
    if volume.view().entries().all(|(field, source)| field == "name" || !source.exists()) {
        volume.set("emptyDir", Members::new());
    }
    volume_sources::set_defaults(volume);
    for source in ["secret", "configMap", "downwardAPI", "projected"] {
        volume.with(source, |source| source.default("defaultMode", FILE_MODE));
    }
    volume.each("downwardAPI.items", default_field_ref);
    volume.each("projected.sources", |source| {
        source.each("downwardAPI.items", default_field_ref);
        source.with("serviceAccountToken", |token| token.default("expirationSeconds", 3600));
    });
    volume.with("ephemeral.volumeClaimTemplate", |claim| claim_spec::set_spec_defaults(&mut claim.edit("spec")));
}
