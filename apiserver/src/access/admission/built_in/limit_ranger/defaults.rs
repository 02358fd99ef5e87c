//! Gives containers the requests and limits that they leave out, and notes that on the pod.

use std::collections::BTreeMap;

use coracle_schema::{Cursor, Editor};

pub(super) fn fill(pod: &mut Editor<'_>, range: &Cursor<'_>) {
    let items = range.get("spec.limits").items().filter(|item| item.get("type").str() == "Container");
    let defaults = [("defaultRequest", "resources.requests", "request"), ("default", "resources.limits", "limit")].map(
        |(source, list, noun)| {
            (items.clone().flat_map(|it| it.get(source).entries()).collect::<BTreeMap<_, _>>(), list, noun)
        },
    );
    let mut notes = Vec::new();
    for (containers, role) in [("spec.containers", "container"), ("spec.initContainers", "init container")] {
        pod.each(containers, |container| {
            for (amounts, list, noun) in &defaults {
                let missing: Vec<&str> =
                    amounts.keys().copied().filter(|it| !container.get(list).key(it).exists()).collect();
                missing.iter().for_each(|name| container.insert(list, name, amounts[name].value().clone()));
                if !missing.is_empty() {
                    notes.push(format!("{} {noun} for {role} {}", missing.join(", "), container.get("name").str()));
                }
            }
        });
    }
    if !notes.is_empty() {
        let note = format!("LimitRanger plugin set: {}", notes.join("; "));
        pod.insert("metadata.annotations", "kubernetes.io/limit-ranger", note);
    }
}
