//! `events.k8s.io`: the newer version of Events.

mod event;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    vec![event::resource()]
}
