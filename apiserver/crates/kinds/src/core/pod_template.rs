//! PodTemplate: a template that is stored on its own.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::generation;
use crate::workload::{self, table};
use crate::{Context, FieldErrors, Release, Resource, Strategy, pod_spec};

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Containers", "The names of the containers in the template."),
    Column::string("Images", "The images of the containers in the template."),
    Column::string("Pod Labels", "The labels that pods made from the template get."),
];

pub(super) fn resource() -> Resource {
    Resource {
        names_on_update: false,
        returns_deleted: true,
        ..Resource::namespaced("v1", "PodTemplate", "podtemplates", PodTemplate)
    }
}

struct PodTemplate;

impl Strategy for PodTemplate {
    fn set_defaults(&self, object: &mut Editor<'_>, release: Release) {
        pod_spec::set_template_defaults(&mut object.edit("template"), release);
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        generation::start(object);
        pod_spec::apply_gates(&mut object.edit("template"), None, context.release);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        pod_spec::apply_gates(&mut object.edit("template"), Some(&old.get("template")), context.release);
        generation::raise_on_change(object, old, &["template"]);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        pod_spec::validate_template(&object.get("template"), errors);
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        workload::template_warnings(object, old, "template")
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, _: Timestamp) -> Vec<Value> {
        let [names, images] = table::containers(&object.get("template"));
        let labels = columns::or_none(table::label_pairs(&object.get("template.metadata.labels")));
        vec![columns::name(object), names, images, labels.into()]
    }
}
