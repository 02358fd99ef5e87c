//! Extended resources that a device class stands for. The scheduler makes a claim for them.

use std::cmp::Reverse;
use std::sync::Arc;

use coracle_schema::{Text, Value, json};

use super::Target;
use crate::cache::{Catalog, within};
use crate::digest::{Excerpt, ExtendedRequest, Pod, fingerprint};

const MARK: &str = "resource.kubernetes.io/extended-resource-claim";
/// Every class can be asked for as this and its name.
const CLASS_PREFIX: &str = "deviceclass.resource.kubernetes.io/";
/// The part of a pod's name that goes into that of its claim.
const MAX_STEM: usize = 200;

#[derive(Default)]
pub struct Extended<'a> {
    /// The requests of the claim, and the entries of `requestMappings`, each with its resource.
    requests: Vec<(&'a Text, Value)>,
    mappings: Vec<(&'a Text, Value)>,
    /// The claim of an attempt that did not end in a binding.
    pub left_over: Option<&'a Arc<Excerpt>>,
}

pub fn is_made_by_scheduler(claim: &Excerpt) -> bool {
    claim.value["metadata"]["annotations"][MARK] == "true"
}

/// Of the classes that name a resource, the newest counts.
fn class_for<'a>(catalog: &'a Catalog, resource: &str) -> Option<&'a Arc<Excerpt>> {
    let naming = catalog.device_classes.values().filter(|it| it.value["spec"]["extendedResourceName"] == resource);
    let newest = naming.min_by_key(|class| Reverse(class.created));
    newest.or_else(|| catalog.device_classes.get(resource.strip_prefix(CLASS_PREFIX)?))
}

fn request_name(wanted: &ExtendedRequest) -> String {
    format!("container-{}-request-{}", wanted.position.0, wanted.position.1)
}

impl<'a> Extended<'a> {
    pub fn of(catalog: &'a Catalog, pod: &'a Pod) -> Self {
        let mut extended = Extended::default();
        for (resource, _) in pod.needs.requests.others.iter().filter(|_| catalog.has_extended_devices) {
            if let Some(class) = class_for(catalog, resource) {
                let wanted: Vec<_> = pod.needs.extended.iter().filter(|it| it.resource == *resource).collect();
                extended.add(resource, class.name(), &wanted);
            }
        }
        if !extended.requests.is_empty() {
            let mut claims = within(&catalog.device_claims, pod.namespace());
            extended.left_over = claims.find(|claim| claim.is_controlled_by(pod) && is_made_by_scheduler(claim));
        }
        extended
    }

    /// Each lasting container gets devices of its own. An init container borrows those of the containers that start
    /// after it, and one more request covers the greatest shortfall of them all.
    fn add(&mut self, resource: &'a Text, class: &str, wanted: &[&ExtendedRequest]) {
        let (brief, lasting): (Vec<&ExtendedRequest>, Vec<_>) = wanted.iter().partition(|it| it.is_brief);
        let lenders = |to: &ExtendedRequest| {
            let position = to.position;
            lasting.iter().copied().filter(move |lender| lender.position > position)
        };
        let shortfall = |of: &ExtendedRequest| of.count - lenders(of).map(|lender| lender.count).sum::<i128>();
        let spare = brief.iter().map(|it| (*it, shortfall(it))).filter(|(_, count)| *count > 0).max_by_key(|it| it.1);
        for (owner, count) in lasting.iter().map(|it| (*it, it.count)).chain(spare) {
            let exactly = json!({"deviceClassName": class, "allocationMode": "ExactCount", "count": count as i64});
            self.requests.push((resource, json!({"name": request_name(owner), "exactly": exactly})));
        }
        let mut map = |user: &ExtendedRequest, owner: &ExtendedRequest| {
            let names = [("containerName", user.container.as_str()), ("resourceName", resource)];
            let mut mapping: Value = names.into_iter().collect();
            mapping["requestName"] = request_name(owner).into();
            self.mappings.push((resource, mapping));
        };
        lasting.iter().for_each(|container| map(container, container));
        for container in brief {
            let mut missing = container.count;
            for (owner, count) in lenders(container).map(|it| (it, it.count)).chain(spare) {
                if missing > 0 {
                    map(container, owner);
                    missing -= count;
                }
            }
        }
    }

    pub fn requests(&self) -> &[(&'a Text, Value)] {
        &self.requests
    }

    pub fn has(&self, resource: &str) -> bool {
        self.requests.iter().any(|(own, _)| *own == resource)
    }

    /// The claim for those resources that the node has no device plugin for, and its key.
    pub fn claim(&self, pod: &Pod, is_wanted: impl Fn(&str) -> bool) -> (Text, Target) {
        let wanted = |all: &[(&Text, Value)]| -> Value {
            all.iter().filter(|(resource, _)| is_wanted(resource)).map(|(_, entry)| entry.clone()).collect()
        };
        let stem = pod.name()[..pod.name().floor_char_boundary(MAX_STEM)].trim_end_matches('.');
        let name = format!("{stem}-extended-resources-{:05x}", fingerprint(pod.uid.as_str()) >> 44);
        let mut owner = pod.as_controller();
        owner.make_object().remove("blockOwnerDeletion");
        let claim = json!({
            "metadata": {
                "namespace": pod.namespace(), "name": name, "ownerReferences": [owner], "annotations": {MARK: "true"},
            },
            "spec": {"devices": {"requests": wanted(&self.requests)}},
        });
        let status = json!({"resourceClaimName": name, "requestMappings": wanted(&self.mappings)});
        (pod.neighbour(&name).into(), Target::New(claim, status))
    }
}
