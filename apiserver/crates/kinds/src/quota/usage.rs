//! What an object counts as in a quota, under the names of a quota's entries.

use coracle_schema::{Cursor, Quantity};
use jiff::Timestamp;

use super::{pod_usage, scopes};
use crate::amounts::{self, Amounts};
use crate::storage_class;

const CLAIMS: &str = "persistentvolumeclaims";
pub const DEVICE_CLAIMS: &str = "resourceclaims.resource.k8s.io";
const STORAGE: &str = "requests.storage";
const STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
pub const DEVICES: &str = ".deviceclass.resource.k8s.io/devices";
/// The most devices that one claim can be given, which is what a request for all of them counts as.
const ALL_DEVICES: i64 = 32;
/// Collections that are also counted under their bare name.
const ALIASED: [&str; 6] = ["configmaps", CLAIMS, "replicationcontrollers", "resourcequotas", "secrets", "services"];

/// Whether the objects of a collection count towards this entry of a quota.
pub fn tracks(collection: &str, entry: &str) -> bool {
    entry.strip_prefix("count/") == Some(collection)
        || (entry == collection && ALIASED.contains(&collection))
        || match collection {
            "pods" => pod_usage::tracks(entry),
            "services" => matches!(entry, "services.nodeports" | "services.loadbalancers"),
            CLAIMS => [CLAIMS, STORAGE].contains(&entry.split_once(STORAGE_CLASS).map_or(entry, |(_, rest)| rest)),
            DEVICE_CLAIMS => entry.ends_with(DEVICES),
            _ => false,
        }
}

/// The collections that may count towards this entry of a quota.
pub fn sources(entry: &str) -> Vec<&str> {
    let mut known = vec!["pods", DEVICE_CLAIMS];
    known.extend(ALIASED);
    known.retain(|collection| {
        tracks(collection, entry) || (*collection == DEVICE_CLAIMS && pod_usage::is_extended(entry))
    });
    entry.strip_prefix("count/").map_or(known, |collection| vec![collection])
}

/// Whether the objects of a collection count for more than their number.
pub fn depends_on_content(collection: &str) -> bool {
    ["pods", "services", CLAIMS, DEVICE_CLAIMS].contains(&collection)
}

/// The entries under which the devices of a class count as an extended resource.
pub fn extended_entries(class: &str, extended_name: Option<&str>) -> impl Iterator<Item = String> {
    let implicit = format!("requests.{}{class}", pod_usage::CLASS_PREFIX);
    extended_name.map(|name| format!("requests.{name}")).into_iter().chain([implicit])
}

/// Whether an update can make an object count for more, or under another scope.
pub fn may_grow(target: (&str, &str), new: &Cursor<'_>, old: &Cursor<'_>) -> bool {
    match target {
        ("pods", "") => scopes::is_terminating(new) != scopes::is_terminating(old),
        (CLAIMS, "status") => {
            allocated_storage(new) != allocated_storage(old)
                || scopes::attributes_classes(new) != scopes::attributes_classes(old)
        }
        _ => true,
    }
}

pub fn of(collection: &str, object: &Cursor<'_>, now: Timestamp) -> Amounts {
    let mut usage = Amounts::from([(format!("count/{collection}"), 1.into())]);
    if ALIASED.contains(&collection) {
        usage.insert(collection.to_owned(), 1.into());
    }
    match collection {
        "pods" => pod_usage::add(&mut usage, object, now),
        "services" => add_service(&mut usage, object),
        CLAIMS => add_claim(&mut usage, object),
        DEVICE_CLAIMS => add_devices(&mut usage, object),
        _ => {}
    }
    usage
}

fn add_service(usage: &mut Amounts, service: &Cursor<'_>) {
    let (kind, ports) = (service.get("spec.type").str(), service.get("spec.ports"));
    let node_ports = match kind {
        "LoadBalancer" if service.get("spec.allocateLoadBalancerNodePorts").opt_bool() == Some(false) => {
            ports.items().filter(|port| port.get("nodePort").int() != 0).count()
        }
        "LoadBalancer" | "NodePort" => ports.len(),
        _ => 0,
    };
    usage.insert("services.nodeports".to_owned(), (node_ports as i64).into());
    usage.insert("services.loadbalancers".to_owned(), i64::from(kind == "LoadBalancer").into());
}

fn allocated_storage(claim: &Cursor<'_>) -> Option<Quantity> {
    claim.get("status.allocatedResources").key("storage").quantity()
}

fn add_claim(usage: &mut Amounts, claim: &Cursor<'_>) {
    // A request that was lowered after a failed expansion frees nothing that has been allocated.
    let requested = claim.get("spec.resources.requests").key("storage").quantity();
    let size = allocated_storage(claim).max(requested).unwrap_or_default();
    let whole_bytes = Quantity::from(size.value());
    let size = if whole_bytes > size { whole_bytes } else { size };
    if let Some(class) = storage_class(claim).filter(|class| !class.is_empty()) {
        usage.insert(format!("{class}{STORAGE_CLASS}{CLAIMS}"), 1.into());
        usage.insert(format!("{class}{STORAGE_CLASS}{STORAGE}"), size.clone());
    }
    usage.insert(STORAGE.to_owned(), size);
}

fn add_devices(usage: &mut Amounts, claim: &Cursor<'_>) {
    for request in claim.get("spec.devices.requests").items() {
        // Only one alternative is granted, but it may be any.
        let mut most = Amounts::new();
        for choice in request.get("exactly").present().into_iter().chain(request.get("firstAvailable").items()) {
            let count =
                if choice.get("allocationMode").str() == "All" { ALL_DEVICES } else { choice.get("count").int() };
            let entry = format!("{}{DEVICES}", choice.get("deviceClassName").str());
            amounts::raise(&mut most, Amounts::from([(entry, count.into())]));
        }
        most.into_iter().for_each(|(entry, count)| amounts::add(usage, &entry, count));
    }
}
