//! Lays a configuration over an object.

use std::collections::{HashMap, HashSet};

use super::shape::{Division, Items, Shape};
use crate::{Text, Value};

/// Null replaces only what has no parts: removing parts is left to those who own them.
pub(super) fn overlay(shape: Shape, live: &mut Value, config: &Value) {
    match (shape.division(), &mut *live, config) {
        (Division::Members, Value::Object(members), Value::Object(wanted)) => {
            for (name, value) in wanted {
                overlay(shape.member(name), members.slot(name), value);
            }
        }
        (Division::Items(items), Value::Array(list), Value::Array(wanted)) => {
            *list = overlay_items(items, std::mem::take(list), wanted).into();
        }
        (Division::Members, Value::Object(members), Value::Null) if !members.is_empty() => {}
        (Division::Items(_), Value::Array(list), Value::Null) if !list.is_empty() => {}
        _ => live.clone_from(config),
    }
}

/// The configuration's items come in its order. The others keep their places around those that were there already,
/// and go ahead of new ones: `[a, b, c]` with `[x, b]` gives `[a, x, b, c]`, and with `[c, a]` gives `[b, c, a]`.
fn overlay_items(items: Items, live: crate::Items, wanted: &[Value]) -> Vec<Value> {
    let steps: Vec<Text> = wanted.iter().map(|item| items.step(item).unwrap_or_default()).collect();
    let named: HashSet<&Text> = steps.iter().collect();

    enum Place<'s> {
        Kept(Value),
        Named(&'s Text),
    }
    let mut bases: HashMap<&Text, Value> = HashMap::new();
    let mut places = Vec::with_capacity(live.len());
    for item in live {
        places.push(match items.step(&item).ok().and_then(|step| named.get(&step).copied()) {
            None => Place::Kept(item),
            Some(step) => {
                // Several items with one key are all replaced, as there is no telling which is meant.
                bases.entry(step).and_modify(|base| *base = Value::Null).or_insert(item);
                Place::Named(step)
            }
        });
    }

    let mut anchors = steps.iter().filter(|step| bases.contains_key(step)).collect::<Vec<_>>().into_iter().peekable();
    let mut places = places.into_iter().peekable();
    let mut merged = Vec::new();
    for (step, config) in steps.iter().zip(wanted) {
        let anchor = anchors.peek().copied();
        while let Some(place) = places.next_if(|place| !matches!(place, Place::Named(at) if Some(*at) == anchor)) {
            match place {
                Place::Kept(item) => merged.push(item),
                Place::Named(_) if anchor.is_none() => break,
                Place::Named(_) => {}
            }
        }
        if anchors.next_if_eq(&step).is_some() {
            places.next();
        }
        let mut item = bases.remove(step).unwrap_or_default();
        overlay(items.element, &mut item, config);
        merged.push(item);
    }
    merged.extend(places.filter_map(|place| if let Place::Kept(item) = place { Some(item) } else { None }));
    merged
}
