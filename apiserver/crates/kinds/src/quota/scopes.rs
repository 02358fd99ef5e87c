//! The scopes by which a quota covers only some pods or claims.

use std::fmt;

use coracle_schema::{Cursor, Text};
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Scope {
    pub scope_name: ScopeName,
    operator: Operator,
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum ScopeName {
    Terminating,
    NotTerminating,
    BestEffort,
    NotBestEffort,
    PriorityClass,
    CrossNamespacePodAffinity,
    VolumeAttributesClass,
}

/// The scopes that are simply true or false take only `Exists`.
#[derive(Debug, Clone, Copy, Deserialize)]
enum Operator {
    Exists,
    DoesNotExist,
    In,
    NotIn,
}

/// What scopes tell objects apart by.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Traits {
    Pod {
        is_terminating: bool,
        is_best_effort: bool,
        crosses_namespaces: bool,
        class: Text,
    },
    Claim {
        classes: [Text; 3],
    },
    /// No scope covers it.
    Other,
}

impl Traits {
    pub fn of(collection: &str, object: &Cursor<'_>) -> Self {
        match collection {
            "pods" => Traits::Pod {
                is_terminating: is_terminating(object),
                is_best_effort: object.get("status.qosClass").str() == "BestEffort",
                crosses_namespaces: looks_across_namespaces(object),
                class: object.get("spec.priorityClassName").str().into(),
            },
            "persistentvolumeclaims" => Traits::Claim { classes: attributes_classes(object).map(Text::from) },
            _ => Traits::Other,
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{{{:?} {:?} [{}]}}", self.scope_name, self.operator, self.values.join(" "))
    }
}

impl Scope {
    /// All that an object must match to count against the quota.
    pub fn of_quota(quota: &Cursor<'_>) -> Result<Vec<Scope>, serde_json::Error> {
        let named = quota.get("spec.scopes").items().map(|name| {
            Ok(Scope {
                scope_name: ScopeName::deserialize(name.value())?,
                operator: Operator::Exists,
                values: Vec::new(),
            })
        });
        let selected =
            quota.get("spec.scopeSelector.matchExpressions").items().map(|it| Scope::deserialize(it.value()));
        named.chain(selected).collect()
    }

    pub fn matches(&self, traits: &Traits) -> bool {
        match (traits, self.scope_name) {
            (Traits::Pod { is_terminating, .. }, ScopeName::Terminating) => *is_terminating,
            (Traits::Pod { is_terminating, .. }, ScopeName::NotTerminating) => !is_terminating,
            (Traits::Pod { is_best_effort, .. }, ScopeName::BestEffort) => *is_best_effort,
            (Traits::Pod { is_best_effort, .. }, ScopeName::NotBestEffort) => !is_best_effort,
            (Traits::Pod { crosses_namespaces, .. }, ScopeName::CrossNamespacePodAffinity) => *crosses_namespaces,
            (Traits::Pod { class, .. }, ScopeName::PriorityClass) => self.selects(std::slice::from_ref(class)),
            (Traits::Claim { classes }, ScopeName::VolumeAttributesClass) => self.selects(classes),
            _ => false,
        }
    }

    /// Whether any of an object's classes is selected. An empty name stands for none.
    fn selects(&self, classes: &[Text]) -> bool {
        let mut classes = classes.iter().filter(|class| !class.is_empty()).peekable();
        let is_listed = |class: &Text| self.values.iter().any(|value| class == value);
        match self.operator {
            Operator::Exists => classes.peek().is_some(),
            Operator::DoesNotExist => classes.peek().is_none(),
            Operator::In => classes.any(is_listed),
            Operator::NotIn => classes.peek().is_none() || !classes.all(is_listed),
        }
    }
}

pub(super) fn is_terminating(pod: &Cursor<'_>) -> bool {
    pod.get("spec.activeDeadlineSeconds").exists()
}

/// A claim counts under the class that it wants, the one that it has, and the one that it is moving to.
pub(super) fn attributes_classes<'a>(claim: &Cursor<'a>) -> [&'a str; 3] {
    [
        "spec.volumeAttributesClassName",
        "status.currentVolumeAttributesClassName",
        "status.modifyVolumeStatus.targetVolumeAttributesClassName",
    ]
    .map(|field| claim.get(field).str())
}

fn looks_across_namespaces(pod: &Cursor<'_>) -> bool {
    ["spec.affinity.podAffinity", "spec.affinity.podAntiAffinity"].iter().any(|affinity| {
        let affinity = pod.get(affinity);
        let preferred = affinity.get("preferredDuringSchedulingIgnoredDuringExecution").items();
        let required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution").items();
        let mut terms = required.chain(preferred.map(|weighted| weighted.get("podAffinityTerm")));
        terms.any(|term| !term.get("namespaces").is_empty() || term.get("namespaceSelector").exists())
    })
}
