//! `flowcontrol.apiserver.k8s.io`: priority and fairness.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
