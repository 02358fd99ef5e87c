//! `coordination.k8s.io`: leases.

mod lease;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    vec![lease::resource()]
}
