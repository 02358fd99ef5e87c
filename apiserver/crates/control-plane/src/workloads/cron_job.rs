//! CronJob: makes a Job at each time of its schedule.
//!
//! A Job is named after its time, and is deleted only once the status has that time. So no crash runs a time twice.

use coracle_cluster::{Cluster, Document, Event, Identity, Plan, Write, kinds};
use coracle_kinds::Schedule;
use coracle_registry::ApiError;
use coracle_runtime::clock::{Now, seconds_after};
use coracle_schema::{Cursor, Text, Value, time};
use jiff::Timestamp;

use super::{at_most, job};
use crate::Context;
use crate::ownership::dependent_of;

const SCHEDULED: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";
const MANY_MISSED: usize = 100;

pub(crate) fn start(context: &Context) {
    let worker = context.worker(Identity::controller("cronjob", "cronjob-controller", "cronjob-controller"));
    worker.on_either(&context.cluster.outlines(&kinds::JOBS), |trigger, job| {
        job.controller_key(&kinds::CRON_JOBS).into_iter().for_each(|key| trigger.soon(&key));
    });
    worker.on_each(&kinds::CRON_JOBS).start(gather);
}

async fn gather(cluster: Cluster, key: Text) -> Result<Plan, ApiError> {
    let Some(cron) = cluster.get(&kinds::CRON_JOBS, &key).await? else { return Ok(Plan::default()) };
    let own = cluster.outlines(&kinds::JOBS).synced().await?.family(&cron, |_| false);
    let mut jobs = cluster.get_each(&own).await?;
    // One that has been let go of may still be running.
    for listed in cron.value["status"]["active"].items() {
        if jobs.iter().all(|job| listed["uid"] != *job.uid) {
            jobs.extend(cluster.get(&kinds::JOBS, &cron.neighbour(listed["name"].as_str().unwrap_or_default())).await?);
        }
    }
    Ok(reconcile(&cron, &jobs, cluster.now()))
}

fn job_name(cron: &Document, time: Timestamp) -> String {
    format!("{}-{}", cron.name(), time.as_second() / 60)
}

/// The time for which a Job was made, unless that was by hand.
fn scheduled_time(cron: &Document, job: &Document) -> Option<Timestamp> {
    time::parse(job.annotation(SCHEDULED)?)
        .ok()
        .filter(|time| job.is_controlled_by(cron) && job.name() == job_name(cron, *time))
}

fn delete(cron: &Document, job: &Document) -> Write {
    Write::delete_with_dependents(job, "Background")
        .on_success(Event::normal(cron, "SuccessfulDelete", format!("Deleted job {}", job.name())))
        .on_failure(Event::warning(cron, "FailedDelete", "Deleted job: "))
}

