//! `resource.k8s.io`: devices, and the claims that pods have on them.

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

use crate::Resource;

const API_VERSION: &str = "resource.k8s.io/v1";

pub(crate) fn resources() -> Vec<Resource> {
    [device_class::resource(), claim::resource(), claim_template::resource(), slice::resource()]
        .map(|resource| Resource { returns_deleted: true, ..resource })
        .into()
}
