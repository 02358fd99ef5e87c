//! Draws random objects from a template that shows all that they may hold.
//!
//! | In a template | In an object |
//! | --- | --- |
//! | `name: T` | the member, half of the time |
//! | `name!: T` | the member, always |
//! | `{any: [T, ..]}` | one of the choices |
//! | `[T, ..]` | some of the items, in any order |
//! | `{some: [T, ..]}` | the same, with at least one |
//! | `{all: [T, ..]}` | every item, in this order |

use fastrand::Rng;
use serde_json::{Map, Value};

pub fn draw(template: &Value, rng: &mut Rng) -> Value {
    let operand = |name| template.get(name).and_then(Value::as_array);
    if let Some(choices) = operand("any") {
        return rng.choice(choices).map(|choice| draw(choice, rng)).unwrap_or_default();
    }
    if let Some(items) = operand("all") {
        return items.iter().map(|item| draw(item, rng)).collect();
    }
    if let Some(items) = operand("some").or(template.as_array()) {
        let mut items: Vec<&Value> = items.iter().collect();
        rng.shuffle(&mut items);
        let fewest = usize::from(template.is_object()).min(items.len());
        items.truncate(rng.usize(fewest..=items.len()));
        return items.into_iter().map(|item| draw(item, rng)).collect();
    }
    let Value::Object(members) = template else { return template.clone() };
    let mut object = Map::new();
    for (name, member) in members {
        if name.ends_with('!') || rng.bool() {
            object.insert(name.trim_end_matches('!').to_owned(), draw(member, rng));
        }
    }
    object.into()
}
