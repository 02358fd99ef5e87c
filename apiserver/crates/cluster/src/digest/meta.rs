//! The metadata that every digest has.

use std::sync::Arc;

use coracle_kinds::selector::LabelSelector;
use coracle_registry::split_key;
use coracle_schema::{Cursor, Text, Value};
use jiff::Timestamp;

use super::Interner;
use crate::Kind;
use crate::kinds::group_of;

#[derive(Debug, Clone)]
pub struct Meta {
    pub kind: &'static Kind,
    /// `namespace/name`, or `name`.
    pub key: Text,
    pub uid: Text,
    /// Its `resourceVersion`.
    pub revision: u64,
    pub generation: i64,
    pub created: Timestamp,
    pub deleted: Option<Timestamp>,
    pub labels: Labels,
    pub controller: Option<Arc<Owner>>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Labels(Value);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Owner {
    pub api_version: Text,
    pub kind: Text,
    pub name: Text,
    pub uid: Text,
}

impl Labels {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0[name].as_str()
    }

    pub fn satisfy(&self, selector: &LabelSelector) -> bool {
        selector.matches(|name| self.get(name))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.as_str(), value.as_str().unwrap_or_default()))
    }

    /// The map, or null.
    pub fn value(&self) -> &Value {
        &self.0
    }
}

impl Owner {
    pub fn is_a(&self, kind: &Kind) -> bool {
        self.kind == kind.name && group_of(&self.api_version) == kind.group()
    }
}

/// A string, without a copy of its bytes.
pub(super) fn text(value: &Value) -> Text {
    match value {
        Value::String(text) => text.clone(),
        _ => Text::new(),
    }
}

impl Meta {
    pub(crate) fn read(kind: &'static Kind, metadata: &Value) -> Self {
        let time = |field: &str| Cursor::untyped(&metadata[field]).time();
        let controller = metadata["ownerReferences"].items().iter().find(|owner| owner["controller"] == true);
        Meta {
            kind,
            key: crate::key(&text(&metadata["namespace"]), &text(&metadata["name"])).into(),
            uid: text(&metadata["uid"]),
            revision: text(&metadata["resourceVersion"]).parse().unwrap_or_default(),
            generation: metadata["generation"].as_i64().unwrap_or_default(),
            created: time("creationTimestamp").unwrap_or_default(),
            deleted: time("deletionTimestamp"),
            labels: Labels(metadata["labels"].clone()),
            controller: controller.map(|owner| {
                let [api_version, kind, name, uid] =
                    ["apiVersion", "kind", "name", "uid"].map(|field| text(&owner[field]));
                Arc::new(Owner { api_version, kind, name, uid })
            }),
        }
    }

    /// A copy to keep.
    pub fn shared(&self, interner: &mut Interner) -> Self {
        Meta {
            labels: Labels::clone(&interner.share(self.labels.clone())),
            controller: self.controller.as_ref().map(|owner| interner.share(Owner::clone(owner))),
            ..self.clone()
        }
    }

    pub fn namespace(&self) -> &str {
        split_key(&self.key).0
    }

    pub fn name(&self) -> &str {
        split_key(&self.key).1
    }

    /// The key of another object in its namespace.
    pub fn neighbour(&self, name: &str) -> String {
        crate::key(self.namespace(), name)
    }

    pub fn label_places(&self) -> impl Iterator<Item = Text> {
        self.labels.iter().map(|(name, value)| super::label_place(self.namespace(), name, value))
    }

    pub fn is_deleted(&self) -> bool {
        self.deleted.is_some()
    }

    pub fn is_controlled_by(&self, owner: &Meta) -> bool {
        self.controller.as_ref().is_some_and(|controller| controller.uid == owner.uid)
    }

    /// The key of its controller, if that is of this kind.
    pub fn controller_key(&self, kind: &Kind) -> Option<String> {
        self.controller.as_ref().filter(|owner| owner.is_a(kind)).map(|owner| self.neighbour(&owner.name))
    }

    /// An ObjectReference to it.
    pub fn reference(&self) -> Value {
        let Meta { kind, uid, .. } = self;
        let names = [("namespace", self.namespace()), ("name", self.name()), ("uid", uid)];
        [("apiVersion", kind.api_version), ("kind", kind.name)].into_iter().chain(names).collect()
    }

    /// The entry of `ownerReferences` that makes it an object's controller.
    pub fn as_controller(&self) -> Value {
        let mut reference = self.reference();
        reference.make_object().remove("namespace");
        (reference["controller"], reference["blockOwnerDeletion"]) = (true.into(), true.into());
        reference
    }
}
