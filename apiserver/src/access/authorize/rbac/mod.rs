//! Role-based access control. Each decision waits for every acknowledged write to roles and bindings, so a right that
//! was taken away is gone on the next request.

mod bindings;
mod defaults;
mod escalation;
mod reconcile;

use std::sync::{Arc, OnceLock};

use coracle_kinds::User;
use coracle_registry::{About, AccessRequest, ApiError, Decision, Object, Registry, Rule};
use coracle_runtime::Runtime;
use coracle_runtime::informer::{Informer, Subscription};
use parking_lot::RwLock;

use self::bindings::{Binding, Grant, Index, RoleRef};
pub(crate) use self::defaults::minor_of_roles;
pub(super) use self::defaults::node_rules;
pub(super) use self::escalation::guard;
pub(crate) use self::reconcile::install_defaults;

use super::as_one;

const GROUP: &str = "rbac.authorization.k8s.io";
const API_VERSION: &str = "rbac.authorization.k8s.io/v1";

pub(super) struct Rbac {
    cluster: Level,
    namespaced: Level,
    index: Arc<RwLock<Index>>,
}

struct Level {
    roles: Informer<Role>,
    bindings: Informer<Binding>,
}

/// Parsed on first use: most default roles belong to components that a small cluster never runs.
struct Role {
    object: Object,
    rules: OnceLock<Result<Vec<Rule>, ApiError>>,
}

/// The rules that a user has somewhere.
#[derive(Default)]
pub(super) struct Held {
    pub(super) rules: Vec<Rule>,
    /// An error for each binding whose role is missing.
    pub(super) unresolved: Vec<String>,
}

impl Role {
    fn rules(&self) -> Result<&[Rule], ApiError> {
        self.rules.get_or_init(|| Rule::all_of(&self.object)).as_deref().map_err(Clone::clone)
    }
}

impl Level {
    fn start(
        runtime: &Runtime,
        registry: &Arc<Registry>,
        roles: &str,
        bindings: &str,
        index: Arc<RwLock<Index>>,
    ) -> Result<Self, ApiError> {
        let roles = Subscription::unparsed("rbac", registry.endpoint(API_VERSION, roles)?, |_, entry| {
            Ok(Some(Role { object: Object::Stored(entry.clone()), rules: OnceLock::new() }))
        });
        let bindings = Subscription::unparsed("rbac", registry.endpoint(API_VERSION, bindings)?, |_, entry| {
            Ok(Some(Binding { key: entry.key().to_owned(), ..Object::Stored(entry.clone()).read()? }))
        });
        let bindings = bindings.on_change(move |key, old, new| index.write().replace(key, old, new));
        Ok(Level { roles: roles.essential().start(runtime), bindings: bindings.essential().start(runtime) })
    }

    async fn synced(&self) -> Result<(), ApiError> {
        tokio::try_join!(self.roles.synced(), self.bindings.synced()).map(drop)
    }
}

impl Rbac {
    pub(super) async fn start(runtime: &Runtime, registry: &Arc<Registry>) -> Result<Self, ApiError> {
        let index = Arc::<RwLock<Index>>::default();
        let cluster = Level::start(runtime, registry, "clusterroles", "clusterrolebindings", index.clone())?;
        let namespaced = Level::start(runtime, registry, "roles", "rolebindings", index.clone())?;
        // A failure shows in the informer's check. The server still starts, so that an administrator can mend it.
        let _ = tokio::join!(cluster.synced(), namespaced.synced());
        Ok(Rbac { cluster, namespaced, index })
    }

    pub(super) async fn decide(&self, access_request: &AccessRequest<'_>) -> Decision {
        self.search(access_request).await.unwrap_or_else(Decision::failed)
    }

    async fn search(&self, access_request: &AccessRequest<'_>) -> Result<Decision, ApiError> {
        let namespace = match access_request.about {
            About::Resource(about) => about.namespace,
            About::Path(_) => "",
        };
        let mut unresolved = Vec::new();
        for scope in scopes(namespace) {
            for grant in self.grants(access_request.user, scope).await? {
                let reference = &grant.binding.role_ref;
                match self.role(reference, scope) {
                    Some(role) if role.rules()?.iter().any(|rule| rule.allows(access_request)) => {
                        return Ok(Decision::allow(grant.reason()));
                    }
                    Some(_) => {}
                    None => unresolved.push(not_found(reference, "")),
                }
            }
        }
        Ok(match unresolved.is_empty() {
            true => Decision::default(),
            false => Decision::no_opinion(format!("RBAC: {}", as_one(unresolved))),
        })
    }

    /// What a user has in a namespace, or everywhere if that is empty.
    pub(super) async fn held(&self, user: &User, namespace: &str) -> Result<Held, ApiError> {
        self.collect(user, namespace, "").await
    }

    /// `ending` follows the kind in the errors about missing roles.
    async fn collect(&self, user: &User, namespace: &str, ending: &str) -> Result<Held, ApiError> {
        let mut held = Held::default();
        for scope in scopes(namespace) {
            for grant in self.grants(user, scope).await? {
                match self.role(&grant.binding.role_ref, scope) {
                    Some(role) => held.rules.extend_from_slice(role.rules()?),
                    None => held.unresolved.push(not_found(&grant.binding.role_ref, ending)),
                }
            }
        }
        Ok(held)
    }

    /// A RoleBinding may name a ClusterRole, so the cluster's scope must have been asked for first.
    async fn grants(&self, user: &User, scope: &str) -> Result<Vec<Grant>, ApiError> {
        if scope.is_empty() { &self.cluster } else { &self.namespaced }.synced().await?;
        Ok(self.index.read().of(user, scope))
    }

    fn role(&self, reference: &RoleRef, namespace: &str) -> Option<Arc<Role>> {
        match reference.kind.as_str() {
            "Role" => self.namespaced.roles.get(&format!("{namespace}/{}", reference.name)),
            _ => self.cluster.roles.get(&reference.name),
        }
    }
}

/// The cluster, and then the namespace if there is one.
fn scopes(namespace: &str) -> std::iter::Take<std::array::IntoIter<&str, 2>> {
    ["", namespace].into_iter().take(if namespace.is_empty() { 1 } else { 2 })
}

fn not_found(role: &RoleRef, ending: &str) -> String {
    format!("{}{ending}.{GROUP} {:?} not found", role.kind.to_lowercase(), role.name)
}
