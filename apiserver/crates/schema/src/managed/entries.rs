//! The list in `metadata.managedFields`.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::field_set::FieldSet;
use crate::json::same;
use crate::{Items, Value};

const MANAGED_FIELDS: &str = "managedFields";
/// Beyond this many, the oldest updates are folded into one entry of [`ANCIENT`] for each version.
const MAX_UPDATES: usize = 10;
const ANCIENT: &str = "ancient-changes";

/// What tells entries apart. An applier is the same in every version, and an updater is not.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Owner {
    pub manager: String,
    /// The version that it updates, or `None` for one that applies.
    pub updates: Option<String>,
    pub subresource: String,
}

/// The order of a conflict's message, in which a manager's subresources come before its main entry.
impl Ord for Owner {
    fn cmp(&self, other: &Self) -> Ordering {
        fn rank(owner: &Owner) -> impl Ord {
            (&owner.manager, &owner.updates, owner.subresource.is_empty(), &owner.subresource)
        }
        rank(self).cmp(&rank(other))
    }
}

impl PartialOrd for Owner {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Debug, Clone)]
pub(super) struct Entry {
    /// The version in which the fields are named.
    pub api_version: String,
    /// In its canonical text, which sorts by age.
    pub time: Option<String>,
    pub fields: FieldSet,
}

pub(super) type Entries = BTreeMap<Owner, Entry>;

/// Reads the list, unless one of its entries makes no sense. Of two entries of one owner the last counts.
pub(super) fn decode(list: &Value) -> Option<Entries> {
    match list {
        Value::Null => Some(Entries::new()),
        Value::Array(list) => list.iter().map(decode_entry).collect(),
        _ => None,
    }
}

fn decode_entry(entry: &Value) -> Option<(Owner, Entry)> {
    let entry = entry.as_object()?;
    let fields = FieldSet::decode(entry.get("fieldsV1").unwrap_or_default())?;
    let text = |name: &str| entry.get(name)?.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let api_version = text("apiVersion").filter(|_| text("fieldsType").as_deref() == Some("FieldsV1"))?;
    let updates = match text("operation")?.as_str() {
        "Apply" => None,
        "Update" => Some(api_version.clone()),
        _ => return None,
    };
    let manager = text("manager").unwrap_or_default();
    let owner = Owner { manager, updates, subresource: text("subresource").unwrap_or_default() };
    Some((owner, Entry { api_version, time: text("time"), fields }))
}

/// Writes the list, or null if there is nothing to list.
pub(super) fn encode(entries: impl IntoIterator<Item = (Owner, Entry)>) -> Value {
    encode_beside(entries, Vec::new())
}

/// Writes a list that also has the entries in `kept`. Appliers come first, and then the oldest.
pub(super) fn encode_beside(entries: impl IntoIterator<Item = (Owner, Entry)>, mut kept: Vec<Value>) -> Value {
    fn rank(entry: &Value) -> impl Iterator<Item = Option<&str>> {
        ["operation", "time", "manager", "apiVersion", "subresource"].into_iter().map(|name| entry[name].as_str())
    }
    kept.extend(entries.into_iter().filter(|(_, entry)| !entry.fields.is_empty()).map(encode_entry));
    kept.sort_by(|left, right| rank(left).cmp(rank(right)));
    if kept.is_empty() { Value::Null } else { kept.into() }
}

/// Reads those entries of a stored list that `is_concerned` picks, and gives the others as they are. `None` if the list
/// has to be read whole.
pub(super) fn decode_some(list: &Value, is_concerned: impl Fn(&Value) -> bool) -> Option<(Entries, Vec<Value>)> {
    let (mut entries, mut kept) = (Entries::new(), Vec::new());
    // One more might have to be folded.
    for entry in list.as_array().filter(|list| list.len() < MAX_UPDATES)? {
        if is_concerned(entry) || entry["fieldsV1"].as_object()?.is_empty() {
            entries.extend([decode_entry(entry)?]);
        } else {
            kept.push(entry.clone());
        }
    }
    Some((entries, kept))
}

