//! What a kubelet may do: what every node needs, and what its own node and the pods bound to it need.
//!
//! Creates and most other writes are allowed here whatever they name. NodeRestriction narrows them, since only
//! admission sees the object.

mod references;
mod relation;

use std::sync::{Arc, OnceLock, Weak};

use coracle_kinds::selector::FieldSelector;
use coracle_kinds::{Feature, Release, User};
use coracle_registry::{About, AccessRequest, Decision, Registry, ResourceAttributes, Rule};

use self::relation::Relation;
use super::rbac::node_rules;

const LEASE_NAMESPACE: &str = "kube-node-lease";

pub(super) struct Nodes {
    registry: Weak<Registry>,
    release: Release,
    rules: OnceLock<Vec<Rule>>,
}

/// What can be said without looking at the store.
enum Precheck {
    Allow,
    Pass(String),
    /// Allowed if the named object is related to the node in this way.
    If(Relation),
}

/// The node that a user is. It may be empty.
pub(crate) fn name_of(user: &User) -> Option<&str> {
    user.name.strip_prefix("system:node:").filter(|_| user.groups.iter().any(|group| group == "system:nodes"))
}

impl Nodes {
    pub(super) fn new(registry: &Arc<Registry>) -> Self {
        Nodes { registry: Arc::downgrade(registry), release: registry.release(), rules: OnceLock::new() }
    }

    pub(super) async fn decide(&self, node: &str, access_request: &AccessRequest<'_>) -> Decision {
        if node.is_empty() {
            return Decision::no_opinion(format!("unknown node for user {:?}", access_request.user.name));
        }
        let About::Resource(about) = access_request.about else { return Decision::default() };
        let relation = match (Asked { node, verb: access_request.verb, about }).precheck(self.release) {
            None if self
                .rules
                .get_or_init(|| node_rules(self.release))
                .iter()
                .any(|rule| rule.allows(access_request)) =>
            {
                return Decision::allow("");
            }
            None => return Decision::default(),
            Some(Precheck::Allow) => return Decision::allow(""),
            Some(Precheck::Pass(reason)) => return Decision::no_opinion(reason),
            Some(Precheck::If(_)) if about.name.is_empty() => return Decision::no_opinion("No Object name found"),
            Some(Precheck::If(relation)) => relation,
        };
        let Some(registry) = self.registry.upgrade() else { return Decision::failed("the server has stopped") };
        match relation.holds(&registry, node, about.namespace, about.name).await {
            Ok(true) => Decision::allow(""),
            Ok(false) => Decision::no_opinion(format!("no relationship found between node '{node}' and this object")),
            Err(error) => Decision::failed(error),
        }
    }
}

struct Asked<'a> {
    node: &'a str,
    verb: &'a str,
    about: ResourceAttributes<'a>,
}

fn pass(reason: &str) -> Precheck {
    Precheck::Pass(reason.to_owned())
}

