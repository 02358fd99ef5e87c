//! The lists that a client wrote as `[]`.
//!
//! Normalizing makes them null or drops them, as storage does. Field ownership comes before storage and tells the
//! two apart: writing `rules: []` claims the field, and `managedFields: []` forgets all owners.

use serde_json::Value;

#[derive(Default)]
pub(crate) struct EmptyLists {
    here: bool,
    /// The members or indexes that lead to more.
    below: Vec<(Step, EmptyLists)>,
}

enum Step {
    Member(String),
    Index(usize),
}

impl EmptyLists {
    fn of(value: &Value) -> Self {
        let any = |value| Some(EmptyLists::of(value)).filter(|found| found.here || !found.below.is_empty());
        let below = match value {
            Value::Array(items) => {
                items.iter().enumerate().filter_map(|(at, item)| any(item).map(|it| (Step::Index(at), it))).collect()
            }
            Value::Object(members) => {
                members.iter().filter_map(|(name, one)| any(one).map(|it| (Step::Member(name.clone()), it))).collect()
            }
            _ => Vec::new(),
        };
        EmptyLists { here: value.as_array().is_some_and(Vec::is_empty), below }
    }

    /// Runs something that normalizes `object`, and keeps its empty lists.
    pub(super) fn keeping<T>(object: &mut Value, normalize: impl FnOnce(&mut Value) -> T) -> T {
        let empty = EmptyLists::of(object);
        let outcome = normalize(object);
        empty.restore(object);
        outcome
    }

    /// Parses the text only if it may hold any.
    pub(crate) fn of_json(text: &[u8]) -> Self {
        let mut openings = text.split(|&byte| byte == b'[').skip(1);
        if !openings.any(|rest| rest.trim_ascii_start().starts_with(b"]")) {
            return EmptyLists::default();
        }
        coracle_schema::json::read(text).map(|value| EmptyLists::of(&value)).unwrap_or_default()
    }

    /// Puts them back where normalizing left a null, and in `managedFields`.
    pub(crate) fn restore(&self, object: &mut Value) {
        self.replace_nulls(object);
        if self.member("metadata").and_then(|metadata| metadata.member("managedFields")).is_some_and(|it| it.here)
            && let Some(Value::Object(metadata)) = object.get_mut("metadata")
        {
            metadata.insert("managedFields".to_owned(), Value::Array(Vec::new()));
        }
    }

    fn member(&self, wanted: &str) -> Option<&EmptyLists> {
        self.below.iter().find(|(step, _)| matches!(step, Step::Member(name) if name == wanted)).map(|(_, it)| it)
    }

    fn replace_nulls(&self, value: &mut Value) {
        if self.here && value.is_null() {
            *value = Value::Array(Vec::new());
        }
        for (step, below) in &self.below {
            let part = match step {
                Step::Member(name) => value.get_mut(name),
                Step::Index(at) => value.get_mut(at),
            };
            part.into_iter().for_each(|part| below.replace_nulls(part));
        }
    }
}
