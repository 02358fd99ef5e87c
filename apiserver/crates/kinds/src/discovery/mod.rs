//! The `discovery.k8s.io` group.

mod endpoint_slice;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    vec![endpoint_slice::resource()]
}
