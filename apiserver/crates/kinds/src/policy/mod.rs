//! `policy`: limits on voluntary disruption.

mod pod_disruption_budget;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    vec![pod_disruption_budget::resource()]
}
