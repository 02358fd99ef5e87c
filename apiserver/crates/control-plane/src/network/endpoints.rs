//! Lists the pods of each Service with a selector in its Endpoints.

use std::sync::Arc;

use coracle_cluster::{Cluster, Document, Event, Identity, Plan, Pod, Write, kinds};
use coracle_registry::ApiError;
use coracle_schema::{Text, Value, json};

use super::backends::{self, stamped};
use crate::Context;

const MANAGED_BY: &str = "endpoints.kubernetes.io/managed-by";
const MANAGER: &str = "endpoint-controller";
const OVER_CAPACITY: &str = "endpoints.kubernetes.io/over-capacity";
const CAPACITY: usize = 1000;

/// The uid of the Endpoints that each Service had when it was deleted.
type Deleted = Arc<parking_lot::Mutex<foldhash::HashMap<Text, Text>>>;

pub(crate) fn start(context: &Context) {
    let worker = context.worker(Identity::controller("endpoint", MANAGER, MANAGER));
    backends::follow(&worker);
    worker.on_change(&context.cluster.outlines(&kinds::ENDPOINTS), |trigger, old, new| {
        old.xor(new).into_iter().for_each(|made_or_gone| trigger.soon(&made_or_gone.key));
    });
    let (deleted, endpoints) = (Deleted::default(), context.cluster.outlines(&kinds::ENDPOINTS));
    let noted = deleted.clone();
    worker.on_change(&context.cluster.outlines(&kinds::SERVICES), move |trigger, old, new| {
        if let Some(own) = old.filter(|_| new.is_none()).and_then(|service| endpoints.get(&service.key)) {
            noted.lock().insert(own.key.clone(), own.uid.clone());
            trigger.now(&own.key);
        }
    });
    worker.start(move |cluster, key| gather(cluster, deleted.lock().remove(&key), key));
}

/// Endpoints that somebody else has written go only with a Service, since they may be made before it.
async fn gather(cluster: Cluster, of_deleted: Option<Text>, key: Text) -> Result<Plan, ApiError> {
    let stored = cluster.get(&kinds::ENDPOINTS, &key).await?;
    let Some(service) = cluster.get(&kinds::SERVICES, &key).await? else {
        let left_behind = stored.filter(|it| {
            (it.labels.get(MANAGED_BY) == Some(MANAGER) || of_deleted.as_ref() == Some(&it.uid)) && !it.is_deleted()
        });
        return Ok(Plan::of(left_behind.map(|endpoints| Write::delete(&endpoints).pinned())));
    };
    let pods = backends::of(&cluster, &service).await?;
    Ok(Plan::of(pods.and_then(|pods| reconcile(&service, &pods, stored))))
}

fn reconcile(service: &Document, pods: &[Arc<Pod>], stored: Option<Document>) -> Option<Write> {
    let new = || json!({"metadata": {"namespace": service.namespace(), "name": service.name()}});
    let mut next = stored.as_ref().map_or_else(new, |stored| stored.value.clone());
    let (subsets, is_cut) = subsets(service, pods);
    next["subsets"] = subsets.into();
    next["metadata"]["labels"] = backends::labels(service);
    next["metadata"]["labels"][MANAGED_BY] = MANAGER.into();
    match is_cut {
        true => next["metadata"]["annotations"][OVER_CAPACITY] = "truncated".into(),
        false => drop(next["metadata"]["annotations"].make_object().remove(OVER_CAPACITY)),
    }
    let to_store = stamped(next.clone(), backends::trigger_time(service, pods, stored.as_slice()).as_deref());
    let failure =
        |reason, verb| Event::warning(service, reason, format!("Failed to {verb} endpoint {}: ", service.key));
    match &stored {
        None => {
            Some(Write::create(&kinds::ENDPOINTS, to_store).on_failure(failure("FailedToCreateEndpoint", "create")))
        }
        Some(stored) => Write::replace(stored, next)
            .and_then(|_| Write::replace(stored, to_store))
            .map(|write| write.on_failure(failure("FailedToUpdateEndpoint", "update"))),
    }
}

/// Also says whether some addresses had no room. Those that are ready come first.
fn subsets(service: &Document, pods: &[Arc<Pod>]) -> (Vec<Value>, bool) {
    let publishes_all = service.get("spec.publishNotReadyAddresses").bool();
    let family = service.get("spec.ipFamilies").index(0).str();
    let listed = pods.iter().filter(|pod| publishes_all || !pod.is_deleted());
    let mut listed: Vec<_> = listed.filter_map(|pod| Some((pod, backends::address(pod, family)?))).collect();
    listed.sort_by(|a, b| (!a.0.is_ready, &a.1).cmp(&(!b.0.is_ready, &b.1)));
    let mut subsets: Vec<Value> = Vec::new();
    for (pod, address) in listed.iter().take(CAPACITY) {
        let (mut entry, ports) = (backends::entry(service, pod), backends::ports(service, pod));
        if ports.items().is_empty() && !service.get("spec.ports").is_empty() {
            continue;
        }
        entry["ip"] = address.as_str().into();
        let at = subsets.iter().position(|subset| subset["ports"] == ports).unwrap_or_else(|| {
            subsets.push(Value::from_iter([("ports", ports)]));
            subsets.len() - 1
        });
        subsets[at][if publishes_all || pod.is_ready { "addresses" } else { "notReadyAddresses" }]
            .make_array()
            .push(entry);
    }
    (subsets, listed.len() > CAPACITY)
}
