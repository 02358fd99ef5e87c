//! Copies the Endpoints of a Service without a selector into EndpointSlices, which are what proxies read.

use coracle_cluster::{Cluster, Document, Event, Identity, Plan, Write, kinds};
use coracle_kinds::rules::network::parse_ip;
use coracle_registry::ApiError;
use coracle_schema::{Text, Value, json};

use super::backends::{self, TRIGGER_TIME};
use super::packing::{self, Wanted};
use crate::Context;

const MANAGER: &str = "endpointslicemirroring-controller.k8s.io";
/// Of a subset, and of a slice.
const CAPACITY: usize = 1000;

pub(crate) fn start(context: &Context) {
    let worker = context.worker(Identity::controller(
        "endpoint_slice_mirroring",
        "endpointslicemirroring-controller",
        "endpoint-slice-mirroring-controller",
    ));
    packing::follow(&worker, MANAGER);
    let services = context.cluster.outlines(&kinds::SERVICES);
    worker.on_each(&kinds::SERVICES).on_either(
        &context.cluster.outlines(&kinds::ENDPOINTS),
        move |trigger, endpoints| {
            if services.get(&endpoints.key).is_none_or(|service| service.selector.is_none()) {
                trigger.now(&endpoints.key);
            }
        },
    );
    worker.start(gather);
}

async fn gather(cluster: Cluster, key: Text) -> Result<Plan, ApiError> {
    let stored = packing::stored(&cluster, &key, MANAGER).await?;
    let endpoints = match cluster.get(&kinds::SERVICES, &key).await? {
        Some(service) if service.selector().is_none() => cluster.get(&kinds::ENDPOINTS, &key).await?,
        _ => None,
    };
    Ok(match endpoints.filter(is_mirrored) {
        Some(endpoints) => reconcile(&endpoints, &stored),
        None => Plan::of(stored.iter().map(|slice| Write::delete(slice))),
    })
}

fn is_mirrored(endpoints: &Document) -> bool {
    endpoints.labels.get("endpointslice.kubernetes.io/skip-mirror") != Some("true")
        && endpoints.annotation("control-plane.alpha.kubernetes.io/leader").is_none()
        && !endpoints.is_deleted()
}

fn reconcile(endpoints: &Document, stored: &[Document]) -> Plan {
    let (mut groups, mut skipped) = (Vec::new(), 0);
    for subset in endpoints.get("subsets").items() {
        let ports: Value =
            subset.get("ports").items().map(|port| backends::listed_port(&port, port.get("port").int())).collect();
        let [ready, unready] = [("addresses", true), ("notReadyAddresses", false)]
            .map(|(list, is_ready)| subset.get(list).items().map(move |entry| (entry, is_ready)));
        skipped += (ready.len() + unready.len()).saturating_sub(CAPACITY);
        for (entry, is_ready) in ready.chain(unready).take(CAPACITY) {
            let Some(address) = parse_ip(entry.get("ip").str()) else { continue };
            let mut endpoint = json!({"addresses": [address.to_string()], "conditions": {"ready": is_ready}});
            for field in ["targetRef", "nodeName", "hostname"].into_iter().filter(|field| entry.get(field).exists()) {
                endpoint[field] = entry.get(field).value().clone();
            }
            packing::add(&mut groups, backends::family(address), &ports, endpoint);
        }
    }
    let mut annotations = endpoints.value["metadata"]["annotations"].clone();
    let not_copied = [TRIGGER_TIME, "kubectl.kubernetes.io/last-applied-configuration"];
    annotations.make_object().retain(|name, _| !not_copied.contains(&name.as_str()));
    let wanted = Wanted {
        owner: endpoints,
        manager: MANAGER,
        labels: endpoints.labels.value().clone(),
        annotations: Some(annotations),
        trigger_time: None,
        groups,
        capacity: CAPACITY,
    };
    let mut plan = wanted
        .plan(stored, &Event::warning(endpoints, "FailedToUpdateEndpointSlices", "Error updating Endpoint Slices: "));
    if skipped > 0 && plan.has_writes() {
        let message = format!(
            "A max of {CAPACITY} addresses can be mirrored to EndpointSlices per Endpoints subset. {skipped} addresses were skipped"
        );
        plan.event(Event::warning(endpoints, "TooManyAddressesToMirror", message));
    }
    plan
}
