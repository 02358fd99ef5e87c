//! The `autoscaling` group: HorizontalPodAutoscaler, which is stored in v2 and also served in v1.

mod annotations;
mod autoscaler;
mod behavior;
mod metrics;
mod table;
mod v1;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    vec![
        autoscaler::resource("autoscaling/v2"),
        autoscaler::resource("autoscaling/v1").stored_as("autoscaling/v2", v1::V1),
    ]
}
