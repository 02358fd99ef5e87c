//! DaemonSet: one pod on each node.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::pod_count;
use crate::workload::counters::Counters;
use crate::workload::{self, TEMPLATE, table};
use crate::{Context, FieldErrors, Release, Resource, Strategy, pod_spec};

/// The annotation in which the server counts the changes to the template. The controller labels pods with it.
const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";
const ANNOTATIONS: &str = "metadata.annotations";

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::integer("Desired", "How many nodes should run the pod."),
    Column::integer("Current", "How many of those nodes run it."),
    Column::integer("Ready", "On how many of them it is ready."),
    Column::integer("Up-to-date", "On how many of them it has the present template."),
    Column::integer("Available", "On how many of them it has been ready for long enough."),
    Column::string("Node Selector", "The labels that a node must have to run the pod."),
    columns::AGE,
    table::CONTAINERS,
    table::IMAGES,
    table::SELECTOR,
];

const COUNTERS: Counters = Counters {
    kept: &["spec"],
    parts: &[],
    others: &[
        "currentNumberScheduled",
        "numberMisscheduled",
        "desiredNumberScheduled",
        "numberReady",
        "observedGeneration",
        "updatedNumberScheduled",
        "numberAvailable",
        "numberUnavailable",
        "collisionCount",
    ],
    ready_bound: None,
};

pub(super) fn resource() -> Resource {
    super::workload("DaemonSet", "daemonsets", "ds", DaemonSet).status(Status)
}

/// `None` if the annotation is not a number.
fn template_generation(object: &Cursor<'_>) -> Option<i64> {
    object.get(ANNOTATIONS).key(TEMPLATE_GENERATION).opt_str().map_or(Some(0), |text| text.parse().ok())
}

fn change_template_generation(object: &mut Editor<'_>, change: impl FnOnce(i64) -> i64) {
    let sent = template_generation(&object.view()).unwrap_or(0);
    object.insert(ANNOTATIONS, TEMPLATE_GENERATION, change(sent).to_string());
}

struct DaemonSet;

impl Strategy for DaemonSet {
    fn unreadable(&self, object: &Cursor<'_>) -> Option<String> {
        template_generation(object).is_none().then(|| {
            let text = object.get(ANNOTATIONS).key(TEMPLATE_GENERATION).str();
            let opening = r#"DaemonSet in version "v1" cannot be handled as a DaemonSet"#;
            format!("{opening}: strconv.ParseInt: parsing {text:?}: invalid syntax")
        })
    }

    fn set_defaults(&self, object: &mut Editor<'_>, release: Release) {
        // Setting it this early makes the writer its owner, as on the reference.
        change_template_generation(object, |sent| sent);
        let mut spec = object.edit("spec");
        spec.default("revisionHistoryLimit", 10);
        spec.default("updateStrategy.type", "RollingUpdate");
        if spec.get("updateStrategy.type").str() == "RollingUpdate" {
            spec.default("updateStrategy.rollingUpdate.maxUnavailable", 1);
        }
        spec.with("updateStrategy.rollingUpdate", |rolling| {
            rolling.default("maxUnavailable", 0);
            rolling.default("maxSurge", 0);
        });
        pod_spec::set_template_defaults(&mut spec.edit("template"), release);
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        workload::prepare_create(object, TEMPLATE, context.release);
        change_template_generation(object, |sent| sent.max(1));
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        workload::prepare_update(object, old, TEMPLATE, context.release);
        let step = i64::from(!object.get(TEMPLATE).same(&old.get(TEMPLATE)));
        change_template_generation(object, |_| template_generation(old).unwrap_or(0).saturating_add(step));
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let spec = object.get("spec");
        workload::validate_selector_form(&spec.get("selector"), "daemonset", errors);
        workload::validate_selects_template(&spec, errors);
        workload::validate_lasting_template(&spec.get("template"), "DaemonSet", errors);
        workload::validate_non_negative(&spec, &["minReadySeconds", "revisionHistoryLimit"], errors);
        validate_strategy(&spec.get("updateStrategy"), errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        errors.immutable(&object.get("spec.selector"), &old.get("spec.selector"));
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        workload::template_warnings(object, old, TEMPLATE)
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let counts = [
            "desiredNumberScheduled",
            "currentNumberScheduled",
            "numberReady",
            "updatedNumberScheduled",
            "numberAvailable",
        ];
        let counts = counts.map(|field| object.get("status").get(field).int().into());
        let nodes = columns::or_none(table::label_pairs(&object.get("spec.template.spec.nodeSelector")));
        let own = counts.into_iter().chain([nodes.into()]);
        table::row(object, own, now, TEMPLATE, Some(table::selector(&object.get("spec.selector"))))
    }
}

fn validate_strategy(strategy: &Cursor<'_>, errors: &mut FieldErrors) {
    match strategy.get("type").str() {
        "OnDelete" => return,
        "RollingUpdate" => {}
        _ => return errors.not_supported(strategy, &["RollingUpdate", "OnDelete"]),
    }
    let (unavailable, surge) = (strategy.get("rollingUpdate.maxUnavailable"), strategy.get("rollingUpdate.maxSurge"));
    pod_count::validate_share(&unavailable, errors);
    pod_count::validate_share(&surge, errors);
    match (pod_count::is_zero(&unavailable), pod_count::is_zero(&surge)) {
        (false, false) => errors.invalid(&surge, "may not be set when maxUnavailable is non-zero"),
        (true, true) => errors.required(&unavailable, "cannot be 0 when maxSurge is 0"),
        _ => {}
    }
}

/// Keeps the template's generation too, since that belongs to the spec.
struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        COUNTERS.prepare_update(object, old, context);
        change_template_generation(object, |_| template_generation(old).unwrap_or(0));
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        COUNTERS.validate_update(object, old, errors);
    }

    fn reset_fields(&self) -> &[&str] {
        COUNTERS.kept
    }
}
