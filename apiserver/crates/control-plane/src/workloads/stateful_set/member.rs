//! The identity of a StatefulSet's pod.

use coracle_cluster::{Document, Event, Pod, Write, kinds};
use coracle_schema::{Value, json};

use super::claims;
use crate::workloads::history::POD_LABEL;
use crate::workloads::pods;

const NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
const INDEX_LABEL: &str = "apps.kubernetes.io/pod-index";

pub(super) fn name(set: &Document, ordinal: i64) -> String {
    format!("{}-{ordinal}", set.name())
}

pub(super) fn ordinal(set: &Document, pod: &Pod) -> Option<i64> {
    let ordinal = pod.name().strip_prefix(set.name())?.strip_prefix('-')?.parse::<u32>().ok()?.into();
    (name(set, ordinal) == pod.name()).then_some(ordinal)
}

/// `what` is such as `Create Pod web-0`.
fn reported(write: Write, set: &Document, reasons: [&'static str; 2], what: &str) -> Write {
    let opening = format!("{what} in StatefulSet {}", set.name());
    write.on_success(Event::normal(set, reasons[0], format!("{opening} successful"))).on_failure(Event::warning(
        set,
        reasons[1],
        format!("{opening} failed error: "),
    ))
}

pub(super) fn create(set: &Document, ordinal: i64, (revision, template): &(&str, Value)) -> Write {
    let (mut pod, name) = (pods::from_template(set, template), name(set, ordinal));
    pod["metadata"]["name"] = name.as_str().into();
    for (label, value) in [(NAME_LABEL, name.as_str()), (INDEX_LABEL, &ordinal.to_string()), (POD_LABEL, revision)] {
        pod["metadata"]["labels"][label] = value.into();
    }
    pod["spec"]["hostname"] = name.as_str().into();
    pod["spec"]["subdomain"] = set.get("spec.serviceName").str().into();
    let claimed = claims::of(set, ordinal).map(|(template, claim)| {
        json!({"name": template["metadata"]["name"], "persistentVolumeClaim": {"claimName": claim}})
    });
    let mut volumes: Vec<Value> = claimed.collect();
    let is_free = |own: &&Value| volumes.iter().all(|claimed| claimed["name"] != own["name"]);
    let others: Vec<Value> = template["spec"]["volumes"].items().iter().filter(is_free).cloned().collect();
    volumes.extend(others);
    pod["spec"]["volumes"] = volumes.into();
    reported(Write::create(&kinds::PODS, pod), set, ["SuccessfulCreate", "FailedCreate"], &format!("Create Pod {name}"))
}

pub(super) fn delete(set: &Document, pod: &Pod) -> Write {
    reported(Write::delete(pod), set, ["SuccessfulDelete", "FailedDelete"], &format!("Delete Pod {}", pod.name()))
}

/// Puts back the labels that say which pod it is.
pub(super) fn relabel(set: &Document, ordinal: i64, pod: &Pod) -> Option<Write> {
    if pod.is_deleted() || pod.labels.get(NAME_LABEL) == Some(pod.name()) {
        return None;
    }
    let labels = [(NAME_LABEL, pod.name().to_owned()), (INDEX_LABEL, ordinal.to_string())];
    let restore = move |pod: &mut Value| {
        labels.iter().for_each(|(label, value)| pod["metadata"]["labels"][*label] = value.as_str().into());
    };
    Some(reported(
        Write::edit(pod, restore),
        set,
        ["SuccessfulUpdate", "FailedUpdate"],
        &format!("Update Pod {}", pod.name()),
    ))
}
