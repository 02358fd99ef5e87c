//! `apps`: workloads that keep pods running.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
