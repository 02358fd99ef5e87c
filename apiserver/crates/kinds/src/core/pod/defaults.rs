//! The defaults that a Pod gets and a template does not, so that templates keep their hashes.

use coracle_schema::{Editor, json};

use super::pod_level::{self, LIMITS, REQUESTS, request_limits};
use crate::pod_spec::set_template_defaults;
use crate::rules::resources::round_up;
use crate::{Feature, Release};

pub(super) const STATUS_LISTS: [&str; 3] = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];

pub(super) fn set(pod: &mut Editor<'_>, release: Release) {
    let mut spec = pod.edit("spec");
    spec.default("enableServiceLinks", true);
    if spec.get("terminationGracePeriodSeconds").int() < 0 {
        spec.set("terminationGracePeriodSeconds", 1);
    }
    let host_network = spec.get("hostNetwork").bool();
    for list in ["containers", "initContainers"] {
        spec.each(list, |container| {
            request_limits(container, |_| true);
            if host_network {
                container.each("ports", |port| port.default("hostPort", port.get("containerPort").int()));
            }
        });
    }
    if !release.has(Feature::PodLevelResourcesFixDefaulting) {
        pod_level::complete_on_arrival(&mut spec);
    }
    set_template_defaults(pod, release);
    pod.with("status", set_status);
}

fn set_status(status: &mut Editor<'_>) {
    // `podIP` repeats the first of `podIPs`. If they differ, it was written by a client that knows only the former.
    let (single, first) = (status.get("podIP"), status.get("podIPs").index(0).get("ip"));
    if single.is_empty() && !first.is_empty() {
        status.set("podIP", first.str().to_owned());
    } else if single.str() != first.str() {
        status.set("podIPs", json!([{"ip": single.str()}]));
    }
    let round =
        |holder: &mut Editor<'_>| ["allocatedResources", LIMITS, REQUESTS].iter().for_each(|it| round_up(holder, it));
    round(status);
    STATUS_LISTS.iter().for_each(|list| status.each(list, round));
}
