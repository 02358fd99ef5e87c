//! `autoscaling`: horizontal pod autoscalers.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
