//! The plainest thing that behaves as a collection should: a list of all its writes.

use std::collections::BTreeMap;

use coracle_storage::Selection;

use crate::rig::coloured;

#[derive(Clone)]
pub struct Object {
    pub key: String,
    pub value: String,
    pub revision: u64,
}

impl Object {
    pub fn show(&self) -> String {
        format!("{}={}@{}", self.key, self.value, self.revision)
    }
}

struct Write {
    revision: u64,
    before: Option<Object>,
    after: Option<Object>,
}

/// A selection, in a form that the model can apply by itself.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub prefix: String,
    pub is_key: bool,
    pub colour: Option<&'static str>,
    pub node: Option<&'static str>,
}

impl Query {
    pub fn selection(&self) -> Selection {
        let mut selection = if self.is_key { Selection::key(&self.prefix) } else { Selection::prefix(&self.prefix) };
        if let Some(colour) = self.colour {
            selection = coloured(selection, colour);
        }
        match self.node {
            Some(node) => selection.indexed("node", node),
            None => selection,
        }
    }

    fn matches(&self, object: &Object) -> bool {
        (if self.is_key { object.key == self.prefix } else { object.key.starts_with(&self.prefix) })
            && [self.colour, self.node].into_iter().flatten().all(|word| object.value.contains(word))
    }
}

pub struct Model {
    writes: Vec<Write>,
    pub revision: u64,
    pub floor: u64,
    /// Up to here the store does not know which collection was written, and goes by the floor. Only etcd forgets.
    pub forgotten: u64,
}

impl Model {
    pub fn new() -> Self {
        Self { writes: Vec::new(), revision: 1, floor: 1, forgotten: 0 }
    }

    pub fn get(&self, key: &str) -> Option<Object> {
        self.list(&Query::default(), self.revision).into_iter().find(|object| object.key == key)
    }

    /// Returns the revision that the write must report.
    pub fn write(&mut self, key: &str, value: Option<String>) -> u64 {
        let before = self.get(key);
        if let Some(same) = before.as_ref().filter(|before| Some(&before.value) == value.as_ref()) {
            return same.revision;
        }
        self.revision += 1;
        let after = value.map(|value| Object { key: key.to_owned(), value, revision: self.revision });
        self.writes.push(Write { revision: self.revision, before, after });
        self.revision
    }

    pub fn list(&self, query: &Query, at: u64) -> Vec<Object> {
        let mut state = BTreeMap::new();
        for write in self.writes.iter().filter(|write| write.revision <= at) {
            state.insert(&write.before.as_ref().or(write.after.as_ref()).unwrap().key, write.after.clone());
        }
        state.into_values().flatten().filter(|object| query.matches(object)).collect()
    }

    /// The last write that compaction has dropped.
    pub fn mark(&self) -> u64 {
        let dropped = self.writes.iter().map(|write| write.revision).rfind(|revision| *revision <= self.floor);
        dropped.unwrap_or(0).max(self.forgotten.min(self.floor))
    }

    /// The events after `revision`, each with its own.
    pub fn events(&self, query: &Query, revision: u64) -> Vec<(u64, String)> {
        let event = |write: &Write| {
            let selected = |state: &Option<Object>| state.as_ref().filter(|o| query.matches(o)).map(Object::show);
            let event = match (selected(&write.before), selected(&write.after)) {
                (None, after) => format!("+{}", after?),
                (Some(_), Some(after)) => format!("~{after}"),
                (Some(before), None) => format!("-{before} at {}", write.revision),
            };
            Some((write.revision, event))
        };
        self.writes.iter().filter(|write| write.revision > revision).filter_map(event).collect()
    }
}
