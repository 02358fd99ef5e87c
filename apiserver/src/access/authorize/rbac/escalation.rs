//! Nobody may write a role, or bind one, that grants what they lack, unless they have `escalate` or `bind` on it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use coracle_registry::{
    AccessRequest, ApiError, Behaviour, Behaviours, Call, Endpoint, ResourceAttributes, Right, Rule, Subject,
    Transaction, is_master, meta, missing_rights,
};
use coracle_schema::{Cursor, Value, normalize};
use serde::Deserialize;

use super::bindings::RoleRef;

use super::{GROUP, Held};
use crate::access::{AccessHandle, AuthorizerChain};

struct Guard(AccessHandle);

/// A write by someone who is not an administrator.
struct Write<'a> {
    authorizer: &'a AuthorizerChain,
    call: &'a Call,
    subject: Subject<'a>,
}

pub(crate) fn guard(behaviours: &mut Behaviours, access: &AccessHandle) {
    let guard = Arc::new(Guard(access.clone()));
    behaviours.add("clusterroles.rbac.authorization.k8s.io", guard.clone());
    behaviours.add("clusterrolebindings.rbac.authorization.k8s.io", guard.clone());
    behaviours.add("roles.rbac.authorization.k8s.io", guard.clone());
    behaviours.add("rolebindings.rbac.authorization.k8s.io", guard);
}

#[async_trait]
impl Behaviour for Guard {
    async fn begin(
        &self,
        endpoint: &Endpoint,
        call: &Call,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Transaction>>, ApiError> {
        let object = &*object;
        if is_master(&call.user) || old.is_some_and(|old| only_for_collection(endpoint, object, old)) {
            return Ok(None);
        }
        let access = self.0.get()?;
        let write = Write { authorizer: &access.authorizer, call, subject: endpoint.subject(meta(object, "name")) };
        match endpoint.resource().kind.ends_with("Binding") {
            true => write.check_binding(object).await?,
            false => write.check_role(object, old).await?,
        }
        Ok(None)
    }
}

/// Whether only owners and finalizers change. The garbage collector does that to roles whose rights it lacks.
fn only_for_collection(endpoint: &Endpoint, object: &Value, old: &Value) -> bool {
    let ty = &endpoint.resource().stored_ty;
    let [new, old] = [object, old].map(|object| {
        let mut rest = object.clone();
        if let Some(metadata) = rest["metadata"].as_object_mut() {
            metadata.retain(|field, _| !["ownerReferences", "finalizers", "managedFields"].contains(&field.as_str()));
        }
        normalize(&mut rest, ty).ok().map(|_| rest)
    });
    new.zip(old).is_some_and(|(new, old)| Cursor::new(&new, ty).same(&Cursor::new(&old, ty)))
}

impl Write<'_> {
    async fn check_role(&self, role: &Value, old: Option<&Value>) -> Result<(), ApiError> {
        // A POST has no name in its URL, so a right to escalate only some names does not reach it.
        if self.may("escalate", "v1", self.subject.kind, &self.call.name).await {
            return Ok(());
        }
        let items = role["rules"].as_array().into_iter().flatten();
        let rules: Vec<Rule> = items.map(read_rule).collect();
        let held = self.held().await?;
        self.check_rules(&held, &rules)?;
        // An aggregation rule can gather any role at all.
        let aggregates = |role: &Value| !role["aggregationRule"]["clusterRoleSelectors"][0].is_null();
        if (aggregates(role) || old.is_some_and(aggregates)) && self.check_rules(&held, &Rule::everything()).is_err() {
            let why = "must have cluster-admin privileges to use the aggregationRule";
            return Err(ApiError::forbidden(self.subject, why));
        }
        Ok(())
    }

