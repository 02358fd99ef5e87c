//! Removes what a manager applied last time, no longer applies, and nobody else owns.

use std::collections::BTreeMap;

use super::entries::{Entries, Entry};
use super::field_set::FieldSet;
use super::shape::{Division, Shape};
use super::{Write, step};
use crate::Value;

impl Write<'_> {
    /// The object without the abandoned fields, or `None` if it stays as it is.
    ///
    /// A struct goes when the last claim inside it goes, and takes its defaulted fields along. Claims are named in
    /// several versions, so what they protect is worked out on a trial object that can be converted.
    pub(super) fn prune(&self, object: &Value, previous: &Entry, own: &Entry, others: &Entries) -> Option<Value> {
        let one_version = others.values().chain([previous]).all(|entry| entry.api_version == own.api_version);
        if one_version && own.fields.contains_all(&previous.fields) {
            return None;
        }
        let (then, ty) = self.view(object, &previous.api_version)?;
        let shape = Shape::of(ty);
        let mut abandoned = previous.fields.clone();
        shape.coarsen(&mut abandoned);
        let mut abandoned = shape.with_parents(abandoned);

        // The version of the previous apply sorts first.
        let mut claims: BTreeMap<(bool, &str), FieldSet> = BTreeMap::new();
        for entry in others.values().chain([own]) {
            let version = (entry.api_version != previous.api_version, entry.api_version.as_str());
            claims.entry(version).or_default().add(entry.fields.clone());
        }
        let mut trial = without(shape, &then, &abandoned);
        for ((_, version), claimed) in claims {
            let (Some((whole, ty)), Some((rest, _))) = (self.view(object, version), self.view(&trial, version)) else {
                continue;
            };
            let shape = Shape::of(ty);
            let mut unclaimed = missing(shape, &whole, &rest);
            unclaimed.subtract(&shape.with_parents(claimed));
            trial = without(shape, &whole, &unclaimed);
        }
        abandoned = abandoned.intersection(&missing(shape, &then, &self.view(&trial, &previous.api_version)?.0));

        let pruned = without(shape, &then, &abandoned);
        if previous.api_version == self.api_version {
            return Some(pruned);
        }
        Some(self.view(&pruned, self.api_version)?.0.into_owned())
    }
}

/// The fields of `whole` that `rest` lacks.
fn missing(shape: Shape, whole: &Value, rest: &Value) -> FieldSet {
    let mut fields = shape.with_parents(shape.fields(whole));
    fields.subtract(&shape.with_parents(shape.fields(rest)));
    fields
}

/// A copy without the `doomed` fields. A container that loses all that it held becomes null.
fn without(shape: Shape, value: &Value, doomed: &FieldSet) -> Value {
    let part = |shape, step: &str, value: &Value| match doomed.child(step) {
        None => Some(value.clone()),
        Some(below) if below.here => None,
        Some(below) => Some(without(shape, value, below)),
    };
    match (shape.division(), value) {
        (Division::Members, Value::Object(members)) => {
            let member = |(name, value): (&crate::Text, _)| {
                Some((name.clone(), part(shape.member(name), &step::member(name), value)?))
            };
            let left: crate::Members = members.iter().filter_map(member).collect();
            if left.is_empty() { Value::Null } else { left.into() }
        }
        (Division::Items(items), Value::Array(list)) => {
            let item = |item| part(items.element, &items.step(item).unwrap_or_default(), item);
            let left: Vec<Value> = list.iter().filter_map(item).collect();
            if left.is_empty() { Value::Null } else { left.into() }
        }
        _ => value.clone(),
    }
}
