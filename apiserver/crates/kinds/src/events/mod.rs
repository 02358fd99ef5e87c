//! `events.k8s.io`: the newer face of Events.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
