//! What a pod's template decides about its place. It is kept once for all siblings.

use coracle_cluster::taints::{NO_EXECUTE, NO_SCHEDULE, Toleration};
use coracle_cluster::{Document, node_selector};
use coracle_kinds::selector::LabelSelector;
use coracle_schema::{Cursor, Text, Value};

use super::{Amounts, Attachable, Node, PodSelector, Selector, entries, fingerprint, string, strings, text, units};

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Needs {
    pub priority: i64,
    pub never_preempts: bool,
    pub requests: Amounts,
    /// CPU and memory, with a nominal amount for each container that states none.
    pub scored_requests: [i128; 2],
    /// Those of each container that asks for an extended resource.
    pub extended: Box<[ExtendedRequest]>,
    node_labels: Value,
    /// A NodeSelector, or null.
    pub required_nodes: Value,
    /// The weighted terms, or null.
    pub preferred_nodes: Value,
    pub tolerations: Box<[Toleration]>,
    pub ports: Box<[HostPort]>,
    pub terms: Box<[Term]>,
    pub spreads: Box<[Spread]>,
    /// The disks that it names itself, each with whether others may read it at the same time.
    pub disks: Box<[(Text, bool)]>,
    pub attachables: Box<[Attachable]>,
    /// The fingerprint of each image's name.
    pub images: Box<[u64]>,
    /// What its node must declare.
    pub features: Box<[&'static str]>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ExtendedRequest {
    pub container: Text,
    pub resource: Text,
    pub count: i128,
    /// That of the container, init containers first, and that of the resource among the container's.
    pub position: (usize, usize),
    /// Whether it is an init container that ends before the next one starts.
    pub is_brief: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    number: i64,
    protocol: Text,
    /// Empty for every address.
    address: Text,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stance {
    Requires,
    Forbids,
    /// The weight is negative for pods to stay away from.
    Prefers(i64),
}

/// One rule of affinity or anti-affinity between pods.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Term {
    pub stance: Stance,
    pub topology: Text,
    pub pods: PodSelector,
}

/// A topology spread constraint.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Spread {
    pub is_required: bool,
    pub topology: Text,
    pub max_skew: i64,
    pub min_domains: i64,
    /// A pod counts if all of these select it.
    pub pods: Vec<PodSelector>,
    pub honours_affinity: bool,
    pub honours_taints: bool,
}

impl Needs {
    pub fn read(pod: &Document) -> Self {
        let spec = &pod.value["spec"];
        let containers = || spec["initContainers"].items().iter().chain(spec["containers"].items());
        let volumes = spec["volumes"].items();
        let (requests, scored_requests) = Amounts::of_pod(&pod.value);
        let sidecars = spec["initContainers"].items().iter().filter(|it| it["restartPolicy"] == "Always");
        let ports = sidecars.chain(spec["containers"].items()).flat_map(|container| container["ports"].items());
        let images = containers().map(|it| &it["image"]).chain(volumes.iter().map(|it| &it["image"]["reference"]));
        let mut restart_rules = containers().flat_map(|container| container["restartPolicyRules"].items());
        let features = [
            ("RestartAllContainersOnContainerExits", restart_rules.any(|it| it["action"] == "RestartAllContainers")),
            ("UserNamespacesHostNetworkSupport", spec["hostNetwork"] == true && spec["hostUsers"] == false),
        ];
        Needs {
            priority: spec["priority"].as_i64().unwrap_or_default(),
            never_preempts: spec["preemptionPolicy"] == "Never",
            extended: if requests.others.is_empty() { Box::default() } else { extended_requests(spec) },
            requests,
            scored_requests,
            node_labels: spec["nodeSelector"].clone(),
            required_nodes: node_selector::required_affinity(spec).clone(),
            preferred_nodes: spec["affinity"]["nodeAffinity"][PREFERRED].clone(),
            tolerations: Toleration::all(&spec["tolerations"]),
            ports: ports.filter_map(HostPort::read).collect(),
            terms: terms(&spec["affinity"], pod.namespace()),
            spreads: spec["topologySpreadConstraints"].items().iter().map(|it| Spread::read(it, pod)).collect(),
            disks: volumes.iter().flat_map(disks).collect(),
            attachables: volumes.iter().filter_map(Attachable::read).collect(),
            images: images.filter_map(Value::as_str).map(image_fingerprint).collect(),
            features: features.into_iter().filter(|(_, is_needed)| *is_needed).map(|(name, _)| name).collect(),
        }
    }

    /// By its node selector and its required affinity.
    pub fn allows(&self, node: &Node) -> bool {
        node_selector::has_labels(&self.node_labels, node) && node_selector::allows(&self.required_nodes, node)
    }

