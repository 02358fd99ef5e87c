//! `pods/status`: what kubelets, the scheduler and readiness controllers report.

use std::collections::{HashMap, VecDeque};

use coracle_schema::{Cursor, Editor};

use super::defaults::STATUS_LISTS;
use super::{devices, revival};
use crate::gate::{self, Gate};
use crate::pod_spec::{annotations, is_windows, security};
use crate::rules::{names, network};
use crate::{CauseType, Context, Feature, FieldErrors, Release, Strategy};

const GATES: &[Gate] = &[
    Gate(Feature::CSIVolumeHealth, &["volumeHealth"]),
    Gate(Feature::DRAExtendedResource, &["extendedResourceClaimStatus"]),
    Gate(Feature::DRANodeAllocatableResources, &["nodeAllocatableResourceClaimStatuses"]),
    Gate(Feature::InPlacePodLevelResourcesVerticalScaling, &["allocatedResources|resources"]),
    Gate(
        Feature::ImageVolumeWithDigest,
        &["containerStatuses|initContainerStatuses|ephemeralContainerStatuses[].volumeMounts[].volumeStatus"],
    ),
    Gate(
        Feature::ResourceHealthStatus,
        &["containerStatuses|initContainerStatuses|ephemeralContainerStatuses[].allocatedResourcesStatus"],
    ),
    Gate(
        Feature::ResourceHealthStatusMessage,
        &["containerStatuses|initContainerStatuses[].allocatedResourcesStatus[].resources[].message"],
    ),
];

/// A client that does not know these leaves them out, and the pod would lose its devices.
const CLAIM_FIELDS: [&str; 3] =
    ["resourceClaimStatuses", "extendedResourceClaimStatus", "nodeAllocatableResourceClaimStatuses"];

pub(super) struct Status;

impl Strategy for Status {
    fn prepare_update(&self, pod: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        pod.copy("spec", old);
        pod.copy("metadata.ownerReferences", old);
        pod.remove("metadata.deletionTimestamp");
        let (mut status, old) = (pod.edit("status"), old.get("status"));
        status.default("qosClass", old.get("qosClass").str());
        keep_observed_generations(&mut status, &old);
        for field in CLAIM_FIELDS {
            if old.get(field).exists() && !status.view().is_given(field) {
                status.copy(field, &old);
            }
        }
        gate::apply_all(GATES, &mut status, Some(&old), context.release);
    }

    fn validate_update(&self, pod: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        let (spec, status, old_status) = (pod.get("spec"), pod.get("status"), old.get("status"));
        annotations::validate_unchanged(&pod.get("metadata.annotations"), &old.get("metadata.annotations"), errors);
        annotations::validate(&pod.get("metadata.annotations"), &spec, errors);
        for condition in status.get("conditions").items() {
            validate_observed_generation(&condition, errors);
            errors.check(&condition.get("type").at(condition.path().child("Type")), names::qualified_name);
        }
        if let Some(node) = status.get("nominatedNodeName").present() {
            errors.check(&node, names::dns_subdomain);
            if errors.release().has(Feature::ClearingNominatedNodeNameAfterBinding)
                && spec.get("nodeName").exists()
                && !node.same(&old_status.get("nominatedNodeName"))
            {
                errors.forbidden(node, "may not be set on pods that are already bound to a node");
            }
        }
        validate_observed_generation(&status, errors);
        errors.immutable(&status.get("qosClass"), &old_status.get("qosClass"));
        STATUS_LISTS.iter().for_each(|list| revival::validate(&spec, &status, &old_status, list, errors));
        devices::validate(&status, &spec, errors);

        validate_addresses(&status.get("podIPs"), errors);
        if let Some(first) = status.get("hostIPs").items().next().map(|first| first.get("ip"))
            && first.str() != status.get("hostIP").str()
        {
            errors.invalid(&first, "must be equal to `hostIP`");
        }
        validate_addresses(&status.get("hostIPs"), errors);

        let containers = STATUS_LISTS.iter().flat_map(|list| status.get(list).items());
        for user in containers.filter_map(|container| container.get("user.linux").present()) {
            if is_windows(&spec) {
                errors.forbidden(user, "cannot be set for a windows pod");
            } else {
                let ids = [user.get("uid"), user.get("gid")].into_iter().chain(user.get("supplementalGroups").items());
                ids.for_each(|id| security::validate_id(&id, errors));
            }
        }
    }

    fn warnings(&self, pod: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let addresses = pod.get("status.podIPs").items().chain(pod.get("status.hostIPs").items());
        addresses.flat_map(|address| network::ip_warnings(&address.get("ip"))).collect()
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec", "metadata.deletionTimestamp", "metadata.ownerReferences"]
    }
}

/// A client that predates `observedGeneration` must not wipe it.
fn keep_observed_generations(status: &mut Editor<'_>, old: &Cursor<'_>) {
    const FIELD: &str = "observedGeneration";
    status.default(FIELD, old.get(FIELD).int());
    let mut by_type: HashMap<&str, VecDeque<i64>> = HashMap::new();
    for condition in old.get("conditions").items() {
        by_type.entry(condition.get("type").str()).or_default().push_back(condition.get(FIELD).int());
    }
    status.each("conditions", |condition| {
        let before = by_type.get_mut(condition.get("type").str()).and_then(VecDeque::pop_front);
        condition.default(FIELD, before.unwrap_or_default());
    });
}

fn validate_observed_generation(holder: &Cursor<'_>, errors: &mut FieldErrors) {
    if holder.get("observedGeneration").int() < 0 {
        errors.invalid(&holder.get("observedGeneration"), "must be a non-negative integer");
    }
}

fn validate_addresses(list: &Cursor<'_>, errors: &mut FieldErrors) {
    for address in list.items() {
        network::validate_legacy_ip(&address.get("ip").at(&address), errors);
    }
    if list.len() < 2 {
        return;
    }
    let texts: Vec<&str> = list.items().map(|address| address.get("ip").str()).collect();
    if let Some((index, text)) = texts.iter().enumerate().find(|(_, text)| network::parse_ip(text).is_none()) {
        let problem = format!("failed to check for dual stack with error:invalid IP[{index}]: {text}");
        errors.add(CauseType::Internal, list, None, problem);
    }
    let families: Vec<_> = texts.iter().map(|text| network::parse_ip(text).map(|address| address.is_ipv4())).collect();
    if !matches!(families[..], [Some(first), Some(second)] if first != second) {
        errors.invalid(list, "may specify no more than one IP for each IP family");
    }
}
