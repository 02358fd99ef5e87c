//! An autoscaler's Table row, with each metric's present value beside its target.

use coracle_schema::{Cursor, Value};
use jiff::Timestamp;

use super::metrics;
use crate::columns::{self, Column};

const SHOWN_METRICS: usize = 2;

pub(super) const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Reference", "The workload that is scaled."),
    Column::string("Targets", "The present and the wanted value of each metric."),
    Column::string("MinPods", "The fewest pods to scale to."),
    Column::string("MaxPods", "The most pods to scale to."),
    Column::string("Replicas", "How many pods there were at the last look."),
    columns::AGE,
];

pub(super) fn cells(object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
    let (spec, statuses) = (object.get("spec"), object.get("status.currentMetrics"));
    let all = spec.get("metrics");
    let shown =
        all.items().take(SHOWN_METRICS).enumerate().map(|(index, metric)| progress(&metric, &statuses.index(index)));
    let mut targets = shown.collect::<Vec<_>>().join(", ");
    if all.len() > SHOWN_METRICS {
        targets += &format!(" + {} more...", all.len() - SHOWN_METRICS);
    }
    vec![
        columns::name(object),
        format!("{}/{}", spec.get("scaleTargetRef.kind").str(), spec.get("scaleTargetRef.name").str()).into(),
        columns::or_none(targets).into(),
        columns::text(&spec.get("minReplicas")).into(),
        spec.get("maxReplicas").int().into(),
        object.get("status.currentReplicas").int().into(),
        columns::age(object, now),
    ]
}

fn progress(metric: &Cursor<'_>, status: &Cursor<'_>) -> String {
    let Some(member) = metrics::member_of(metric) else { return "<unknown type>".to_owned() };
    let (source, status) = (metric.get(member), status.get(member));
    let is_average = source.get("target.averageValue").exists();
    // `unset` stands for a status that is there but lacks the value.
    let amounts = |field: &str, unset: &str| {
        let current =
            status.get("current").get(field).opt_str().unwrap_or(if status.exists() { unset } else { "<unknown>" });
        format!("{current}/{}", source.get("target").get(field).opt_str().unwrap_or("<nil>"))
    };
    match member {
        "pods" => amounts("averageValue", "<nil>"),
        "object" | "external" if is_average => format!("{} (avg)", amounts("averageValue", "<unknown>")),
        "object" | "external" => amounts("value", "<nil>"),
        _ if is_average => format!("{}: {}", source.get("name").str(), amounts("averageValue", "<nil>")),
        _ => {
            let percent =
                |field: Cursor<'_>, unset: &str| field.opt_int().map_or(unset.to_owned(), |n| format!("{n}%"));
            let current = percent(status.get("current.averageUtilization"), "<unknown>");
            format!(
                "{}: {current}/{}",
                source.get("name").str(),
                percent(source.get("target.averageUtilization"), "<auto>")
            )
        }
    }
}
