//! `networking.k8s.io`: ingress, network policy and service addresses.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
