//! `node.k8s.io`: container runtimes.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
