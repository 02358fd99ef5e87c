//! A Job's policies: what a failed pod means, when the Job has succeeded, and when a pod is replaced.

use std::collections::HashSet;

use coracle_schema::Cursor;

use super::indexes::Indexes;
use super::job_spec::{INDEXED_ONLY, is_indexed};
use crate::rules::names;
use crate::{CauseType, FieldErrors};

const MAX_RULES: usize = 20;
const MAX_EXIT_CODES: usize = 255;
const MAX_INDEXES_BYTES: usize = 64 * 1024;

pub(super) fn validate(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let rules = spec.get("podFailurePolicy.rules");
    errors.max_items(&rules, MAX_RULES);
    rules.items().for_each(|rule| validate_failure_rule(&rule, spec, errors));

    match spec.get("successPolicy").present() {
        Some(policy) if is_indexed(spec) => {
            let rules = policy.get("rules");
            errors.require_with(&rules, "at least one rules must be specified when the successPolicy is specified");
            errors.max_items(&rules, MAX_RULES);
            rules.items().for_each(|rule| validate_success_rule(&rule, spec.get("completions").int(), errors));
        }
        Some(policy) => errors.invalid(&policy, INDEXED_ONLY),
        None => {}
    }

    if let Some(policy) = spec.get("podReplacementPolicy").present() {
        // A failure policy can judge a pod only once it has ended.
        let judged = spec.get("podFailurePolicy").exists();
        errors.one_of(&policy, if judged { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] });
    }
}

fn require_one_of(field: &Cursor<'_>, supported: &[&str], errors: &mut FieldErrors) {
    if errors.require_with(field, format_args!(r#"valid values: ["{}"]"#, supported.join(r#"" ""#))) {
        errors.one_of(field, supported);
    }
}

fn validate_failure_rule(rule: &Cursor<'_>, spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let (action, codes, patterns) = (rule.get("action"), rule.get("onExitCodes"), rule.get("onPodConditions"));
    require_one_of(&action, &["Count", "FailIndex", "FailJob", "Ignore"], errors);
    if action.str() == "FailIndex" && !spec.get("backoffLimitPerIndex").exists() {
        errors.invalid(&action, "requires the backoffLimitPerIndex to be set");
    }
    if codes.exists() {
        validate_exit_codes(&codes, &spec.get("template.spec"), errors);
    }
    errors.max_items(&patterns, MAX_RULES);
    for pattern in patterns.items() {
        errors.check(&pattern.get("type"), names::qualified_name);
        require_one_of(&pattern.get("status"), &["False", "True", "Unknown"], errors);
    }
    let problem = match (codes.exists(), !patterns.is_empty()) {
        (true, true) => "specifying both OnExitCodes and OnPodConditions is not supported",
        (false, false) => "specifying one of OnExitCodes and OnPodConditions is required",
        _ => return,
    };
    errors.add(CauseType::Invalid, rule, None, problem);
}

fn validate_exit_codes(requirement: &Cursor<'_>, pod: &Cursor<'_>, errors: &mut FieldErrors) {
    let (operator, values) = (requirement.get("operator"), requirement.get("values"));
    require_one_of(&operator, &["In", "NotIn"], errors);
    if let Some(name) = requirement.get("containerName").present() {
        let mut containers = pod.get("containers").items().chain(pod.get("initContainers").items());
        if !containers.any(|container| container.get("name").str() == name.str()) {
            errors.invalid(&name, "must be one of the container or initContainer names in the pod template");
        }
    }
    if values.is_empty() {
        errors.invalid(&values, "at least one value is required");
    }
    errors.max_items(&values, MAX_EXIT_CODES);
    let mut seen = HashSet::new();
    for code in values.items() {
        if operator.str() == "In" && code.int() == 0 {
            errors.invalid(&code, "must not be 0 for the In operator");
        }
        if !seen.insert(code.int()) {
            errors.duplicate(&code);
        }
    }
    if !values.items().map(|code| code.int()).is_sorted() {
        errors.invalid(&values, "must be ordered");
    }
}

fn validate_success_rule(rule: &Cursor<'_>, completions: i64, errors: &mut FieldErrors) {
    let (indexes, count) = (rule.get("succeededIndexes"), rule.get("succeededCount"));
    if !indexes.exists() && !count.exists() {
        errors.required(rule, "at least one of succeededCount or succeededIndexes must be specified");
    }
    errors.max_length(&indexes, MAX_INDEXES_BYTES);
    let listed = Indexes::check(&indexes, "succeededIndexes", completions, errors).map_or(0, |listed| listed.count());
    errors.non_negative(&count);
    let bounds = [
        (Some(completions), "specified completions"),
        (indexes.exists().then_some(listed), "indexes in the specified succeededIndexes field"),
    ];
    for (bound, what) in bounds {
        if let Some(bound) = bound.filter(|bound| count.opt_int() > Some(*bound)) {
            errors.invalid(&count, format_args!("must be less than or equal to {bound} (the number of {what})"));
        }
    }
}
