//! Approves a kubelet's request for a serving certificate, if that names nothing but its own Node.
//!
//! A Node's addresses are its kubelet's own word, and the signer is the authority that clients trust for the API server. So
//! a name is also refused if it is the server's, a Service's, or an older Node's.

use std::net::IpAddr;
use std::sync::Arc;

use coracle_cluster::{Cluster, Document, Event, Identity, Plan, Worker, kinds};
use coracle_kinds::rules::network::{parse_cidr, parse_ip};
use coracle_registry::ApiError;
use coracle_runtime::Runtime;
use coracle_schema::Text;
use ipnet::IpNet;

use super::request::{self, IDENTITY, KUBELET_SERVING, Request, address};

/// What no other kubelet may pass for.
pub struct OwnMachine {
    /// The names and addresses in the server's certificate, at present.
    pub names: Box<dyn Fn() -> Vec<String> + Send + Sync>,
    /// The Node on the server's machine, which shares its address.
    pub node: Option<String>,
}

/// It needs no Lease, since an approval that is made twice is made once.
pub fn approve_kubelet_serving_certificates(cluster: &Cluster, runtime: &Runtime, own: OwnMachine) {
    let (worker, own) = (
        Worker::new(
            cluster,
            runtime,
            Identity { account: Identity::SERVER, ..IDENTITY.with_queue("kubelet_serving_approving") },
        ),
        Arc::new(own),
    );
    let requests = cluster.outlines(&kinds::SIGNING_REQUESTS);
    worker.on_either(&cluster.outlines(&kinds::NODES), move |trigger, _| {
        requests.all().iter().for_each(|it| trigger.soon(&it.key))
    });
    worker.on_each(&kinds::SIGNING_REQUESTS).start(move |cluster, key| gather(cluster, key, own.clone()));
}

async fn gather(cluster: Cluster, key: Text, own: Arc<OwnMachine>) -> Result<Plan, ApiError> {
    let (mut plan, object) = (Plan::default(), cluster.get(&kinds::SIGNING_REQUESTS, &key).await?);
    let is_pending = |it: &Document| request::is_open(it) && !it.holds("Approved");
    let Some(object) = object.filter(|it| is_pending(it) && it.get("spec.signerName").str() == KUBELET_SERVING) else {
        return Ok(plan);
    };
    let (nodes, ranges) = (cluster.list(&kinds::NODES, "").await?, cluster.list(&kinds::SERVICE_CIDRS, "").await?);
    let ranges: Vec<IpNet> =
        ranges.iter().flat_map(|it| it.get("spec.cidrs").strings()).filter_map(parse_cidr).collect();
    let verdict = Request::read(&object).and_then(|request| {
        let is_own = object.get("spec.username").str() == request.subject.name
            && object.get("spec.groups").strings().any(|it| it == "system:nodes");
        let node = request
            .subject
            .name
            .strip_prefix("system:node:")
            .filter(|_| is_own)
            .ok_or("it was not made by that node")?;
        let text = |name: &openssl::x509::GeneralName| {
            name.dnsname().map(plain).or_else(|| Some(address(name.ipaddress()?)?.to_canonical().to_string()))
        };
        request
            .other_names
            .iter()
            .try_for_each(|name| check(&text(name).unwrap_or_default(), node, &nodes, &ranges, &own))
    });
    match verdict {
        Ok(()) => {
            let message = "Auto approving kubelet serving certificate, which names only its Node.";
            plan.write(request::decide(&object, "approval", ["Approved", "AutoApproved", message], cluster.now()));
        }
        Err(why) => plan.event(Event::warning(&object, "NotApproved", why)),
    }
    Ok(plan)
}

/// One spelling for each name and address.
fn plain(name: &str) -> String {
    parse_ip(name)
        .map_or_else(|| name.trim_end_matches('.').to_ascii_lowercase(), |address| address.to_canonical().to_string())
}

fn names_of(node: &Document) -> impl Iterator<Item = String> {
    node.get("status.addresses").items().map(|it| it.get("address").str()).chain([node.name()]).map(plain)
}

fn check(name: &str, node: &str, nodes: &[Document], service_ranges: &[IpNet], own: &OwnMachine) -> Result<(), String> {
    let node = nodes.iter().find(|it| it.name() == node).ok_or("its Node is not registered")?;
    let is_special = |address: IpAddr| {
        address.is_loopback() || address.is_unspecified() || service_ranges.iter().any(|it| it.contains(&address))
    };
    let covers = |server: &String| {
        server == name
            || server.strip_prefix("*.").is_some_and(|rest| name.split_once('.').is_some_and(|it| it.1 == rest))
    };
    // Nodes behind one router share their external address.
    let is_shared = |other: &Document| {
        other
            .get("status.addresses")
            .items()
            .any(|it| it.get("type").str() == "ExternalIP" && plain(it.get("address").str()) == name)
    };
    let has_it = |other: &&Document| {
        other.uid != node.uid
            && other.created <= node.created
            && !is_shared(other)
            && names_of(other).any(|it| it == name)
    };
    let problem = if names_of(node).all(|it| it != name) {
        "is not among its Node's addresses".to_owned()
    } else if name.contains('*')
        || name.split('.').skip(1).any(|label| label == "svc")
        || name.parse().is_ok_and(is_special)
    {
        "is no address of a single node".to_owned()
    } else if own.node.as_deref() == Some(node.name()) {
        return Ok(());
    } else if (own.names)().iter().any(covers) {
        "is the API server's".to_owned()
    } else if let Some(other) = nodes.iter().find(has_it) {
        format!("belongs to the Node {}", other.name())
    } else {
        return Ok(());
    };
    Err(format!("{name:?} {problem}"))
}

#[cfg(test)]
mod tests {
    use coracle_schema::json;

    use super::*;
    use crate::testing::document;

    #[test]
    fn a_node_gets_its_own_names_and_no_one_elses() {
        let node = |name, year: u16, addresses: &[&str]| {
            let addresses: Vec<_> = addresses.iter().map(|it| json!({"type": "InternalIP", "address": it})).collect();
            document(
                &kinds::NODES,
                name,
                json!({"metadata": {"creationTimestamp": format!("{year}-01-01T00:00:00Z")}, "status": {"addresses": addresses}}),
            )
        };
        let stolen = [
            "192.0.2.1",
            "192.0.2.2",
            "old",
            "10.96.0.9",
            "::1",
            "kubernetes",
            "hook.default.svc",
            "*.example",
            "a.api.example",
        ];
        let nodes = [
            node("box", 2020, &["192.0.2.1"]),
            node("old", 2021, &["192.0.2.2"]),
            node("new", 2022, &[&stolen[..], &["192.0.2.3"]].concat()),
        ];
        let own = OwnMachine {
            names: Box::new(|| ["192.0.2.1", "kubernetes", "*.api.example"].map(str::to_owned).into()),
            node: Some("box".to_owned()),
        };
        let allows = |node, name| check(name, node, &nodes, &["10.96.0.0/16".parse().unwrap()], &own).is_ok();
        for (node, name) in [("box", "192.0.2.1"), ("old", "192.0.2.2"), ("new", "new"), ("new", "192.0.2.3")] {
            assert!(allows(node, name), "{node}: {name}");
        }
        for name in stolen.into_iter().chain(["192.0.2.4", ""]) {
            assert!(!allows("new", name), "{name}");
        }
        assert!(!allows("absent", "absent"));
    }
}
