//! The digest of a Node.

use std::ops::Deref;

use coracle_schema::{Text, Value};

use super::meta::text;
use super::{Digest, Interner, Meta};
use crate::Document;
use crate::taints::Taint;

/// The label of a node that runs nothing.
pub const SIMULATED: &str = "coracle.dev/simulated";
const ZONE: &str = "topology.kubernetes.io/zone";

/// The status of the condition `Ready`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    NotReady,
    Unknown,
    /// There is no such condition yet.
    Unreported,
}

#[derive(Debug)]
pub struct Node {
    pub meta: Meta,
    pub readiness: Readiness,
    /// The kubelet's `lastHeartbeatTime`, which is only compared with itself.
    pub heartbeat: Text,
    pub taints: Box<[Taint]>,
    pub pod_cidrs: Box<[Text]>,
    pub allocatable_millicores: i64,
    /// Whether its kubelet leaves attaching volumes to the controller.
    pub has_managed_attachments: bool,
    pub volumes_attached: Box<[Text]>,
    pub volumes_in_use: Box<[Text]>,
}

impl Deref for Node {
    type Target = Meta;

    fn deref(&self) -> &Meta {
        &self.meta
    }
}

impl Node {
    pub fn zone(&self) -> Option<&str> {
        self.labels.get(ZONE).filter(|zone| !zone.is_empty())
    }

    pub fn is_simulated(&self) -> bool {
        self.labels.get(SIMULATED) == Some("true")
    }

    pub fn is_ready(&self) -> bool {
        self.readiness == Readiness::Ready
    }

    pub fn has_taint(&self, key: &str) -> bool {
        self.taints.iter().any(|taint| taint.key == key)
    }
}

impl Digest for Node {
    fn read(node: &Document, interner: &mut Interner) -> Self {
        let texts = |path| node.get(path).value().items().iter().map(text).collect();
        let ready: &Value = coracle_runtime::conditions::find(&node.value, "Ready");
        let cpu = node.get("status.allocatable").key("cpu").quantity();
        Node {
            meta: node.meta.shared(interner),
            readiness: match ready["status"].as_str() {
                Some("True") => Readiness::Ready,
                Some("False") => Readiness::NotReady,
                Some(_) => Readiness::Unknown,
                None => Readiness::Unreported,
            },
            heartbeat: text(&ready["lastHeartbeatTime"]),
            taints: Taint::all(node.get("spec.taints").value()),
            pod_cidrs: texts("spec.podCIDRs"),
            allocatable_millicores: cpu.map_or(0, |cpu| cpu.milli_value()),
            has_managed_attachments: node
                .annotation("volumes.kubernetes.io/controller-managed-attach-detach")
                .is_some(),
            volumes_attached: node
                .get("status.volumesAttached")
                .items()
                .map(|it| text(it.get("name").value()))
                .collect(),
            volumes_in_use: texts("status.volumesInUse"),
        }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}
