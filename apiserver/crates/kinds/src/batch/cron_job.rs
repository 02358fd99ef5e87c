//! CronJob: a template for Jobs, and the times at which to start one.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::{job_spec, schedule};
use crate::columns::{self, Column};
use crate::gate::Gate;
use crate::rules::metadata;
use crate::workload::{self, table};
use crate::{Context, Feature, FieldErrors, Release, Resource, Strategy};

const JOB: &str = "spec.jobTemplate.spec";
const TEMPLATE: &str = "spec.jobTemplate.spec.template";
/// The controller adds 11 characters to make a Job's name, which has to fit in a label.
const MAX_NAME: usize = 52;

const SCHEDULING: Gate = Gate(Feature::WorkloadWithJob, &["spec.jobTemplate.spec.scheduling"]);

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Schedule", "When jobs start, in cron's form."),
    Column::string("Timezone", "The time zone of the schedule."),
    Column::new("Suspend", "boolean", "Whether no more jobs are started."),
    Column::integer("Active", "How many jobs are running."),
    Column::string("Last Schedule", "The time since a job was last started."),
    columns::AGE,
    table::CONTAINERS,
    table::IMAGES,
    table::SELECTOR,
];

pub(super) fn resource() -> Resource {
    let resource = Resource {
        names_on_update: false,
        standard_finalizers: false,
        ..Resource::namespaced("batch/v1", "CronJob", "cronjobs", CronJob)
    };
    resource.short_names(&["cj"]).categories(&["all"]).status(Status)
}

struct CronJob;

impl Strategy for CronJob {
    /// The defaults of a Job are left for each Job that is made.
    fn set_defaults(&self, object: &mut Editor<'_>, release: Release) {
        object.default("spec.concurrencyPolicy", "Allow");
        object.default("spec.suspend", false);
        object.default("spec.successfulJobsHistoryLimit", 3);
        object.default("spec.failedJobsHistoryLimit", 1);
        job_spec::set_shared_defaults(&mut object.edit(JOB), release);
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        SCHEDULING.apply(object, None, context.release);
        workload::prepare_create(object, TEMPLATE, context.release);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        SCHEDULING.apply(object, Some(old), context.release);
        workload::prepare_update(object, old, TEMPLATE, context.release);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_common(object, errors);
        schedule::validate_time_zone(&object.get("spec.timeZone"), errors);
        let name = object.get("metadata.name");
        if name.len() > MAX_NAME {
            errors.invalid(&name, format_args!("must be no more than {MAX_NAME} characters"));
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_common(object, errors);
        // A later database may lack a zone that was good when it was set.
        if !object.get("spec.timeZone").same(&old.get("spec.timeZone")) {
            schedule::validate_time_zone(&object.get("spec.timeZone"), errors);
        }
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        job_spec::warnings(object, old, JOB)
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let last = object.get("status.lastScheduleTime").present().map(|time| columns::since(&time, now));
        let own = [
            object.get("spec.schedule").str().into(),
            columns::or_none(object.get("spec.timeZone").str()).into(),
            if object.get("spec.suspend").bool() { "True" } else { "False" }.into(),
            object.get("status.active").len().into(),
            columns::or_none(last.unwrap_or_default()).into(),
        ];
        table::row(object, own, now, TEMPLATE, Some(table::selector(&object.get(JOB).get("selector"))))
    }
}

fn validate_common(object: &Cursor<'_>, errors: &mut FieldErrors) {
    // Checked here, since a status update is exempt.
    object.get("metadata.finalizers").items().for_each(|name| metadata::validate_finalizer_domain(&name, errors));
    let spec = object.get("spec");
    schedule::validate(&spec.get("schedule"), &spec.get("timeZone"), errors);
    let limits = ["startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"];
    workload::validate_non_negative(&spec, &limits, errors);
    errors.one_of(&spec.get("concurrencyPolicy"), &["Allow", "Forbid", "Replace"]);
    let job = spec.get("jobTemplate.spec");
    job_spec::validate(&job, errors);
    if let Some(selector) = job.get("selector").present() {
        errors.invalid(&selector, "`selector` will be auto-generated");
    }
    if job.get("manualSelector").bool() {
        errors.not_supported(&job.get("manualSelector"), &["nil", "false"]);
    }
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec"]
    }
}
