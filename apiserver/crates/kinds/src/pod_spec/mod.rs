//! The rules of a pod's spec, which Pods and the templates of all workloads share.
//!
//! Functions take "a pod": a Pod or a PodTemplateSpec, since both have `metadata` and `spec`.

mod affinity;
pub(crate) mod annotations;
mod certificates;
mod containers;
mod defaults;
mod dns;
mod env;
mod field_refs;
mod gates;
mod image;
mod mounts;
mod operating_system;
mod overlaps;
mod ports;
mod probes;
pub(crate) mod profiles;
mod projections;
pub(crate) mod resources;
mod restarts;
pub(crate) mod security;
mod signals;
mod spec;
mod volumes;
mod warnings;

use coracle_schema::Cursor;

pub(crate) use self::containers::validate_image_padding;
pub(crate) use self::defaults::set_template_defaults;
pub(crate) use self::gates::apply_gates;
pub(crate) use self::restarts::RESTART_ALL;
pub(crate) use self::spec::validate_spec;
pub(crate) use self::warnings::warnings;
use crate::FieldErrors;
use crate::rules::labels;

/// The lists that hold containers, in the order in which their containers start.
pub(crate) const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

/// What a spec belongs to. A few rules are stricter for a pod that is about to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holder {
    Pod,
    Template,
}

pub(crate) fn all_containers<'a>(spec: &Cursor<'a>) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
    CONTAINER_LISTS.map(|list| spec.get(list)).into_iter().flat_map(|list| list.items())
}

/// Whether an init container keeps running beside the others.
pub(crate) fn is_sidecar(container: &Cursor<'_>) -> bool {
    container.get("restartPolicy").str() == "Always"
}

pub(crate) fn is_windows(spec: &Cursor<'_>) -> bool {
    spec.get("os.name").str() == "windows"
}

pub(crate) fn validate_template_metadata(template: &Cursor<'_>, errors: &mut FieldErrors) {
    // Causes leave out `metadata`.
    let metadata = template.get("metadata").at(template);
    labels::validate(&metadata.get("labels"), errors);
    labels::validate_annotations(&metadata.get("annotations"), errors);
    annotations::validate(&metadata.get("annotations"), &template.get("spec"), errors);
}

pub(crate) fn validate_template(template: &Cursor<'_>, errors: &mut FieldErrors) {
    let spec = template.get("spec");
    validate_template_metadata(template, errors);
    validate_spec(template, Holder::Template, errors);
    profiles::validate_agreement(template, errors);
    if !spec.get("ephemeralContainers").is_empty() {
        errors.forbidden(spec.get("ephemeralContainers"), "ephemeral containers not allowed in pod template");
    }
}

/// The warnings do not depend on the old template. Workloads leave them out when an update keeps the generation.
pub(crate) fn template_warnings(template: &Cursor<'_>, _old: Option<&Cursor<'_>>) -> Vec<String> {
    warnings(template, Holder::Template)
}

/// Those of a union's `members` that are set, with their names, in the order given.
fn set_members<'a>(union: &Cursor<'a>, members: &[&'static str]) -> Vec<(&'static str, Cursor<'a>)> {
    debug_assert!(members.iter().all(|member| union.ty().is_open() || union.ty().field(member).is_some()));
    // A union has many members, and a value one or two.
    let rank = |name: &str| members.iter().position(|member| *member == name);
    let mut ranks: Vec<usize> = union.keys().filter_map(rank).collect();
    ranks.sort_unstable();
    ranks.into_iter().filter_map(|rank| Some((members[rank], union.get(members[rank]).present()?))).collect()
}
