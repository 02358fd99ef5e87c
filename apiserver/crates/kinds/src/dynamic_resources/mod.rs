//! `resource.k8s.io`: devices, and the claims that pods have on them.

mod attributes;
mod binding;
mod capacity;
mod claim;
mod claim_status;
mod claim_template;
mod counters;
mod device_class;
mod identifiers;
mod placement;
mod requests;
mod selection;
mod slice;
mod taint_rule;
mod taints;

use crate::{Release, Resource};

const API_VERSION: &str = "resource.k8s.io/v1";

pub(crate) fn resources(release: Release) -> Vec<Resource> {
    let returning = |resource| Resource { returns_deleted: true, ..resource };
    vec![
        returning(device_class::resource()),
        taint_rule::resource(release),
        returning(claim::resource()),
        returning(claim_template::resource()),
        returning(slice::resource()),
    ]
}
