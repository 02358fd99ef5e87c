//! `storage.k8s.io`: storage classes and CSI.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
