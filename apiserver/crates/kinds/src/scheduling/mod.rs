//! `scheduling.k8s.io`: pod priorities.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