    async fn check_binding(&self, binding: &Value) -> Result<(), ApiError> {
        let reference = RoleRef::deserialize(&binding["roleRef"]).map_err(ApiError::bad_request)?;
        let plural = match reference.kind.as_str() {
            "ClusterRole" => "clusterroles",
            "Role" => "roles",
            // Validation refuses it.
            _ => return Ok(()),
        };
        if self.may("bind", "*", plural, &reference.name).await {
            return Ok(());
        }
        let held = self.held().await?;
        let role = self.authorizer.rbac.role(&reference, &self.call.namespace);
        // The reference names the role under the binding's resource.
        let role = role.ok_or_else(|| ApiError::not_found(Subject { name: &reference.name, ..self.subject }))?;
        self.check_rules(&held, role.rules()?)
    }

    async fn may(&self, verb: &str, version: &str, resource: &str, name: &str) -> bool {
        let namespace = &self.call.namespace;
        let about = ResourceAttributes { group: GROUP, version, resource, namespace, name, ..Default::default() };
        self.authorizer.decide(&AccessRequest::resource(&self.call.user, verb, about)).await.allowed()
    }

    async fn held(&self) -> Result<Held, ApiError> {
        self.authorizer.rbac.collect(&self.call.user, &self.call.namespace, "s").await
    }

    fn check_rules(&self, held: &Held, wanted: &[Rule]) -> Result<(), ApiError> {
        let absent = missing_rights(&held.rules, wanted).map_err(|error| ApiError::forbidden(self.subject, error))?;
        if absent.is_empty() {
            return Ok(());
        }
        let user = &self.call.user;
        let groups: Vec<&str> = user.groups.iter().map(String::as_str).collect();
        let mut why = format!(
            "user {:?} (groups={}) is attempting to grant RBAC permissions not currently held:\n{}",
            user.name,
            quoted(&groups),
            describe(&absent)
        );
        if !held.unresolved.is_empty() {
            why += &format!("; resolution errors: [{}]", held.unresolved.join(", "));
        }
        Err(ApiError::forbidden(self.subject, why))
    }
}

/// The rule is not validated yet, so any of its lists may be null.
fn read_rule(rule: &Value) -> Rule {
    let list = |field| Cursor::untyped(&rule[field]).strings().map(str::to_owned).collect();
    Rule {
        verbs: list("verbs"),
        api_groups: list("apiGroups"),
        resources: list("resources"),
        resource_names: list("resourceNames"),
        paths: list("nonResourceURLs"),
    }
}

/// As Go prints a list of strings.
fn quoted(items: &[&str]) -> String {
    format!("[{}]", items.iter().map(|item| format!("{item:?}")).collect::<Vec<_>>().join(" "))
}

/// A line for each object with all its verbs, and one for each verb on a path.
fn describe(rights: &[Right<'_>]) -> String {
    /// Long names in a large product of lists would otherwise make a message of gigabytes.
    const MAX_BYTES: usize = 256 << 10;
    let (mut lines, mut verbs_by_object) = (BTreeSet::new(), BTreeMap::<_, Vec<&str>>::new());
    let mut bytes = 0;
    for right in rights {
        match *right {
            _ if bytes > MAX_BYTES => break,
            Right::Path { verb, path } => {
                bytes += verb.len() + path.len();
                lines.insert(format!("{{NonResourceURLs:[{path:?}], Verbs:[{verb:?}]}}"));
            }
            Right::Resource { verb, group, resource, name } => {
                bytes += verb.len() + group.len() + resource.len() + name.map_or(0, str::len);
                verbs_by_object.entry((group, resource, name)).or_default().push(verb);
            }
        }
    }
    lines.extend(verbs_by_object.into_iter().map(|((group, resource, name), verbs)| {
        let names = name.map(|name| format!("ResourceNames:[{name:?}], ")).unwrap_or_default();
        format!("{{APIGroups:[{group:?}], Resources:[{resource:?}], {names}Verbs:{}}}", quoted(&verbs))
    }));
    let more = (bytes > MAX_BYTES).then(|| "and more".to_owned());
    lines.into_iter().chain(more).collect::<Vec<_>>().join("\n")
}
