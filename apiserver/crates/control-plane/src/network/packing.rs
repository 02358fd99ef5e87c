//! Spreads endpoints over EndpointSlices, and touches as few of them as it can: each write goes to every node.

use coracle_cluster::{Cluster, Document, Event, Index, Meta, Plan, Worker, Write, kinds};
use coracle_registry::ApiError;
use coracle_schema::{Text, Value};
use foldhash::HashMap;

use super::backends::stamped;
use crate::ownership::dependent_of;

const SERVICE_NAME: &str = "kubernetes.io/service-name";
const MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";

/// Endpoints that can share a slice.
pub(super) struct Group {
    pub(super) family: &'static str,
    pub(super) ports: Value,
    pub(super) endpoints: Vec<Value>,
}

pub(super) struct Wanted<'a> {
    pub(super) owner: &'a Meta,
    pub(super) manager: &'static str,
    pub(super) labels: Value,
    /// `None` leaves those of a slice as they are.
    pub(super) annotations: Option<Value>,
    pub(super) trigger_time: Option<String>,
    pub(super) groups: Vec<Group>,
    pub(super) capacity: usize,
}

struct Slice<'a> {
    stored: Option<&'a Document>,
    endpoints: Vec<Value>,
}

pub(super) fn add(groups: &mut Vec<Group>, family: &'static str, ports: &Value, endpoint: Value) {
    match groups.iter_mut().find(|group| group.family == family && group.ports == *ports) {
        Some(group) => group.endpoints.push(endpoint),
        None => groups.push(Group { family, ports: ports.clone(), endpoints: vec![endpoint] }),
    }
}

/// Looks at a Service again when one of the slices of this manager changes.
pub(super) fn follow(worker: &Worker, manager: &'static str) {
    worker.on_either(&worker.client.cluster().outlines(&kinds::ENDPOINT_SLICES), move |trigger, slice| {
        if slice.labels.get(MANAGED_BY) == Some(manager) {
            slice.references(Index::Service).for_each(|service| trigger.soon(service));
        }
    });
}

pub(super) async fn stored(cluster: &Cluster, service: &str, manager: &str) -> Result<Vec<Document>, ApiError> {
    let mut slices = cluster.outlines(&kinds::ENDPOINT_SLICES).synced().await?.find(Index::Service, service);
    slices.retain(|slice| slice.labels.get(MANAGED_BY) == Some(manager) && !slice.is_deleted());
    cluster.get_each(&slices).await
}

/// Pods on the host's network share an address.
fn identity(endpoint: &Value) -> (&Value, &Value) {
    (&endpoint["addresses"], &endpoint["targetRef"]["name"])
}

impl Slice<'_> {
    fn is_changed(&self) -> bool {
        self.stored.is_none_or(|stored| stored.value["endpoints"].items() != self.endpoints)
    }
}

impl Group {
    fn has_form_of(&self, slice: &Document) -> bool {
        let (own, other) = (self.ports.items(), slice.value["ports"].items());
        slice.value["addressType"] == self.family && own.len() == other.len() && own.iter().all(|it| other.contains(it))
    }

    /// Endpoints stay where they are. New ones go into slices that change anyway, then all into one that has room.
    fn spread<'a>(&self, stored: &[&'a Document], capacity: usize) -> Vec<Slice<'a>> {
        let mut unplaced: HashMap<_, _> = self.endpoints.iter().map(|it| (identity(it), it)).collect();
        let mut slices = Vec::new();
        for slice in stored {
            let kept = slice.value["endpoints"].items().iter().filter_map(|old| unplaced.remove(&identity(old)));
            slices.push(Slice { stored: Some(*slice), endpoints: kept.cloned().collect() });
        }
        slices.retain(|slice| !slice.endpoints.is_empty());
        let mut new: Vec<Value> =
            self.endpoints.iter().filter_map(|it| unplaced.remove(&identity(it))).cloned().collect();
        slices.sort_by_cached_key(|slice| (!slice.is_changed(), usize::MAX - slice.endpoints.len()));
        for slice in &mut slices {
            let room = capacity.saturating_sub(slice.endpoints.len());
            if slice.is_changed() || room >= new.len() {
                slice.endpoints.extend(new.drain(..room.min(new.len())));
            }
        }
        slices.extend(new.chunks(capacity).map(|chunk| Slice { stored: None, endpoints: chunk.to_vec() }));
        slices.extend(slices.is_empty().then_some(Slice { stored: None, endpoints: Vec::new() }));
        slices
    }
}

