//! Keeps the Node objects.

use coracle_cluster::{Cluster, Document, Index, Meta, Plan, SIMULATED, Worker, Write, kinds};
use coracle_registry::{ApiError, DeleteOptions};
use coracle_runtime::clock::Now;
use coracle_runtime::{Runtime, conditions};
use coracle_schema::{Text, json};

use super::{IDENTITY, addresses};
use crate::digest::{HOSTNAME, ZONE};

const PREFIX: &str = "simulated-node-";
const NOT_READY: &str = "node.kubernetes.io/not-ready";
/// So that pods which spread over zones find some.
const ZONES: [&str; 3] = ["simulated-a", "simulated-b", "simulated-c"];
const CONDITIONS: [(&str, bool, &str); 4] = [
    ("MemoryPressure", false, "KubeletHasSufficientMemory"),
    ("DiskPressure", false, "KubeletHasNoDiskPressure"),
    ("PIDPressure", false, "KubeletHasSufficientPID"),
    ("Ready", true, "KubeletReady"),
];

/// They are numbered from 1.
pub fn number(name: &str) -> Option<u16> {
    name.strip_prefix(PREFIX).filter(|digits| !digits.starts_with(['0', '+']))?.parse().ok()
}

pub fn remove_at_once(pod: &Meta) -> Write {
    Write::delete_with(pod, DeleteOptions { grace_period_seconds: Some(0), ..Default::default() })
}

pub fn start(cluster: &Cluster, runtime: &Runtime, count: u16) {
    let worker = Worker::new(cluster, runtime, IDENTITY);
    worker.on_either(&cluster.nodes(), |trigger, node| {
        if node.is_simulated() || number(&node.key).is_some() {
            trigger.now(&node.key);
        }
    });
    (1..=count).for_each(|number| worker.trigger.now(&format!("{PREFIX}{number}")));
    worker.start(move |cluster, name| reconcile(cluster, name, count));
}

async fn reconcile(cluster: Cluster, name: Text, count: u16) -> Result<Plan, ApiError> {
    let wanted = number(&name).filter(|number| *number <= count);
    Ok(match (cluster.get(&kinds::NODES, &name).await?, wanted) {
        (None, Some(number)) => create(number, cluster.release().minor().number(), cluster.now()).into(),
        (Some(node), _) if node.labels.get(SIMULATED) != Some("true") => Plan::default(),
        (Some(node), Some(_)) => Plan::of(untaint(&node)),
        (node, None) => {
            let pods = cluster.pods().synced().await?.find(Index::Node, &name);
            let mut plan = Plan::of(node.filter(|node| !node.is_deleted()).map(|node| Write::delete(&node)));
            plan.write_all(pods.iter().filter(|pod| !pod.has_shut_down).map(|pod| remove_at_once(pod)));
            plan
        }
    })
}

fn create(number: u16, minor: u8, now: Now) -> Write {
    let name = format!("{PREFIX}{number}");
    let size = json!({"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "250"});
    let mut node = json!({
        "metadata": {
            "name": name,
            "labels": {
                SIMULATED: "true",
                HOSTNAME: name,
                ZONE: ZONES[usize::from(number - 1) % ZONES.len()],
                "topology.kubernetes.io/region": "simulated",
                "kubernetes.io/os": "linux",
                "kubernetes.io/arch": "amd64",
            },
        },
        "status": {
            "capacity": size,
            "allocatable": size,
            "addresses": [
                {"type": "InternalIP", "address": addresses::of_node(number).to_string()},
                {"type": "Hostname", "address": name},
            ],
            "nodeInfo": {
                "kubeletVersion": format!("v1.{minor}.0+simulated"),
                "operatingSystem": "linux",
                "architecture": "amd64",
                "osImage": "simulated",
                "containerRuntimeVersion": "simulated://0",
            },
            "declaredFeatures": [
                "InPlacePodLevelResourcesVerticalScaling",
                "InPlacePodVerticalScalingInitContainers",
                "RestartAllContainersOnContainerExits",
            ],
        },
    });
    for (kind, status, reason) in CONDITIONS {
        let mut condition = conditions::new(kind, status, reason, "the node is simulated, and runs nothing");
        condition["lastHeartbeatTime"] = now.text().into();
        conditions::put_at(&mut node, condition, now.wall);
    }
    Write::create(&kinds::NODES, node)
}

/// Admission gives this taint to every new Node.
fn untaint(node: &Document) -> Option<Write> {
    let is_tainted = node.get("spec.taints").items().any(|taint| taint.get("key").str() == NOT_READY);
    (is_tainted && node.holds("Ready"))
        .then(|| Write::edit(node, |node| node["spec"]["taints"].make_array().retain(|it| it["key"] != NOT_READY)))
}
