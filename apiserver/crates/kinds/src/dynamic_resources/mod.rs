//! `resource.k8s.io`: devices and claims on them.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