impl Wanted<'_> {
    /// A group without endpoints gets an empty slice.
    pub(super) fn plan(&self, stored: &[Document], failure: &Event) -> Plan {
        let mut placed = Vec::new();
        let own = || stored.iter().filter(|slice| slice.is_controlled_by(self.owner));
        for group in &self.groups {
            let of_group: Vec<&Document> = own().filter(|slice| group.has_form_of(slice)).collect();
            placed.extend(group.spread(&of_group, self.capacity).into_iter().map(|slice| (group, slice)));
        }
        let in_use: Vec<&Text> = placed.iter().filter_map(|(_, slice)| Some(&slice.stored?.uid)).collect();
        let mut spare: Vec<&Document> = stored.iter().filter(|slice| !in_use.contains(&&slice.uid)).collect();
        let mut writes = Vec::new();
        for (group, slice) in placed {
            let fits = |old: &&Document| old.is_controlled_by(self.owner) && old.value["addressType"] == group.family;
            let old = slice.stored.or_else(|| spare.iter().position(fits).map(|at| spare.remove(at)));
            writes.extend(self.write(group, slice.endpoints, old));
        }
        // An endpoint that moves is in two slices for a moment, and never in none.
        writes.sort_by_key(|write| !matches!(write.action, coracle_cluster::Action::Create(..)));
        let mut plan = Plan::of(writes.into_iter().map(|write| write.on_failure(failure.clone())));
        plan.write_all(spare.iter().map(|slice| Write::delete(slice)));
        plan
    }

    fn write(&self, group: &Group, endpoints: Vec<Value>, old: Option<&Document>) -> Option<Write> {
        let mut slice = old.map(|old| old.value.clone()).unwrap_or_default();
        if old.is_none() {
            slice["metadata"] = dependent_of(self.owner);
            slice["metadata"]["generateName"] = format!("{}-", self.owner.name()).into();
        }
        (slice["addressType"], slice["endpoints"]) = (group.family.into(), endpoints.into());
        if !old.is_some_and(|old| group.has_form_of(old)) {
            slice["ports"] = group.ports.clone();
        }
        let metadata = &mut slice["metadata"];
        metadata["labels"] = self.labels.clone();
        metadata["labels"][SERVICE_NAME] = self.owner.name().into();
        metadata["labels"][MANAGED_BY] = self.manager.into();
        self.annotations.iter().for_each(|annotations| metadata["annotations"] = annotations.clone());
        let to_store = |slice| stamped(slice, self.trigger_time.as_deref());
        match old {
            None => (!self.owner.is_deleted()).then(|| Write::create(&kinds::ENDPOINT_SLICES, to_store(slice))),
            Some(old) => Write::replace(old, slice.clone()).and_then(|_| Write::replace(old, to_store(slice))),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use coracle_cluster::Action;
    use coracle_schema::json;

    use super::*;
    use crate::testing::document;

    #[test]
    fn random_changes_list_each_endpoint_once_and_then_write_nothing() {
        let service = document(&kinds::SERVICES, "web", json!({"metadata": {"namespace": "n"}}));
        let failure = Event::warning(&service, "", "");
        for seed in 0..30 {
            let (mut random, mut stored, mut made) = (fastrand::Rng::with_seed(seed), Vec::<Document>::new(), 0);
            for _ in 0..12 {
                let chosen: BTreeSet<_> = (0..random.usize(..25))
                    .map(|_| (format!("10.0.0.{}", random.u8(..30)), random.i64(80..82)))
                    .collect();
                let mut groups = Vec::new();
                chosen.iter().for_each(|(ip, port)| {
                    add(
                        &mut groups,
                        "IPv4",
                        &json!([{"port": port}]),
                        json!({"addresses": [ip], "conditions": {"ready": true}}),
                    )
                });
                let wanted = Wanted {
                    owner: &service,
                    manager: "m",
                    labels: Value::Null,
                    annotations: None,
                    trigger_time: None,
                    groups,
                    capacity: 4,
                };
                for write in wanted.plan(&stored, &failure).writes() {
                    let (name, slice) = match &write.action {
                        Action::Create(_, slice) => (made.to_string(), Some(slice.clone())),
                        Action::Edit(target, change) => {
                            let mut slice = Value::Null;
                            change(&mut slice);
                            (target.name().to_owned(), Some(slice))
                        }
                        Action::Delete(target, _) | Action::Act(target, _) => (target.name().to_owned(), None),
                    };
                    made += 1;
                    stored.retain(|old| old.name() != name);
                    stored.extend(slice.map(|slice| document(&kinds::ENDPOINT_SLICES, &name, slice)));
                }
                let of_slice = |slice: &Document| {
                    assert!(slice.get("endpoints").len() <= 4, "seed {seed}");
                    let port = slice.get("ports").index(0).get("port").int();
                    slice
                        .get("endpoints")
                        .items()
                        .map(|it| (it.get("addresses").index(0).str().to_owned(), port))
                        .collect::<Vec<_>>()
                };
                let mut listed: Vec<_> = stored.iter().flat_map(of_slice).collect();
                listed.sort();
                assert_eq!(listed, Vec::from_iter(chosen), "seed {seed}");
                assert!(!wanted.plan(&stored, &failure).has_writes(), "seed {seed}");
            }
        }
    }
}
