//! `coordination.k8s.io`: leases.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
