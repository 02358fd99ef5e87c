//! Bindings by their namespace and subjects, so that finding a user's takes a lookup for each of their groups.

use std::fmt;
use std::sync::{Arc, OnceLock};

use coracle_kinds::User;
use coracle_registry::split_key;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// A RoleBinding or a ClusterRoleBinding.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Binding {
    /// In the store.
    #[serde(skip)]
    pub(super) key: String,
    pub(super) role_ref: RoleRef,
    #[serde(default)]
    pub(super) subjects: Vec<Subject>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct RoleRef {
    pub(super) kind: String,
    pub(super) name: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Subject {
    pub(super) kind: String,
    pub(super) name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) namespace: String,
}

/// One binding, reached through one of its subjects.
#[derive(Clone)]
pub(super) struct Grant {
    pub(super) binding: Arc<Binding>,
    subject: usize,
    reason: Arc<OnceLock<String>>,
}

/// By namespace. ClusterRoleBindings are under the empty one.
#[derive(Default)]
pub(super) struct Index(HashMap<String, Scope>);

#[derive(Default)]
struct Scope {
    /// Service accounts are here, under their user names.
    users: HashMap<String, Vec<Grant>>,
    groups: HashMap<String, Vec<Grant>>,
}

impl Subject {
    /// An account without a namespace is in that of its binding.
    fn namespace_or<'a>(&'a self, of_binding: &'a str) -> &'a str {
        if self.namespace.is_empty() { of_binding } else { &self.namespace }
    }
}

impl Scope {
    fn place(&mut self, subject: &Subject, namespace: &str) -> Option<(&mut HashMap<String, Vec<Grant>>, String)> {
        match (subject.kind.as_str(), subject.namespace_or(namespace)) {
            ("User", _) => Some((&mut self.users, subject.name.clone())),
            ("Group", _) => Some((&mut self.groups, subject.name.clone())),
            ("ServiceAccount", namespace) if !namespace.is_empty() => {
                Some((&mut self.users, coracle_registry::account::user_name(namespace, &subject.name)))
            }
            _ => None,
        }
    }
}

impl Index {
    pub(super) fn replace(&mut self, key: &str, old: Option<&Arc<Binding>>, new: Option<&Arc<Binding>>) {
        let namespace = split_key(key).0;
        let scope = self.0.entry(namespace.to_owned()).or_default();
        for subject in old.iter().flat_map(|old| &old.subjects) {
            if let Some((map, name)) = scope.place(subject, namespace)
                && let Some(grants) = map.get_mut(&name)
            {
                grants.retain(|grant| grant.binding.key != key);
                if grants.is_empty() {
                    map.remove(&name);
                }
            }
        }
        if let Some(new) = new {
            for (at, subject) in new.subjects.iter().enumerate() {
                if let Some((map, name)) = scope.place(subject, namespace) {
                    map.entry(name).or_default().push(Grant {
                        binding: new.clone(),
                        subject: at,
                        reason: Arc::default(),
                    });
                }
            }
        }
        if scope.users.is_empty() && scope.groups.is_empty() {
            self.0.remove(namespace);
        }
    }

    /// Each of a user's bindings once, by name.
    pub(super) fn of(&self, user: &User, namespace: &str) -> Vec<Grant> {
        let Some(scope) = self.0.get(namespace) else { return Vec::new() };
        // A group that is named twice must not multiply the work.
        let mut groups: Vec<&String> = user.groups.iter().collect();
        groups.sort_unstable();
        groups.dedup();
        let through_groups = groups.into_iter().filter_map(|group| scope.groups.get(group));
        let mut grants: Vec<Grant> = through_groups.chain(scope.users.get(&user.name)).flatten().cloned().collect();
        grants.sort_unstable_by(|a, b| (&a.binding.key, a.subject).cmp(&(&b.binding.key, b.subject)));
        grants.dedup_by(|a, b| Arc::ptr_eq(&a.binding, &b.binding));
        grants
    }
}

impl Grant {
    /// Why it allows a request. Few grants are ever used, and those again and again.
    pub(super) fn reason(&self) -> &str {
        self.reason.get_or_init(|| format!("RBAC: allowed by {self}"))
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (role, subject) = (&self.binding.role_ref, &self.binding.subjects[self.subject]);
        let (namespace, name) = split_key(&self.binding.key);
        match namespace {
            "" => write!(out, "ClusterRoleBinding {name:?}"),
            _ => write!(out, "RoleBinding {:?}", format!("{name}/{namespace}")),
        }?;
        write!(out, " of {} {:?} to {} ", role.kind, role.name, subject.kind)?;
        match subject.kind.as_str() {
            "ServiceAccount" => write!(out, "{:?}", format!("{}/{}", subject.name, subject.namespace_or(namespace))),
            _ => write!(out, "{:?}", subject.name),
        }
    }
}
