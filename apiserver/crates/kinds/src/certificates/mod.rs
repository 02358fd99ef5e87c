//! `certificates.k8s.io`: certificate requests.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
