//! `scheduling.k8s.io`: priorities of pods.

mod priority_class;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    vec![priority_class::resource()]
}
