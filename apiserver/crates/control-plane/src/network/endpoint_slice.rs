//! Lists the pods of each Service with a selector in EndpointSlices.

use std::sync::Arc;

use coracle_cluster::{Cluster, Document, Event, Identity, Index, Node, Plan, Pod, kinds};
use coracle_registry::ApiError;
use coracle_schema::{Text, Value};

use super::packing::{self, Group, Wanted};
use super::{backends, hints};
use crate::Context;

const MANAGER: &str = "endpointslice-controller.k8s.io";

pub(crate) fn start(context: &Context) {
    let worker =
        context.worker(Identity::controller("endpoint_slice", "endpointslice-controller", "endpoint-slice-controller"));
    backends::follow(&worker);
    packing::follow(&worker, MANAGER);
    let (pods, services) = (context.cluster.pods(), context.cluster.outlines(&kinds::SERVICES));
    worker.on_change(&context.cluster.nodes(), move |trigger, old, new| {
        if old.map(Node::zone) != new.map(Node::zone) {
            let on_it = old.or(new).map(|node| pods.find(Index::Node, &node.key)).unwrap_or_default();
            on_it.iter().for_each(|pod| backends::look_at_services(trigger, &services, pod));
        }
        if old.and_then(hints::weight) != new.and_then(hints::weight) {
            services.all().iter().for_each(|service| trigger.soon(&service.key));
        }
    });
    let capacity = context.options.max_endpoints_per_slice;
    worker.start(move |cluster, key| gather(cluster, key, capacity));
}

async fn gather(cluster: Cluster, key: Text, capacity: usize) -> Result<Plan, ApiError> {
    let Some(service) = cluster.get(&kinds::SERVICES, &key).await? else { return Ok(Plan::default()) };
    let Some(pods) = backends::of(&cluster, &service).await? else { return Ok(Plan::default()) };
    let (stored, nodes) = (packing::stored(&cluster, &key, MANAGER).await?, cluster.nodes());
    nodes.synced().await?;
    let mut groups = groups(&service, &pods, |name| nodes.get(name));
    let verdict = hints::add(&service, &mut groups, &stored, || nodes.all());
    let wanted = Wanted {
        owner: &service,
        manager: MANAGER,
        labels: backends::labels(&service),
        annotations: None,
        trigger_time: backends::trigger_time(&service, &pods, &stored),
        groups,
        capacity,
    };
    let failure = format!("Error updating Endpoint Slices for Service {key}: ");
    let mut plan = wanted.plan(&stored, &Event::warning(&service, "FailedToUpdateEndpointSlices", failure));
    verdict.filter(|_| plan.has_writes()).into_iter().for_each(|event| plan.event(event));
    Ok(plan)
}

fn groups(service: &Document, pods: &[Arc<Pod>], node: impl Fn(&str) -> Option<Arc<Node>>) -> Vec<Group> {
    let publishes_all = service.get("spec.publishNotReadyAddresses").bool();
    let families =
        ["IPv4", "IPv6"].into_iter().filter(|it| service.get("spec.ipFamilies").strings().any(|own| own == *it));
    let mut groups = Vec::new();
    for pod in pods {
        let node = node(&pod.node);
        // The pods of a node that has been removed are about to follow it.
        if node.is_none() && !publishes_all {
            continue;
        }
        let (mut endpoint, ports) = (backends::entry(service, pod), backends::ports(service, pod));
        let is_ready = publishes_all || (pod.is_ready && !pod.is_deleted());
        endpoint["conditions"] =
            Value::from_iter([("ready", is_ready), ("serving", pod.is_ready), ("terminating", pod.is_deleted())]);
        node.as_deref().and_then(Node::zone).into_iter().for_each(|zone| endpoint["zone"] = zone.into());
        for (family, address) in families.clone().filter_map(|family| Some((family, backends::address(pod, family)?))) {
            endpoint["addresses"] = [address].into();
            packing::add(&mut groups, family, &ports, endpoint.clone());
        }
    }
    for family in families {
        if groups.iter().all(|group| group.family != family) {
            groups.push(Group { family, ports: Value::Null, endpoints: Vec::new() });
        }
    }
    groups
}
