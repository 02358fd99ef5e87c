//! The core group, served under `/api/v1`.

mod config_map;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    let mut resources = Vec::new();
    resources.push(config_map::resource());
    resources
}
