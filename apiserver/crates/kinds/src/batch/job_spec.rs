//! The rules of a Job's spec that hold in a CronJob's template too.

use coracle_schema::{Cursor, Editor};

use super::job_policies;
use crate::rules::domain_path;
use crate::{FieldErrors, Release, pod_spec, workload};

/// The bound on what a status has to list index by index. It keeps the status small enough to store.
const MAX_TRACKED: i64 = 100_000;
/// The same bound, for a Job with more completions than [`MAX_TRACKED`].
const MAX_TRACKED_OF_MANY: i64 = 10_000;
pub(super) const INDEXED_ONLY: &str = "requires indexed completion mode";

pub(super) fn is_indexed(spec: &Cursor<'_>) -> bool {
    spec.get("completionMode").str() == "Indexed"
}

pub(super) fn set_shared_defaults(spec: &mut Editor<'_>, release: Release) {
    pod_spec::set_template_defaults(&mut spec.edit("template"), release);
    spec.each("podFailurePolicy.rules", |rule| {
        rule.each("onPodConditions", |pattern| pattern.default("status", "True"))
    });
}

pub(super) fn validate(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let counts = [
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
        "backoffLimitPerIndex",
        "maxFailedIndexes",
    ];
    workload::validate_non_negative(spec, &counts, errors);
    if spec.get("maxFailedIndexes").exists() {
        errors.require_with(&spec.get("backoffLimitPerIndex"), "when maxFailedIndexes is specified");
    }
    if let Some(manager) = spec.get("managedBy").present() {
        domain_path::validate(&manager, errors);
        errors.max_length(&manager, 63);
    }
    if let Some(mode) = spec.get("completionMode").present() {
        errors.one_of(&mode, &["NonIndexed", "Indexed"]);
    }
    if is_indexed(spec) {
        validate_indexed(spec, errors);
    } else if spec.get("completionMode").opt_str().is_none_or(|mode| mode == "NonIndexed") {
        let set =
            ["backoffLimitPerIndex", "maxFailedIndexes"].into_iter().filter_map(|field| spec.get(field).present());
        set.for_each(|field| errors.invalid(&field, INDEXED_ONLY));
    }
    job_policies::validate(spec, errors);

    pod_spec::validate_template(&spec.get("template"), errors);
    let restart = spec.get("template.spec.restartPolicy");
    match restart.str() {
        // `Always` is the default of every pod, so the client most likely set nothing.
        "Always" => errors.required(&restart, r#"valid values: "OnFailure", "Never""#),
        "OnFailure" if spec.get("podFailurePolicy").exists() => {
            errors.invalid(&restart, r#"only "Never" is supported when podFailurePolicy is specified"#);
        }
        _ => errors.one_of(&restart, &["OnFailure", "Never"]),
    }
}

fn validate_indexed(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let [completions, parallelism, max_failed] =
        ["completions", "parallelism", "maxFailedIndexes"].map(|f| spec.get(f));
    errors.require_with(&completions, "when completion mode is Indexed");
    let mut at_most = |field: &Cursor<'_>, max: i64, when: &str| {
        if field.int() > max {
            errors.invalid(field, format_args!("must be less than or equal to {max}{when}"));
        }
    };
    at_most(&parallelism, MAX_TRACKED, " when completion mode is Indexed");
    at_most(&max_failed, MAX_TRACKED, "");
    if completions.int() > MAX_TRACKED && spec.get("backoffLimitPerIndex").exists() {
        let when = format!(" when completions are above {MAX_TRACKED} and used with backoff limit per index");
        at_most(&parallelism, MAX_TRACKED_OF_MANY, &when);
        at_most(&max_failed, MAX_TRACKED_OF_MANY, &when);
        errors.require_with(&max_failed, format_args!("must be specified when completions is above {MAX_TRACKED}"));
    }
    if completions.exists() && max_failed.opt_int() > completions.opt_int() {
        errors.invalid(&max_failed, "must be less than or equal to completions");
    }
}

/// The warnings for a Job or CronJob, whose job spec is at `path`.
pub(super) fn warnings(object: &Cursor<'_>, old: Option<&Cursor<'_>>, path: &str) -> Vec<String> {
    let spec = object.get(path);
    let mut warnings = workload::warnings(object, old, &format!("{path}.template"));
    let large = spec.get("completions").int() > MAX_TRACKED && spec.get("parallelism").int() > MAX_TRACKED_OF_MANY;
    if large && is_indexed(&spec) && !workload::keeps_generation(object, old) {
        warnings.push(format!(
            "{path}: In Indexed Jobs with a number of completions higher than 10^5 and a parallelism higher than 10^4, \
             Kubernetes might not be able to track completedIndexes when a big number of indexes fail"
        ));
    }
    warnings
}
