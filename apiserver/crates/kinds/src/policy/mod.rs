//! `policy`: limits on voluntary disruption.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
