//! `node.k8s.io`: container runtimes.

mod runtime_class;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    vec![runtime_class::resource()]
}
