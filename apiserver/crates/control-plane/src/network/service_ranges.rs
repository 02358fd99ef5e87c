//! Marks a ServiceCIDR as ready, and keeps a deleted one for as long as an address depends on it.

use std::net::IpAddr;

use coracle_cluster::{Cluster, Document, Identity, Plan, Write, kinds};
use coracle_kinds::rules::network::{parse_cidr, parse_ip};
use coracle_registry::ApiError;
use coracle_runtime::clock::{Now, seconds_after};
use coracle_runtime::conditions;
use coracle_schema::Text;

use crate::Context;

const FINALIZER: &str = "networking.k8s.io/service-cidr-finalizer";
/// For every server to learn of a deletion, and to stop giving addresses out of the range.
const GRACE_SECONDS: i64 = 10;
const IN_USE: &str =
    "There are still IPAddresses referencing the ServiceCIDR, please remove them or create a new ServiceCIDR";

pub(crate) fn start(context: &Context) {
    let worker =
        context.worker(Identity::controller("service_cidrs", "service-cidrs-controller", "service-cidr-controller"));
    for kind in [&kinds::SERVICE_CIDRS, &kinds::IP_ADDRESSES] {
        let ranges = context.cluster.outlines(&kinds::SERVICE_CIDRS);
        worker.on_either(&context.cluster.outlines(kind), move |trigger, _| {
            ranges.filter("", |range| range.is_deleted()).iter().for_each(|range| trigger.soon(&range.key));
        });
    }
    worker.on_each(&kinds::SERVICE_CIDRS).start(gather);
}

async fn gather(cluster: Cluster, key: Text) -> Result<Plan, ApiError> {
    let ranges = cluster.list(&kinds::SERVICE_CIDRS, "").await?;
    let Some(range) = ranges.iter().find(|range| range.key == key) else { return Ok(Plan::default()) };
    let addresses =
        cluster.outlines(&kinds::IP_ADDRESSES).synced().await?.filter("", |address| {
            address.labels.get("ipaddress.kubernetes.io/managed-by") == Some("ipallocator.k8s.io")
        });
    let has = |range: &Document, address: IpAddr| {
        range.get("spec.cidrs").strings().filter_map(parse_cidr).any(|own| own.contains(&address))
    };
    let depends = |address| has(range, address) && !ranges.iter().any(|it| !it.is_deleted() && has(it, address));
    let is_needed = range.is_deleted() && addresses.iter().filter_map(|address| parse_ip(&address.key)).any(depends);
    Ok(reconcile(range, is_needed, cluster.now()))
}

fn reconcile(range: &Document, is_needed: bool, now: Now) -> Plan {
    let with = |condition| {
        let mut next = range.value.clone();
        conditions::put_at(&mut next, condition, now.wall);
        Write::status(range, next)
    };
    let mut plan = Plan::default();
    match range.deleted {
        None if !range.has_finalizer(FINALIZER) => plan.write(Write::add_finalizer(range, FINALIZER)),
        None if range.holds("Ready") => {}
        None => plan.write_all(with(conditions::new("Ready", true, "", "Kubernetes Service CIDR is ready"))),
        Some(_) if is_needed => plan.write_all(with(conditions::new("Ready", false, "Terminating", IN_USE))),
        Some(since) => {
            if range.has_finalizer(FINALIZER) && plan.is_past(seconds_after(since, GRACE_SECONDS), now) {
                plan.write(Write::remove_finalizer(range, FINALIZER));
            }
        }
    }
    plan
}