fn encode_entry((owner, entry): (Owner, Entry)) -> Value {
    let texts = [
        ("manager", owner.manager),
        ("operation", if owner.updates.is_some() { "Update" } else { "Apply" }.to_owned()),
        ("apiVersion", entry.api_version),
        ("time", entry.time.unwrap_or_default()),
        ("fieldsType", "FieldsV1".to_owned()),
        ("subresource", owner.subresource),
    ];
    let texts = texts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| (name, Value::from(text)));
    let members = texts.chain([("fieldsV1", entry.fields.encode())]);
    members.collect()
}

pub(super) fn list_of(object: &Value) -> &Value {
    &object["metadata"][MANAGED_FIELDS]
}

/// An object's entries. A list that makes no sense counts as none.
pub(super) fn of(object: &Value) -> Entries {
    decode(list_of(object)).unwrap_or_default()
}

/// Whether an object's `managedFields` is absent or makes sense.
pub fn has_valid_entries(object: &Value) -> bool {
    decode(list_of(object)).is_some()
}

pub(super) fn take_list(object: &mut Value) -> Value {
    let metadata = object.get_mut("metadata").and_then(Value::as_object_mut);
    let Some(metadata) = metadata else { return Value::Null };
    let was_given_empty = metadata.given_empty().any(|name| name == MANAGED_FIELDS);
    metadata.set_given_empty(MANAGED_FIELDS, false);
    metadata.remove(MANAGED_FIELDS).or_else(|| was_given_empty.then(|| Items::new().into())).unwrap_or_default()
}

pub(super) fn put_list(object: &mut Value, list: Value) {
    if list.is_null() {
        take_list(object);
    } else if object.is_object() && (object["metadata"].is_object() || object.get("metadata").is_none()) {
        object["metadata"][MANAGED_FIELDS] = list;
    }
}

/// Whether a client asks to forget all owners: with an empty list, or with one empty entry.
pub(super) fn asks_for_reset(list: &Value) -> bool {
    match list.as_array() {
        Some([]) => true,
        Some([Value::Object(only)]) => only.is_empty(),
        _ => false,
    }
}

/// Bounds the number of updaters. The oldest of each version waits for a second one to be folded with.
pub(super) fn fold_oldest_updates(entries: &mut Entries) {
    let updates = || entries.iter().filter(|(owner, _)| owner.updates.is_some());
    let mut excess = updates().count().saturating_sub(MAX_UPDATES);
    if excess == 0 {
        return;
    }
    let mut by_age: Vec<_> = updates().map(|(owner, entry)| (entry.time.clone(), owner.clone())).collect();
    by_age.sort();
    let mut waiting = BTreeMap::new();
    for (_, owner) in by_age {
        let ancient = Owner { manager: ANCIENT.to_owned(), updates: owner.updates.clone(), subresource: String::new() };
        let oldest = waiting.entry(owner.updates.clone()).or_insert_with(|| owner.clone());
        if excess > 0
            && owner != *oldest
            && owner != ancient
            && let Some(mut folded) = entries.remove(&owner)
        {
            let earlier = entries.remove(&ancient).or_else(|| entries.remove(oldest));
            folded.fields.add(earlier.map(|entry| entry.fields).unwrap_or_default());
            entries.insert(ancient, folded);
            excess -= 1;
        }
    }
}

/// Whether two objects differ in nothing but the times of their entries.
pub fn same_but_for_times(new: &Value, old: &Value) -> bool {
    let same_entries = || match (list_of(new), list_of(old)) {
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            new.iter().zip(old).all(|(new, old)| same_except(new, old, "time"))
        }
        (new, old) => new == old,
    };
    same_except(new, old, "metadata")
        && same_except(&new["metadata"], &old["metadata"], MANAGED_FIELDS)
        && same_entries()
}

fn same_except(left: &Value, right: &Value, skipped: &str) -> bool {
    let (Value::Object(left), Value::Object(right)) = (left, right) else { return left == right };
    let [left, right] = [left, right].map(|members| members.iter().filter(|(name, _)| *name != skipped));
    left.clone().count() == right.clone().count() && left.zip(right).all(|(a, b)| a.0 == b.0 && same(a.1, b.1))
}