    pub fn tolerates(&self, node: &Node) -> bool {
        let mut barring = node.offer.taints.iter().filter(|it| it.effect == NO_SCHEDULE || it.effect == NO_EXECUTE);
        barring.all(|taint| taint.is_tolerated(&self.tolerations))
    }

    pub fn terms_that(&self, stance: Stance) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(move |term| term.stance == stance)
    }
}

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

fn terms(affinity: &Value, namespace: &str) -> Box<[Term]> {
    let read = |term: &Value, stance| {
        let mut pods = PodSelector::within(namespace, Selector::read(&term["labelSelector"]));
        if !term["namespaces"].items().is_empty() || !term["namespaceSelector"].is_null() {
            pods.namespaces = term["namespaces"].items().iter().map(text).collect();
            pods.namespace_labels = Selector::read(&term["namespaceSelector"]);
        }
        Term { stance, topology: text(&term["topologyKey"]), pods }
    };
    let mut terms = Vec::new();
    for (field, stance, sign) in [("podAffinity", Stance::Requires, 1), ("podAntiAffinity", Stance::Forbids, -1)] {
        terms.extend(affinity[field][REQUIRED].items().iter().map(|term| read(term, stance)));
        terms.extend(affinity[field][PREFERRED].items().iter().map(|weighted| {
            read(&weighted["podAffinityTerm"], Stance::Prefers(sign * weighted["weight"].as_i64().unwrap_or_default()))
        }));
    }
    terms.into()
}

impl Spread {
    fn read(constraint: &Value, pod: &Document) -> Self {
        let mut pods = vec![PodSelector::within(pod.namespace(), Selector::read(&constraint["labelSelector"]))];
        let own = strings(&constraint["matchLabelKeys"]).filter_map(|name| Some((name, pod.labels.get(name)?)));
        let own = LabelSelector::from_labels(&Cursor::untyped(&own.collect())).ok().filter(|own| !own.is_empty());
        pods.extend(own.map(|own| PodSelector::within(pod.namespace(), Some(Selector(own)))));
        Spread {
            is_required: constraint["whenUnsatisfiable"] == "DoNotSchedule",
            topology: text(&constraint["topologyKey"]),
            max_skew: constraint["maxSkew"].as_i64().unwrap_or(1),
            min_domains: constraint["minDomains"].as_i64().unwrap_or(1),
            pods,
            honours_affinity: constraint["nodeAffinityPolicy"] != "Ignore",
            honours_taints: constraint["nodeTaintsPolicy"] == "Honor",
        }
    }
}

impl HostPort {
    fn read(port: &Value) -> Option<Self> {
        let number = port["hostPort"].as_i64().filter(|number| *number > 0)?;
        let address = if port["hostIP"] == "0.0.0.0" { Text::new() } else { text(&port["hostIP"]) };
        Some(HostPort { number, protocol: text(&port["protocol"]), address })
    }

    pub fn clashes_with(&self, other: &HostPort) -> bool {
        (self.number, &self.protocol) == (other.number, &other.protocol)
            && (self.address == other.address || self.address.is_empty() || other.address.is_empty())
    }
}

/// An RBD image has a name under each of its monitors.
fn disks(volume: &Value) -> Vec<(Text, bool)> {
    let simple = [("awsElasticBlockStore", "volumeID"), ("gcePersistentDisk", "pdName"), ("iscsi", "iqn")];
    let simple = simple.into_iter().filter_map(|(field, id)| {
        let is_shared = volume[field]["readOnly"] == true && field != "awsElasticBlockStore";
        Some((format!("{field} {}", volume[field][id].as_str()?).into(), is_shared))
    });
    let rbd = &volume["rbd"];
    let images = strings(&rbd["monitors"]).map(|monitor| {
        (format!("rbd {monitor} {} {}", string(&rbd["pool"]), string(&rbd["image"])).into(), rbd["readOnly"] == true)
    });
    simple.chain(images).collect()
}

/// Nodes list their images with a tag.
fn image_fingerprint(image: &str) -> u64 {
    match image.rsplit('/').next().is_some_and(|last| last.contains(':')) {
        true => fingerprint(image),
        false => fingerprint(format!("{image}:latest").as_str()),
    }
}

fn extended_requests(spec: &Value) -> Box<[ExtendedRequest]> {
    let inits = spec["initContainers"].items();
    let mut found = Vec::new();
    for (index, container) in inits.iter().chain(spec["containers"].items()).enumerate() {
        let requests = entries(&container["resources"]["requests"]).enumerate();
        let extended = requests.filter(|(_, (name, count))| name.contains('/') && units(count) > 0);
        found.extend(extended.map(|(rank, (resource, count))| ExtendedRequest {
            container: text(&container["name"]),
            resource: resource.clone(),
            count: units(count),
            position: (index, rank),
            is_brief: index < inits.len() && container["restartPolicy"] != "Always",
        }));
    }
    found.into()
}
