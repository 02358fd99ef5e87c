//! What an update may change in a Job's template: a queue can place and size a suspended Job before it lets it run.

use coracle_schema::{Cursor, Editor};

use super::job_status::holds;
use crate::workload::TEMPLATE;
use crate::{Feature, FieldErrors};

const SCHEDULING_FIELDS: [&str; 6] = [
    "metadata.labels",
    "metadata.annotations",
    "spec.affinity.nodeAffinity",
    "spec.nodeSelector",
    "spec.tolerations",
    "spec.schedulingGates",
];

pub(super) fn validate_update(job: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    let (release, template) = (errors.release(), job.get(TEMPLATE));
    let (is_suspended, has_started) = (old.get("spec.suspend").bool(), old.get("status.startTime").exists());
    let is_at_rest = is_suspended && old.get("status.active").int() == 0 && (!has_started || holds(old, "Suspended"));
    let may_move = match release.has(Feature::MutableSchedulingDirectivesForSuspendedJobs) {
        true => is_at_rest,
        false => is_suspended && !has_started,
    };
    let may_resize = is_at_rest && release.has(Feature::MutablePodResourcesForSuspendedJobs);

    let mut allowed = old.get(TEMPLATE).value().clone();
    let mut editor = Editor::new(&mut allowed, template.ty());
    if may_move {
        SCHEDULING_FIELDS.iter().for_each(|field| editor.copy(field, &template));
        if editor.get("spec.affinity").is_empty() && template.get("spec.affinity").is_empty() {
            editor.copy("spec.affinity", &template);
        }
    }
    if !may_resize {
        return errors.immutable(&template, &editor.view());
    }
    for list in ["spec.containers", "spec.initContainers"] {
        let mut wanted = template.get(list).items();
        editor.each(list, |container| wanted.next().iter().for_each(|wanted| container.copy("resources", wanted)));
    }
    errors.immutable(&template.get("spec"), &editor.get("spec"));
}