impl Asked<'_> {
    /// `None` for a resource that is the same to every node.
    fn precheck(&self, release: Release) -> Option<Precheck> {
        Some(match (self.about.group, self.about.resource) {
            ("", "secrets") => self.read(Relation::Secret),
            ("", "configmaps") => self.read(Relation::ConfigMap),
            ("", "persistentvolumeclaims") => match (self.about.subresource, self.verb) {
                ("status", "update" | "patch") => Precheck::If(Relation::VolumeClaim),
                ("status", _) => pass("can only get/update/patch this type"),
                _ => self.get(Relation::VolumeClaim),
            },
            ("", "persistentvolumes") => self.get(Relation::Volume),
            ("", "serviceaccounts") => self.service_account(release),
            ("", "nodes") => self.own_node(),
            ("", "pods") => self.pod(),
            ("certificates.k8s.io", "podcertificaterequests") if release.has(Feature::PodCertificateRequest) => {
                self.pod_certificate_request()
            }
            ("coordination.k8s.io", "leases") => self.lease(),
            ("resource.k8s.io", "resourceclaims") => self.get(Relation::ResourceClaim),
            ("resource.k8s.io", "resourceslices") => self.resource_slice(),
            ("storage.k8s.io", "csinodes") => self.csi_node(),
            ("storage.k8s.io", "volumeattachments") => self.get(Relation::VolumeAttachment),
            _ => return None,
        })
    }

    fn get(&self, relation: Relation) -> Precheck {
        match (self.verb, self.about.subresource) {
            ("get", "") => Precheck::If(relation),
            ("get", _) => pass("cannot get subresource"),
            _ => pass("can only get individual resources of this type"),
        }
    }

    fn read(&self, relation: Relation) -> Precheck {
        match self.about {
            _ if !["get", "list", "watch"].contains(&self.verb) => pass("can only read resources of this type"),
            about if !about.subresource.is_empty() => pass("cannot read subresource"),
            about if about.namespace.is_empty() => pass("can only read namespaced object of this type"),
            _ => Precheck::If(relation),
        }
    }

    fn service_account(&self, release: Release) -> Precheck {
        let readers = [Feature::KubeletServiceAccountTokenForCredentialProviders, Feature::PodCertificateRequest];
        match (self.verb, self.about.subresource, self.about.name.is_empty()) {
            ("get", "", _) if !readers.into_iter().any(|it| release.has(it)) => {
                pass("not allowed to get service accounts")
            }
            ("get", "", _) | ("create", "token", false) => Precheck::If(Relation::ServiceAccount),
            ("create", _, false) => pass("can only create token subresource of serviceaccount"),
            _ => pass("can only create tokens for individual service accounts"),
        }
    }

    fn own_node(&self) -> Precheck {
        let node = self.node;
        match (self.about.subresource, self.verb) {
            ("", "create") | ("" | "status", "update" | "patch") => Precheck::Allow,
            ("", "get" | "list" | "watch") => match self.about.name {
                name if name == node => Precheck::Allow,
                "" => Precheck::Pass(format!("node '{node}' cannot read all nodes, only its own Node object")),
                name => Precheck::Pass(format!("node '{node}' cannot read '{name}', only its own Node object")),
            },
            _ => pass(""),
        }
    }

    fn pod(&self) -> Precheck {
        match (self.about.subresource, self.verb) {
            ("", "create" | "delete") | ("status", "update" | "patch") | ("eviction", "create") => Precheck::Allow,
            ("", "list" | "watch") if self.selects_own_node() => Precheck::Allow,
            ("", "list" | "watch") if self.about.name.is_empty() => {
                pass("can only list/watch pods with spec.nodeName field selector")
            }
            ("", "get" | "list" | "watch") => Precheck::If(Relation::Pod),
            _ => pass(""),
        }
    }

    fn lease(&self) -> Precheck {
        if !self.is_on_one_object() {
            pass("can only get, create, update, patch, or delete a node lease")
        } else if self.about.namespace != LEASE_NAMESPACE {
            Precheck::Pass(format!("can only access leases in the {LEASE_NAMESPACE:?} system namespace"))
        } else {
            self.namesake("node lease")
        }
    }

    fn csi_node(&self) -> Precheck {
        match self.about.subresource {
            "" if self.is_on_one_object() => self.namesake("CSINode"),
            "" => pass("can only get, create, update, patch, or delete a CSINode"),
            "status" => pass("CSINode status access requires CSIVolumeHealth feature"),
            _ => pass("cannot authorize CSINode subresources"),
        }
    }

    fn pod_certificate_request(&self) -> Precheck {
        match (self.about.subresource, self.verb) {
            ("", "create") => Precheck::Allow,
            ("", "get") => Precheck::If(Relation::PodCertificateRequest),
            ("", "list" | "watch") if self.selects_own_node() => Precheck::Allow,
            ("", "list" | "watch") => pass("can only list/watch podcertificaterequests with nodeName field selector"),
            ("", verb) => Precheck::Pass(format!("nodes may not {verb} podcertificaterequests")),
            _ => pass("nodes may not access the status subresource of PodCertificateRequests"),
        }
    }

    fn resource_slice(&self) -> Precheck {
        match self.verb {
            _ if !self.about.subresource.is_empty() => pass("cannot authorize ResourceSlice subresources"),
            "create" => Precheck::Allow,
            _ if self.is_on_one_object() => Precheck::If(Relation::ResourceSlice),
            "list" | "watch" | "deletecollection" if self.selects_own_node() => Precheck::Allow,
            "list" | "watch" | "deletecollection" => {
                pass("can only list/watch/deletecollection resourceslices with nodeName field selector")
            }
            _ => pass(
                "only the following verbs are allowed for a ResourceSlice: \
                 get, watch, list, create, update, patch, delete, deletecollection",
            ),
        }
    }

    fn namesake(&self, what: &str) -> Precheck {
        match self.verb == "create" || self.about.name == self.node {
            true => Precheck::Allow,
            false => Precheck::Pass(format!("can only access {what} with the same name as the requesting node")),
        }
    }

    fn is_on_one_object(&self) -> bool {
        ["get", "create", "update", "patch", "delete"].contains(&self.verb)
    }

    fn selects_own_node(&self) -> bool {
        let terms = self.about.field_selector.parse::<FieldSelector>().unwrap_or_default().requirements;
        terms.iter().any(|term| term.equal && term.field == "spec.nodeName" && term.value == self.node)
    }
}
