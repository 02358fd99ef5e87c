//! The `batch` group: workloads whose pods run to an end.

mod cron_job;
mod indexes;
mod job;
mod job_policies;
mod job_selector;
mod job_spec;
mod job_status;
mod job_template;
mod occurrences;
mod schedule;

pub use indexes::Indexes;
pub use occurrences::Schedule;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    vec![cron_job::resource(), job::resource()]
}
