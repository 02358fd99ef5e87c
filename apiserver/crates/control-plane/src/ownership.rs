//! Which objects a workload controls: it adopts those that it selects, and lets go of those that it no longer does.

use std::sync::Arc;

use coracle_cluster::{Digest, Document, Kind, Meta, Plan, Shared, Worker, Write};
use coracle_registry::ApiError;
use coracle_schema::Value;

/// Tells a worker of the changes to what its workloads control or could adopt.
pub(crate) fn follow<T: Digest>(worker: &Worker, owner_kind: &'static Kind, dependents: &Shared<T>) {
    let owners = worker.client.cluster().outlines(owner_kind);
    worker.on_change(dependents, move |trigger, old, new| {
        let [old, new] = [old, new].map(|digest| digest.map(T::meta));
        old.into_iter().chain(new).filter_map(|it| it.controller_key(owner_kind)).for_each(|key| trigger.soon(&key));
        let is_news = |new: &&Meta| old.is_none_or(|old| old.labels != new.labels || old.controller.is_some());
        if let Some(orphan) = new.filter(|new| new.controller.is_none()).filter(is_news) {
            let suitors = owners.filter(orphan.namespace(), |owner| owner.selects(&orphan.labels));
            suitors.iter().for_each(|owner| trigger.now(&owner.key));
        }
    });
}

/// What `owner` controls, or else the plan that has to settle that first. A member `fits` besides being selected.
pub(crate) async fn members<T: Digest>(
    owner: &Document,
    dependents: &Shared<T>,
    fits: impl Fn(&T) -> bool,
) -> Result<Result<Vec<Arc<T>>, Plan>, ApiError> {
    let selector = owner.selector();
    let belongs = |it: &T| selector.as_ref().is_some_and(|selector| it.meta().labels.satisfy(selector)) && fits(it);
    let may_adopt = |orphan: &T| !owner.is_deleted() && !orphan.meta().is_deleted() && belongs(orphan);
    let (mut kept, mut changes) = (Vec::new(), Vec::new());
    for dependent in dependents.synced().await?.family(owner, may_adopt) {
        if dependent.meta().controller.is_none() {
            changes.push(set_controller(dependent.meta(), owner.uid.as_str(), Some(owner)));
        } else if belongs(&dependent) {
            kept.push(dependent);
        } else if !owner.is_deleted() {
            changes.push(set_controller(dependent.meta(), owner.uid.as_str(), None));
        }
    }
    if changes.is_empty() {
        return Ok(Ok(kept));
    }
    // The orphans may be those that the owner's deletion has just left behind.
    let mut plan = Plan::default();
    plan.confirm(owner);
    plan.write_all(changes);
    Ok(Err(plan))
}

/// Takes the owner with the uid `former` off an object, and makes `controller` its controller.
pub(crate) fn set_controller(object: &Meta, former: &str, controller: Option<&Meta>) -> Write {
    let (former, reference) = (former.to_owned(), controller.map(Meta::as_controller));
    let is_replaced = move |owner: &Value, new: &Option<Value>| {
        owner["uid"] == former || new.as_ref().is_some_and(|new| new["uid"] == owner["uid"])
    };
    let change = move |object: &mut Value| {
        let owners = object["metadata"]["ownerReferences"].make_array();
        owners.retain(|owner| !is_replaced(owner, &reference));
        owners.extend(reference.clone());
    };
    Write::edit(object, change).pinned()
}

/// The metadata of a new object that `owner` controls.
pub(crate) fn dependent_of(owner: &Meta) -> Value {
    [("namespace", Value::from(owner.namespace())), ("ownerReferences", [owner.as_controller()].into())]
        .into_iter()
        .collect()
}

/// A new object that `owner` controls, with a template's labels, annotations and spec. It has no name yet.
pub(crate) fn from_template(owner: &Meta, template: &Value) -> Value {
    let mut object = Value::from_iter([("metadata", dependent_of(owner)), ("spec", template["spec"].clone())]);
    for field in ["labels", "annotations"] {
        object["metadata"][field] = template["metadata"][field].clone();
    }
    object
}
