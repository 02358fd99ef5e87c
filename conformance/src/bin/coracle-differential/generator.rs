//! Makes new objects from a given one: variations that may well be valid, and copies with one field broken.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::places::{self, Place};
use crate::report::Write;
use crate::schema::{Schema, Shape};
use crate::values::Values;

/// How often a change is drawn again because it changes nothing.
const ATTEMPTS: usize = 10;

pub struct Generated {
    pub object: Value,
    /// What was done to make it.
    pub changes: Vec<String>,
}

impl Generated {
    pub fn unchanged(object: &Value) -> Self {
        Self { object: object.clone(), changes: Vec::new() }
    }

    /// What the list of known differences can tell the request by: its seed, its changes, and each `[]` and `{}` in it.
    pub fn traits(&self, seed: &Value) -> Vec<String> {
        let mut traits = self.changes.clone();
        traits.push(format!("seed {}", seed["metadata"]["name"]));
        let mut pending = vec![(String::new(), &self.object)];
        while let Some((pointer, value)) = pending.pop() {
            let before = pending.len();
            match value {
                Value::Array(items) => {
                    pending.extend(items.iter().zip(0..).map(|(item, at)| (format!("{pointer}/{at}"), item)))
                }
                Value::Object(members) => {
                    pending.extend(members.iter().map(|(key, one)| (format!("{pointer}/{key}"), one)))
                }
                _ => continue,
            }
            traits.extend((pending.len() == before).then(|| format!("{pointer} = {value}")));
        }
        traits
    }
}

#[derive(Clone, Copy)]
enum Change {
    /// Removes an optional part.
    Drop,
    /// Gives a field or item another likely value.
    Replace,
    /// Sets an absent field, or adds to a list.
    Fill,
    Remove,
    Break,
    /// Sets an absent field to an unlikely value.
    FillBroken,
    /// Gives a list, map or struct as `[]` or `{}`.
    Empty,
}

pub struct Generator<'a> {
    schema: Schema<'a>,
    values: Values<'a>,
    only_empties: bool,
}

impl<'a> Generator<'a> {
    pub fn new(rng: Rng, seeds: &[Value], schema: Schema<'a>, only_empties: bool) -> Self {
        Self { schema, values: Values::new(rng, seeds, schema), only_empties }
    }

    pub fn generate(&mut self, base: &Value, write: Write) -> Generated {
        let rng = &mut self.values.rng;
        let changes: Vec<Change> = match rng.u8(..100) {
            _ if self.only_empties => vec![Change::Empty],
            0..8 => vec![Change::Remove],
            8..42 => vec![Change::Break],
            42..52 => vec![Change::FillBroken],
            _ => {
                let kinds = [Change::Drop, Change::Replace, Change::Fill];
                (0..rng.usize(1..=3)).filter_map(|_| rng.choice(kinds)).collect()
            }
        };
        let mut generated = Generated::unchanged(base);
        for change in changes {
            let made = (0..ATTEMPTS).find_map(|_| self.make(change, &mut generated.object, write));
            generated.changes.extend(made);
        }
        if stalls_the_reference(&generated.object) { Generated::unchanged(base) } else { generated }
    }

    fn make(&mut self, change: Change, object: &mut Value, write: Write) -> Option<String> {
        let place = self.choose_place(change, object, write)?;
        let current = object.pointer(&place.pointer).filter(|_| place.present);
        let value = match (change, current) {
            (Change::Drop | Change::Remove, _) => None,
            (Change::Empty, _) if matches!(place.schema.shape(), Shape::List(_)) => Some(json!([])),
            (Change::Empty, _) => Some(json!({})),
            (Change::Break | Change::FillBroken, _) => Some(self.values.unlikely(place.schema, place.role, current)),
            (Change::Fill, Some(Value::Array(items))) => {
                let more = self.values.likely(place.schema, place.role);
                let new = more.as_array()?.iter().find(|item| !items.contains(item))?;
                Some(items.iter().chain([new]).cloned().collect())
            }
            (Change::Fill | Change::Replace, _) => Some(self.values.likely(place.schema, place.role)),
        };
        if value.as_ref() == current {
            return None;
        }
        let pointer = place.pointer.escape_debug();
        let described = value.as_ref().map_or(format!("{pointer} removed"), |value| format!("{pointer} = {value}"));
        place.put(object, value);
        Some(described)
    }

    /// Most changes go to the part of the object that the write is meant for.
    fn choose_place(&mut self, change: Change, object: &Value, write: Write) -> Option<Place<'a>> {
        let mut places = places::all(object, self.schema);
        places.retain(|place| match change {
            _ if place.pointer == "/metadata" => false,
            _ if place.pointer == "/metadata/name" && write != Write::Create => false,
            Change::Drop => place.present && !place.required,
            Change::Replace | Change::Remove | Change::Break => place.present,
            Change::Fill => !place.present || matches!(place.schema.shape(), Shape::List(_)),
            Change::FillBroken => !place.present,
            Change::Empty => matches!(place.schema.shape(), Shape::List(_) | Shape::Map(_) | Shape::Struct),
        });
        let rng = &mut self.values.rng;
        let wanted = match (rng.u8(..100), write) {
            (0..8, _) => "metadata",
            (8..14, Write::Status) | (14.., Write::Create | Write::Update) => "spec",
            _ => "status",
        };
        let part = |place: &Place| ["metadata", "status"].into_iter().find(|name| place.pointer[1..].starts_with(name));
        places.retain(|place| part(place).unwrap_or("spec") == wanted);
        // Drawing the struct first keeps one with many fields, such as a volume, from taking most changes.
        let mut owners: Vec<&str> = places.iter().map(|place| place.role.owner).collect();
        owners.sort_unstable();
        owners.dedup();
        if rng.bool() {
            let owner = rng.choice(owners)?;
            places.retain(|place| place.role.owner == owner);
        }
        rng.choice(places)
    }
}

/// kube-apiserver allocates a Service's address before it checks the name. If an IPAddress cannot refer to that name,
/// it tries every address of the range in turn, which takes minutes.
fn stalls_the_reference(object: &Value) -> bool {
    let [name, prefix] = ["name", "generateName"].map(|field| object["metadata"][field].as_str().unwrap_or_default());
    let name = if name.is_empty() { prefix } else { name };
    object["kind"] == "Service" && (matches!(name, "" | "." | "..") || name.contains(['/', '%']))
}
