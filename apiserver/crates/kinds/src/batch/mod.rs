//! `batch`: workloads that run to completion.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
