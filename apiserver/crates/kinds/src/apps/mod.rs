//! The `apps` group: workloads that keep their pods running.

mod controller_revision;
mod daemon_set;
mod deployment;
pub(crate) mod replica_set;
mod stateful_set;

use crate::{Release, Resource, Strategy};

pub(crate) fn resources(release: Release) -> Vec<Resource> {
    vec![
        controller_revision::resource(),
        daemon_set::resource(),
        deployment::resource(),
        replica_set::resource(),
        stateful_set::resource(release),
    ]
}

fn workload(kind: &str, plural: &str, short_name: &str, strategy: impl Strategy) -> Resource {
    let resource = Resource { names_on_update: false, ..Resource::namespaced("apps/v1", kind, plural, strategy) };
    resource.short_names(&[short_name]).categories(&["all"])
}
