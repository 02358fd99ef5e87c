//! Job: pods that are run until enough of them have succeeded.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::job_status::{Status, holds};
use super::{job_selector, job_spec, job_template};
use crate::columns::{self, Column};
use crate::gate::Gate;
use crate::rules::{generation, names};
use crate::workload::{self, TEMPLATE, table};
use crate::{Context, Feature, FieldErrors, Propagation, Release, Resource, Strategy};

const SCHEDULING: Gate = Gate(Feature::WorkloadWithJob, &["spec.scheduling"]);

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Status", "How far the job has come."),
    Column::string("Completions", "The pods that have succeeded, and how many must."),
    Column::string("Duration", "How long the job ran, or has been running."),
    columns::AGE,
    table::CONTAINERS,
    table::IMAGES,
    table::SELECTOR,
];

pub(super) fn resource() -> Resource {
    let resource = Resource::namespaced("batch/v1", "Job", "jobs", Job);
    Resource { propagation: Propagation::Orphan, names_on_update: false, ..resource }
        .categories(&["all"])
        .status(Status)
}

struct Job;

impl Strategy for Job {
    fn set_defaults(&self, object: &mut Editor<'_>, release: Release) {
        // Inherited labels go on to get the generated ones, and labels that merely equal the template's do not.
        // A generation ahead of its time tells `prepare_create` which they are. No field manager sees it.
        if workload::inherit_labels(object) && !object.get("metadata.generation").exists() {
            generation::start(object);
        }
        let mut spec = object.edit("spec");
        if !spec.get("parallelism").exists() {
            spec.default("completions", 1);
            spec.set("parallelism", 1);
        }
        spec.default("backoffLimit", if spec.get("backoffLimitPerIndex").exists() { i32::MAX } else { 6 });
        spec.default("completionMode", "NonIndexed");
        spec.default("suspend", false);
        spec.default("manualSelector", false);
        let replaced = if spec.get("podFailurePolicy").exists() { "Failed" } else { "TerminatingOrFailed" };
        spec.default("podReplacementPolicy", replaced);
        job_spec::set_shared_defaults(&mut spec, release);
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        let inherited = object.get("metadata.generation").exists()
            && object.get("metadata.labels").same(&object.get("spec.template.metadata.labels"));
        job_selector::generate(object);
        if inherited {
            object.remove("metadata.labels");
            workload::inherit_labels(object);
        }
        SCHEDULING.apply(object, None, context.release);
        workload::prepare_create(object, TEMPLATE, context.release);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        SCHEDULING.apply(object, Some(old), context.release);
        workload::prepare_update(object, old, TEMPLATE, context.release);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        job_selector::validate_generated(object, errors);
        validate(object, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validate(object, errors);
        let (spec, old_spec) = (object.get("spec"), old.get("spec"));
        // All of these are optional, and a message quotes one that is unset as null.
        let keep = |field: &str, errors: &mut FieldErrors| {
            let new = spec.get(field);
            if !new.same(&old_spec.get(field)) {
                errors.invalid_value(&new, new.value().clone(), "field is immutable");
            }
        };
        let completions = spec.get("completions");
        if !job_spec::is_indexed(&spec) {
            keep("completions", errors);
        } else if completions.exists()
            && [&old_spec.get("completions"), &spec.get("parallelism")].iter().all(|other| !completions.same(other))
        {
            errors.invalid(&completions, "can only be modified in tandem with spec.parallelism");
        }
        keep("selector", errors);
        job_template::validate_update(object, old, errors);
        for field in ["completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy"] {
            keep(field, errors);
        }
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        job_spec::warnings(object, old, "spec")
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn default_propagation_warning(&self) -> Option<&str> {
        Some(
            "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to remove \
             them or set propagationPolicy=Orphan to suppress this warning",
        )
    }

    fn selectable_fields(&self) -> &[&str] {
        &["status.successful"]
    }

    fn unselectable(&self, field: &str) -> String {
        format!("field label {field:?} not supported for Job")
    }

    fn selection_sources(&self) -> &[&str] {
        &["status.succeeded"]
    }

    fn field_value(&self, object: &Cursor<'_>, field: &str) -> String {
        columns::text(&object.get(if field == "status.successful" { "status.succeeded" } else { field }))
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let status = object.get("status");
        let wanted = match (object.get("spec.completions").opt_int(), object.get("spec.parallelism").int()) {
            (Some(completions), _) => completions.to_string(),
            (None, parallelism @ 2..) => format!("1 of {parallelism}"),
            (None, _) => "1".to_owned(),
        };
        let start = status.get("startTime").present();
        let duration = start.map(|start| columns::since(&start, status.get("completionTime").time().unwrap_or(now)));
        let own = [
            progress(object).into(),
            format!("{}/{wanted}", status.get("succeeded").int()).into(),
            duration.unwrap_or_default().into(),
        ];
        table::row(object, own, now, TEMPLATE, Some(table::selector(&object.get("spec.selector"))))
    }
}

fn validate(job: &Cursor<'_>, errors: &mut FieldErrors) {
    let spec = job.get("spec");
    job_spec::validate(&spec, errors);
    job_selector::validate(&spec, errors);
    let (name, completions) = (job.get("metadata.name"), spec.get("completions").int());
    if job_spec::is_indexed(&spec) && completions > 0 {
        let last_host = format!("{}-{}", name.str(), completions - 1);
        if !names::dns_label(&last_host).is_empty() {
            errors.invalid(&name, format_args!("will not able to create pod with invalid DNS label: {last_host}"));
        }
    }
}

fn progress(job: &Cursor<'_>) -> &'static str {
    let first_held = |types: &[&'static str]| types.iter().copied().find(|name| holds(job, name));
    first_held(&["Complete", "Failed"])
        .or(job.get("metadata.deletionTimestamp").exists().then_some("Terminating"))
        .or(first_held(&["Suspended", "FailureTarget", "SuccessCriteriaMet"]))
        .unwrap_or("Running")
}
