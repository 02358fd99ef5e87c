//! `discovery.k8s.io`: endpoint slices.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
