//! Advice on a valid pod or template: what is deprecated, has no effect, or is probably a mistake.

use coracle_schema::Cursor;
use foldhash::HashSet;

use super::profiles::{self, APP_ARMOR_FIELD, CONTAINER_SECCOMP, POD_SECCOMP};
use super::{Holder, affinity, all_containers, env, overlaps, ports};
use crate::core::claim_spec;
use crate::rules::network;
use crate::rules::resources::fractional_bytes;

/// More would not fit in a response's headers.
pub(super) const MAX_WARNINGS: usize = 1000;

const DEAD_ANNOTATIONS: [(&str, &str, &str); 3] = [
    ("scheduler.alpha.kubernetes.io/critical-pod", "v1.16", "priorityClassName"),
    ("security.alpha.kubernetes.io/sysctls", "v1.11", "sysctls"),
    ("security.alpha.kubernetes.io/unsafe-sysctls", "v1.11", "sysctls"),
];

const DEPRECATED_VOLUMES: [(&str, &str); 9] = [
    ("photonPersistentDisk", "v1.11, non-functional in v1.16+"),
    ("gitRepo", "v1.11, and disabled by default in v1.33+"),
    ("scaleIO", "v1.16, non-functional in v1.22+"),
    ("flocker", "v1.22, non-functional in v1.25+"),
    ("storageos", "v1.22, non-functional in v1.25+"),
    ("quobyte", "v1.22, non-functional in v1.25+"),
    ("glusterfs", "v1.25, non-functional in v1.26+"),
    ("cephfs", "v1.28, non-functional in v1.31+"),
    ("rbd", "v1.28, non-functional in v1.31+"),
];

pub(crate) fn warnings(pod: &Cursor<'_>, holder: Holder) -> Vec<String> {
    let (spec, annotations) = (&pod.get("spec"), pod.get("metadata.annotations"));
    let mut all = Vec::new();
    let out = &mut all;
    affinity::warn_of_nodes(spec, out);
    for (key, since, successor) in DEAD_ANNOTATIONS {
        out.extend(dead_annotation(&annotations.key(key), since, successor));
    }
    spec.get("volumes").items().for_each(|volume| warn_of_volume(&volume, out));
    spec.get("volumes").items().for_each(|volume| overlaps::warn(&volume, out));
    warn_of_repeats(&spec.get("hostAliases"), "ip", out);
    warn_of_repeats(&spec.get("imagePullSecrets"), "name", out);
    let unnamed = spec.get("imagePullSecrets").items().map(|secret| secret.get("name")).filter(Cursor::is_empty);
    out.extend(unnamed.map(|name| format!(r#"{}: invalid empty name """#, name.path())));
    for name in ["memory", "ephemeral-storage"] {
        out.extend(fractional_bytes(&spec.get("overhead").key(name)));
    }
    out.extend(seccomp_warning(&annotations.key(POD_SECCOMP), spec));

    let has_profiles = profiles::are_annotated(pod);
    for container in all_containers(spec) {
        if has_profiles {
            out.extend(seccomp_warning(&profiles::annotation(pod, CONTAINER_SECCOMP, &container), &container));
        }
        // A pod is warned on arrival, before its annotations are copied to the fields.
        if has_profiles
            && holder == Holder::Template
            && ![spec, &container].iter().any(|one| one.get(APP_ARMOR_FIELD).exists())
        {
            out.extend(profiles::app_armor_warning(pod, &container));
        }
        for name in ["memory", "ephemeral-storage"] {
            let lists = ["resources.limits", "resources.requests"].iter();
            out.extend(lists.filter_map(|list| fractional_bytes(&container.get(list).key(name))));
        }
        env::warn(&container, out);
    }
    ports::warn(spec, out);
    let grace_period = spec.get("terminationGracePeriodSeconds");
    if grace_period.int() < 0 {
        out.push(format!(
            "{}: must be >= 0; negative values are invalid and will be treated as 1",
            grace_period.path()
        ));
    }
    affinity::warn_of_pods(spec, out);
    let aliases = spec.get("hostAliases").items().map(|alias| alias.get("ip"));
    out.extend(spec.get("dnsConfig.nameservers").items().chain(aliases).flat_map(|ip| network::ip_warnings(&ip)));

    let mut seen = HashSet::default();
    all.into_iter().filter(|warning| seen.insert(warning.clone())).take(MAX_WARNINGS).collect()
}

fn dead_annotation(annotation: &Cursor<'_>, since: &str, successor: &str) -> Option<String> {
    let path = annotation.path();
    annotation.exists().then(|| format!("{path}: non-functional in {since}+; use the {successor:?} field instead"))
}

fn seccomp_warning(annotation: &Cursor<'_>, holder: &Cursor<'_>) -> Option<String> {
    dead_annotation(annotation, "v1.27", "seccompProfile")
        .filter(|_| !holder.get("securityContext.seccompProfile").exists())
}

fn warn_of_volume(volume: &Cursor<'_>, warnings: &mut Vec<String>) {
    for (source, fate) in DEPRECATED_VOLUMES.iter().filter(|(source, _)| volume.get(source).exists()) {
        let spelling = if *source == "storageos" { "storageOS" } else { source };
        warnings.push(format!("{}.{spelling}: deprecated in {fate}", volume.path()));
    }
    if let Some(claim) = volume.get("ephemeral.volumeClaimTemplate.spec").present() {
        warnings.extend(claim_spec::spec_warnings(&claim));
    }
}

fn warn_of_repeats(list: &Cursor<'_>, key: &str, warnings: &mut Vec<String>) {
    let mut seen = HashSet::default();
    for field in list.items().map(|item| item.get(key)).filter(|field| !seen.insert(field.str())) {
        warnings.push(format!("{}: duplicate {key} {:?}", field.path(), field.str()));
    }
}
