//! The claims of a StatefulSet's pods. Their retention is left to the garbage collector, by way of their owner.

use coracle_cluster::{Document, Event, Meta, Plan, Write, kinds};
use coracle_schema::Value;

use super::{Look, member};
use crate::ownership::set_controller;

/// The template and the name of each claim of an ordinal.
pub(super) fn of(set: &Document, ordinal: i64) -> impl Iterator<Item = (&Value, String)> {
    let templates = set.value["spec"]["volumeClaimTemplates"].items().iter();
    templates.map(move |it| (it, format!("{}-{}", coracle_registry::meta(it, "name"), member::name(set, ordinal))))
}

impl Look<'_> {
    fn deletes(&self, when: &str) -> bool {
        self.set.get("spec.persistentVolumeClaimRetentionPolicy").get(when).str() == "Delete"
    }

    /// Whether an ordinal still has a claim that goes with an earlier pod. A new pod would lose it.
    pub(super) fn has_doomed_claim(&self, ordinal: i64) -> bool {
        let pod = member::name(self.set, ordinal);
        of(self.set, ordinal).filter_map(|(_, name)| (self.claim)(&name)).any(|claim| {
            let is_the_pods = claim.controller.as_ref().is_some_and(|it| it.is_a(&kinds::PODS) && it.name == pod);
            claim.is_deleted() || (is_the_pods && self.deletes("whenScaled"))
        })
    }

    pub(super) fn missing_claims(&self, ordinal: i64) -> impl Iterator<Item = Write> {
        let set = self.set;
        of(set, ordinal).filter(|(_, name)| (self.claim)(name).is_none()).map(move |(template, name)| {
            let mut claim = template.clone();
            let metadata = &mut claim["metadata"];
            (metadata["name"], metadata["namespace"]) = (name.as_str().into(), set.namespace().into());
            for (label, value) in set.get("spec.selector.matchLabels").entries() {
                metadata["labels"][label] = value.value().clone();
            }
            if self.deletes("whenDeleted") {
                metadata["ownerReferences"].make_array().push(set.as_controller());
            }
            let whose = format!("Pod {} in StatefulSet {}", member::name(set, ordinal), set.name());
            Write::create(&kinds::CLAIMS, claim)
                .on_success(Event::normal(set, "SuccessfulCreate", format!("Create Claim {name} {whose} success")))
                .on_failure(Event::warning(
                    set,
                    "FailedCreate",
                    format!("Create Claim {name} for {whose} failed error: "),
                ))
        })
    }

    /// A claim belongs to its pod once that is scaled away, or else to the set, if the policy deletes it with those.
    pub(super) fn keep_retention(&self, plan: &mut Plan) {
        let mut changes = Vec::new();
        for (ordinal, pod) in &self.pods {
            let goes_with_pod = self.deletes("whenScaled") && !self.ordinals().contains(ordinal);
            let wanted: Option<&Meta> =
                if goes_with_pod { Some(pod) } else { self.deletes("whenDeleted").then_some(self.set) };
            for claim in of(self.set, *ordinal).filter_map(|(_, name)| (self.claim)(&name)) {
                let present = claim.controller.as_ref().map(|owner| &owner.uid);
                if present == wanted.map(|owner| &owner.uid) {
                    continue;
                }
                if present.is_none_or(|uid| [&self.set.uid, &pod.uid].contains(&uid)) {
                    changes.push(set_controller(&claim, present.map_or("", |uid| uid), wanted));
                } else if wanted.is_some() {
                    let message = format!(
                        "PersistentVolumeClaim {} has another controller, so the retention policy is ignored for it",
                        claim.name()
                    );
                    plan.event(Event::warning(self.set, "ConflictingController", message));
                }
            }
        }
        plan.write_all(changes);
    }
}
