//! PodDisruptionBudget: how many of a group of pods may be evicted at a time.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::{conditions, generation, labels, names, pod_count};
use crate::{Context, FieldErrors, Resource, Strategy};

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Min Available", "The fewest pods that must stay available."),
    Column::string("Max Unavailable", "The most pods that may be unavailable."),
    Column::integer("Allowed Disruptions", "How many pods may be evicted now."),
    columns::AGE,
];

pub(super) fn resource() -> Resource {
    Resource {
        name_rule: names::path_segment_name,
        metadata_last: true,
        standard_finalizers: false,
        unconditional_update: false,
        ..Resource::namespaced("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", Budget)
    }
    .short_names(&["pdb"])
    .status(Status)
}

struct Budget;

impl Strategy for Budget {
    fn prepare_create(&self, budget: &mut Editor<'_>, _: &Context<'_>) {
        budget.remove("status");
        generation::start(budget);
    }

    fn prepare_update(&self, budget: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        budget.copy("status", old);
        generation::raise_on_change(budget, old, &["spec"]);
    }

    fn validate(&self, budget: &Cursor<'_>, errors: &mut FieldErrors) {
        let spec = budget.get("spec");
        let bounds = [spec.get("minAvailable"), spec.get("maxUnavailable")];
        if bounds.iter().all(Cursor::exists) {
            errors.invalid(&spec, "minAvailable and maxUnavailable cannot be both set");
        }
        bounds.iter().for_each(|bound| pod_count::validate_share(bound, errors));
        labels::validate_selector(&spec.get("selector"), errors);
        if let Some(policy) = spec.get("unhealthyPodEvictionPolicy").present() {
            errors.one_of(&policy, &["AlwaysAllow", "IfHealthyBudget"]);
        }
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, budget: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let bound = |field| budget.get(field).present().map_or("N/A".into(), |bound| columns::text(&bound).into());
        vec![
            columns::name(budget),
            bound("spec.minAvailable"),
            bound("spec.maxUnavailable"),
            budget.get("status.disruptionsAllowed").int().into(),
            columns::age(budget, now),
        ]
    }
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, budget: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        budget.copy("spec", old);
    }

    fn validate_update(&self, budget: &Cursor<'_>, _: &Cursor<'_>, errors: &mut FieldErrors) {
        let status = budget.get("status");
        conditions::validate(&status.get("conditions"), errors);
        for count in ["disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"] {
            errors.non_negative(&status.get(count));
        }
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec"]
    }
}
