//! Who names whom as an owner.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;

pub(super) const ORPHAN: &str = "orphan";
pub(super) const FOREGROUND: &str = "foregroundDeletion";

/// An object, by its place in the store.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Item {
    pub(super) collection: Arc<str>,
    pub(super) key: Arc<str>,
}

/// What the collector needs of an object's metadata.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Node {
    pub(super) uid: Box<str>,
    pub(super) owner_references: Arc<[Owner]>,
    finalizers: Box<[Box<str>]>,
    deletion_timestamp: Option<Box<str>>,
}

#[derive(Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Owner {
    pub(super) api_version: Box<str>,
    pub(super) kind: Box<str>,
    pub(super) name: Box<str>,
    pub(super) uid: Box<str>,
    pub(super) block_owner_deletion: bool,
}

/// One copy of each list of owners, which siblings have in common.
#[derive(Default)]
pub(super) struct OwnerLists(HashSet<Arc<[Owner]>>);

impl OwnerLists {
    pub(super) fn share(&mut self, mut node: Node) -> Node {
        if let Some(known) = self.0.get(&node.owner_references) {
            node.owner_references = known.clone();
            return node;
        }
        if self.0.len() == self.0.capacity() {
            self.0.retain(|list| Arc::strong_count(list) > 1);
            self.0.reserve(self.0.len());
        }
        self.0.insert(node.owner_references.clone());
        node
    }
}

impl Item {
    pub(super) fn namespace_and_name(&self) -> (&str, &str) {
        coracle_registry::split_key(&self.key)
    }
}

impl Node {
    pub(super) fn is_deleted(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub(super) fn has(&self, finalizer: &str) -> bool {
        self.finalizers.iter().any(|other| **other == *finalizer)
    }

    /// Whether the object is deleted, and waits for the collector to remove `finalizer`.
    pub(super) fn awaits(&self, finalizer: &str) -> bool {
        self.is_deleted() && self.has(finalizer)
    }

    pub(super) fn blocks(&self, owner: &str) -> bool {
        self.owner_references.iter().any(|reference| *reference.uid == *owner && reference.block_owner_deletion)
    }
}

#[derive(Default)]
pub(super) struct Graph {
    /// By the uid of the owner. A family lasts as long as it has a dependent.
    families: HashMap<Box<str>, Family>,
    /// Owners in foreground deletion, by uid.
    waiting: HashMap<Box<str>, Item>,
}

#[derive(Default)]
struct Family {
    dependents: HashMap<Item, Arc<Node>>,
    /// Set once the owner's removal has been seen. That settles it even if its kind is no longer served.
    owner_gone: bool,
}

impl Graph {
    /// Records a change to an object, and returns the items that it may have given work to.
    pub(super) fn apply(&mut self, item: &Item, old: Option<&Arc<Node>>, new: Option<&Arc<Node>>) -> Vec<Item> {
        let mut affected = Vec::new();
        if let Some(old) = old {
            let kept = |uid: &str| new.is_some_and(|new| new.owner_references.iter().any(|owner| *owner.uid == *uid));
            self.unlink(item, old, |uid| !kept(uid));
            affected.extend(old.owner_references.iter().filter_map(|owner| self.waiting.get(&owner.uid).cloned()));
            if new.is_none_or(|new| new.uid != old.uid)
                && let Some(family) = self.families.get_mut(&old.uid)
            {
                family.owner_gone = true;
                affected.extend(family.dependents.keys().cloned());
            }
        }
        let Some(new) = new else { return affected };
        for owner in &*new.owner_references {
            self.families.entry(owner.uid.clone()).or_default().dependents.insert(item.clone(), new.clone());
        }
        if new.awaits(FOREGROUND) {
            self.waiting.insert(new.uid.clone(), item.clone());
            affected.extend(self.dependents(&new.uid).map(|(dependent, _)| dependent.clone()));
        }
        if new.awaits(FOREGROUND) || new.awaits(ORPHAN) || !new.owner_references.is_empty() {
            affected.push(item.clone());
        }
        affected
    }

    /// Drops an object that can no longer be seen, without taking it for deleted.
    pub(super) fn forget(&mut self, item: &Item, node: &Node) {
        self.unlink(item, node, |_| true);
    }

    fn unlink(&mut self, item: &Item, node: &Node, from: impl Fn(&str) -> bool) {
        self.waiting.remove(&node.uid);
        for owner in node.owner_references.iter().filter(|owner| from(&owner.uid)) {
            if let Some(family) = self.families.get_mut(&owner.uid) {
                family.dependents.remove(item);
                if family.dependents.is_empty() {
                    self.families.remove(&owner.uid);
                }
            }
        }
    }

    pub(super) fn dependents(&self, owner: &str) -> impl Iterator<Item = (&Item, &Arc<Node>)> + use<'_> {
        self.families.get(owner).into_iter().flat_map(|family| &family.dependents)
    }

    pub(super) fn is_gone(&self, owner: &str) -> bool {
        self.families.get(owner).is_some_and(|family| family.owner_gone)
    }
}

#[cfg(test)]
mod tests {
    use serde::de::{Deserializer, Error, Visitor, value};

    use super::*;

    /// Fails with the names of the fields that it is asked for.
    struct FieldNames;

    impl<'de> Deserializer<'de> for FieldNames {
        type Error = value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            unreachable!("a node is a struct")
        }

        fn deserialize_struct<V: Visitor<'de>>(self, _: &str, names: &[&str], _: V) -> Result<V::Value, Self::Error> {
            Err(Error::custom(names.join(" ")))
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
            newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    #[test]
    fn the_collector_reads_no_field_whose_change_it_sleeps_through() {
        assert_eq!(
            Node::deserialize(FieldNames).unwrap_err().to_string(),
            coracle_registry::LIFECYCLE_FIELDS.join(" ")
        );
    }
}