pub(crate) fn reconcile(cron: &Document, jobs: &[Document], now: Now) -> Plan {
    let (mut next, mut events) = (cron.value.clone(), Vec::new());
    let recorded = cron.get("status.lastScheduleTime").time();
    let is_job = |listed: &Cursor<'_>, job: &Document| job.uid == listed.get("uid").str();
    let mut active = Vec::new();
    for listed in cron.get("status.active").items() {
        let name = listed.get("name").str();
        match jobs.iter().find(|job| is_job(&listed, job)).map(|job| (job, job::ending(job))) {
            Some((job, None)) => active.push((job, listed.value().clone())),
            Some((_, Some((how, _)))) => events.push(Event::normal(
                cron,
                "SawCompletedJob",
                format!("Saw completed job: {name}, condition: {how}"),
            )),
            None => events.push(Event::normal(cron, "MissingJob", format!("Active job went missing: {name}"))),
        }
    }
    for job in jobs.iter().filter(|job| job::ending(job).is_none() && scheduled_time(cron, job) > recorded) {
        let mut reference = job.reference();
        reference["resourceVersion"] = job.revision.to_string().into();
        active.retain(|(listed, _)| listed.uid != job.uid);
        active.push((job, reference));
    }
    let last = jobs.iter().filter_map(|job| scheduled_time(cron, job)).chain(recorded).max();
    let successes = jobs.iter().filter_map(|job| job.get("status.completionTime").time());
    let last_success = successes.chain(cron.get("status.lastSuccessfulTime").time()).max();
    next["status"]["lastScheduleTime"] = last.map(time::format).into();
    next["status"]["lastSuccessfulTime"] = last_success.map(time::format).into();
    next["status"]["active"] = active.iter().map(|(_, reference)| reference.clone()).collect::<Value>();

    let mut plan = Plan::of(Write::status(cron, next));
    events.into_iter().for_each(|event| plan.event(event));
    if !cron.is_deleted() && !cron.get("spec.suspend").bool() {
        let active: Vec<&Document> = active.iter().map(|(job, _)| *job).collect();
        start_due_job(cron, jobs, &active, last, now, &mut plan);
    }
    for (how, limit) in [("Complete", "spec.successfulJobsHistoryLimit"), ("Failed", "spec.failedJobsHistoryLimit")] {
        let mut ended: Vec<&Document> =
            jobs.iter().filter(|job| job.holds(how) && job.is_controlled_by(cron) && !job.is_deleted()).collect();
        ended.sort_by_key(|job| std::cmp::Reverse((job.get("status.startTime").time(), &job.key)));
        plan.write_all(
            ended.iter().skip(cron.get(limit).opt_int().map_or(usize::MAX, at_most)).map(|job| delete(cron, job)),
        );
    }
    plan
}

fn start_due_job(
    cron: &Document,
    jobs: &[Document],
    active: &[&Document],
    last: Option<Timestamp>,
    now: Now,
    plan: &mut Plan,
) {
    let (text, since) = (cron.get("spec.schedule").str(), last.unwrap_or(cron.created));
    let schedule = match Schedule::parse(text, cron.get("spec.timeZone").opt_str()) {
        Ok(schedule) => schedule,
        Err(why) => {
            return plan.event(Event::warning(
                cron,
                "UnparseableSchedule",
                format!("unparseable schedule: {text:?} : {why}"),
            ));
        }
    };
    let due = schedule.latest_between(since, now.wall);
    plan.wake_at(schedule.next_after(due.unwrap_or(since)));
    // A period of less than a minute gives names that are taken.
    let Some(due) = due.filter(|due| jobs.iter().all(|job| job.name() != job_name(cron, *due))) else { return };
    let deadline = cron.get("spec.startingDeadlineSeconds").opt_int();
    if deadline.is_some_and(|seconds| seconds_after(due, seconds) < now.wall) {
        return;
    }
    let missed = std::iter::successors(schedule.next_after(since), |time| schedule.next_after(*time));
    if deadline.is_none() && missed.take_while(|time| *time <= due).nth(MANY_MISSED).is_some() {
        let message = "too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew";
        plan.event(Event::warning(cron, "TooManyMissedTimes", message));
    }
    match cron.get("spec.concurrencyPolicy").str() {
        "Forbid" if !active.is_empty() => {
            let message = "Not starting job because prior execution is running and concurrency policy is Forbid";
            return plan.event(Event::normal(cron, "JobAlreadyActive", message));
        }
        "Replace" => plan.write_all(active.iter().map(|job| delete(cron, job))),
        _ => {}
    }
    let (template, mut metadata, name) =
        (cron.get("spec.jobTemplate").value(), dependent_of(cron), job_name(cron, due));
    ["labels", "annotations"].into_iter().for_each(|map| metadata[map] = template["metadata"][map].clone());
    let offset = schedule.zone().to_offset(due);
    let local = if offset.is_zero() { time::format(due) } else { format!("{:.0}", due.display_with_offset(offset)) };
    (metadata["annotations"][SCHEDULED], metadata["name"]) = (local.into(), name.as_str().into());
    plan.write(
        Write::create(&kinds::JOBS, [("metadata", metadata), ("spec", template["spec"].clone())].into_iter().collect())
            .on_success(Event::normal(cron, "SuccessfulCreate", format!("Created job {name}")))
            .on_failure(Event::warning(cron, "FailedCreate", "Error creating job: ")),
    );
}
