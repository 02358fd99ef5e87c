//! The pods behind a Service, as both Endpoints and EndpointSlices list them.

use std::net::IpAddr;
use std::sync::Arc;

use coracle_cluster::{Cluster, Document, Index, Outline, Pod, Shared, Trigger, Worker, kinds, label_place};
use coracle_registry::ApiError;
use coracle_schema::{Cursor, Value, time};

/// kube-proxy measures its delay from this.
pub(super) const TRIGGER_TIME: &str = "endpoints.kubernetes.io/last-change-trigger-time";
const HEADLESS: &str = "service.kubernetes.io/headless";

fn can_serve(pod: &Pod) -> bool {
    !pod.has_ended() && !pod.addresses.is_empty()
}

/// Looks at a Service when it changes, and when a pod does in a way that shows in its endpoints.
pub(super) fn follow(worker: &Worker) {
    let cluster = worker.client.cluster();
    let services = cluster.outlines(&kinds::SERVICES);
    worker.on_each(&kinds::SERVICES).on_change(&cluster.pods(), move |trigger, old, new| {
        let [old, new] = [old, new].map(|pod| pod.filter(|pod| can_serve(pod)));
        let is_same = old.zip(new).is_some_and(|(old, new)| {
            (&old.uid, &old.labels, &old.addresses, old.is_ready, old.is_deleted())
                == (&new.uid, &new.labels, &new.addresses, new.is_ready, new.is_deleted())
        });
        old.into_iter().chain(new).filter(|_| !is_same).for_each(|pod| look_at_services(trigger, &services, pod));
    });
}

pub(super) fn look_at_services(trigger: &Trigger, services: &Shared<Outline>, pod: &Pod) {
    let candidates = pod.label_places().flat_map(|place| services.find(Index::Label, &place));
    candidates.filter(|service| service.selects(&pod.labels)).for_each(|service| trigger.soon(&service.key));
}

/// `None` for a Service whose endpoints are somebody else's to write.
pub(super) async fn of(cluster: &Cluster, service: &Document) -> Result<Option<Vec<Arc<Pod>>>, ApiError> {
    let Some(selector) = service.selector().filter(|_| service.get("spec.type").str() != "ExternalName") else {
        return Ok(None);
    };
    let namespace = service.namespace();
    let places: Vec<_> =
        service.get("spec.selector").entries().map(|(name, it)| label_place(namespace, name, it.str())).collect();
    let mut pods = cluster.pods().synced().await?.find_fewest(Index::Label, &places);
    pods.retain(|pod| can_serve(pod) && pod.namespace() == namespace && pod.labels.satisfy(&selector));
    Ok(Some(pods))
}

pub(super) fn family(address: IpAddr) -> &'static str {
    if address.is_ipv4() { "IPv4" } else { "IPv6" }
}

pub(super) fn address(pod: &Pod, wanted: &str) -> Option<String> {
    pod.addresses.iter().find(|address| family(**address) == wanted).map(IpAddr::to_string)
}

pub(super) fn is_headless(service: &Document) -> bool {
    matches!(service.get("spec.clusterIP").str(), "" | "None")
}

/// The Service's own, with the mark of a headless one.
pub(super) fn labels(service: &Document) -> Value {
    let mut labels = service.labels.value().clone();
    match is_headless(service) {
        true => labels[HEADLESS] = "".into(),
        false => drop(labels.make_object().remove(HEADLESS)),
    }
    labels
}

/// The Service's ports that the pod has, with the pod's numbers.
pub(super) fn ports(service: &Document, pod: &Pod) -> Value {
    let resolve = |port: Cursor<'_>| {
        let (target, protocol) = (port.get("targetPort"), port.get("protocol").str());
        let number = match target.opt_str() {
            Some(name) => pod.spec.ports.iter().find(|own| own.0 == name && own.1 == protocol)?.2,
            None => target.int(),
        };
        Some(listed_port(&port, number))
    };
    service.get("spec.ports").items().filter_map(resolve).collect()
}

pub(super) fn listed_port(port: &Cursor<'_>, number: i64) -> Value {
    let mut listed: Value = ["name", "protocol"].map(|field| (field, port.get(field).str())).into_iter().collect();
    listed["port"] = number.into();
    port.get("appProtocol").opt_str().into_iter().for_each(|protocol| listed["appProtocol"] = protocol.into());
    listed
}

/// What an entry of either kind says about its pod.
pub(super) fn entry(service: &Document, pod: &Pod) -> Value {
    let target = [("kind", "Pod"), ("namespace", pod.namespace()), ("name", pod.name()), ("uid", &pod.uid)];
    let mut entry = Value::from_iter([("targetRef", Value::from_iter(target))]);
    if !pod.node.is_empty() {
        entry["nodeName"] = pod.node.clone().into();
    }
    if !pod.hostname.is_empty() && pod.spec.subdomain == service.name() {
        entry["hostname"] = pod.hostname.clone().into();
    }
    entry
}

/// When the change happened that is about to be written, unless it is no later than one that has been.
pub(super) fn trigger_time(service: &Document, pods: &[Arc<Pod>], written: &[Document]) -> Option<String> {
    let latest = pods.iter().filter_map(|pod| pod.readiness_changed).fold(service.created, Ord::max);
    let known = written
        .iter()
        .map(|it| it.annotation(TRIGGER_TIME).and_then(|text| time::parse(text).ok()).unwrap_or(it.created));
    known.max().is_none_or(|known| latest > known).then(|| time::format(latest))
}

/// For an object that is written anyway.
pub(super) fn stamped(mut object: Value, trigger_time: Option<&str>) -> Value {
    match trigger_time {
        Some(time) => object["metadata"]["annotations"][TRIGGER_TIME] = time.into(),
        None => drop(object["metadata"]["annotations"].make_object().remove(TRIGGER_TIME)),
    }
    object
}
