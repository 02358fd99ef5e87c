//! A set of paths into an object, as a tree of steps.
//!
//! A path can be in the set while paths below it are not, and the other way round. In `fieldsV1` an empty object
//! or a `"."` marks a path that is in the set, so this holds `.a`, `.a.b` and `.c.d`, but not `.c`:
//!
//! ```text
//! {"f:a": {".": {}, "f:b": {}}, "f:c": {"f:d": {}}}
//! ```

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::step::{self, Parsed};

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct FieldSet {
    /// Whether the path that leads here is in the set.
    pub here: bool,
    /// No child is empty.
    children: BTreeMap<String, FieldSet>,
}

impl FieldSet {
    /// The set of the one path that leads here.
    pub fn leaf() -> Self {
        FieldSet { here: true, children: BTreeMap::new() }
    }

    /// The set of one path, such as `spec.replicas`.
    pub fn of_path(dotted: &str) -> Self {
        dotted.trim_start_matches('.').rsplit('.').fold(FieldSet::leaf(), |below, name| {
            let mut set = FieldSet::default();
            set.attach(step::member(name), below);
            set
        })
    }

    /// Reads `fieldsV1`.
    pub fn decode(encoded: Value) -> Option<Self> {
        let mut set = Self::decode_node(encoded)?;
        set.here = false;
        Some(set)
    }

    fn decode_node(encoded: Value) -> Option<Self> {
        let members = match encoded {
            Value::Object(members) => members,
            Value::Null => Map::new(),
            _ => return None,
        };
        let mut set = FieldSet::default();
        for (key, below) in members {
            if key == "." {
                set.here = true;
                continue;
            }
            match step::parse(key) {
                Parsed::Step(step) => set.attach(step, Self::decode_node(below)?),
                Parsed::Unknown => {}
                Parsed::Malformed => return None,
            }
        }
        set.here |= set.children.is_empty();
        Some(set)
    }

    pub fn encode(self) -> Value {
        if !self.has_children() {
            return Map::new().into();
        }
        let marker = self.here.then(|| (".".to_owned(), Map::new().into()));
        let children = self.children.into_iter().map(|(step, child)| (step, child.encode()));
        Value::Object(marker.into_iter().chain(children).collect())
    }

    pub fn is_empty(&self) -> bool {
        !self.here && self.children.is_empty()
    }

    pub fn has_children(&self) -> bool {
        !self.children.is_empty()
    }

    pub fn child(&self, step: &str) -> Option<&FieldSet> {
        self.children.get(step)
    }

    /// Adds the paths of `below`, each behind `step`.
    pub fn attach(&mut self, step: String, below: FieldSet) {
        if !below.is_empty() {
            self.children.entry(step).or_default().add(below);
        }
    }

    /// Lets `edit` change the set behind each first step.
    pub fn edit_children(&mut self, mut edit: impl FnMut(&str, &mut FieldSet)) {
        self.children.retain(|step, child| {
            edit(step, child);
            !child.is_empty()
        });
    }

    pub fn add(&mut self, other: FieldSet) {
        self.here |= other.here;
        if self.children.is_empty() {
            self.children = other.children;
        } else {
            other.children.into_iter().for_each(|(step, below)| self.attach(step, below));
        }
    }

    /// Takes out the paths of `other`, but not those below them.
    pub fn subtract(&mut self, other: &FieldSet) {
        self.here &= !other.here;
        if other.has_children() {
            self.edit_children(|step, child| other.child(step).into_iter().for_each(|other| child.subtract(other)));
        }
    }

    /// Takes out a path such as `status`, and all below it.
    pub fn cut(&mut self, dotted: &str) {
        let (name, rest) = dotted.split_once('.').map_or((dotted, None), |(name, rest)| (name, Some(rest)));
        self.edit_children(|step, child| match rest {
            _ if step::member_name(step) != Some(name) => {}
            Some(rest) => child.cut(rest),
            None => *child = FieldSet::default(),
        });
    }

    pub fn intersection(&self, other: &FieldSet) -> FieldSet {
        if self.children.len() > other.children.len() {
            return other.intersection(self);
        }
        let mut common = FieldSet { here: self.here && other.here, children: BTreeMap::new() };
        for (step, child) in &self.children {
            if let Some(other) = other.child(step) {
                common.attach(step.clone(), child.intersection(other));
            }
        }
        common
    }

    pub fn contains_all(&self, other: &FieldSet) -> bool {
        (self.here || !other.here)
            && other
                .children
                .iter()
                .all(|(step, other)| self.child(step).is_some_and(|child| child.contains_all(other)))
    }

    /// The paths as messages show them. At each level, those that end there come first.
    pub fn paths(&self) -> Vec<String> {
        let mut children: Vec<_> = self.children.iter().collect();
        children.sort_by(|(left, _), (right, _)| step::compare(left, right));
        let ending = children.iter().filter(|(_, child)| child.here).map(|(step, _)| step::display(step));
        let deeper = children.iter().flat_map(|(step, child)| {
            let prefix = step::display(step);
            child.paths().into_iter().map(move |rest| format!("{prefix}{rest}"))
        });
        ending.chain(deeper).collect()
    }
}
