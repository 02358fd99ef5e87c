//! What one form of an object holds and another does not. A zero holds nothing: it may be left out, or get a default.

use coracle_schema::{Type, Value, json};

/// How many paths are gathered for one object.
pub(super) const MOST: usize = 100;

/// The paths of the values of `source` that `copy` lacks.
pub(super) fn missing(source: &Value, copy: &Value) -> Vec<String> {
    gather(source, copy, |_, copy| !copy.is_null())
}

/// The paths of the values of `source` that `copy` lacks or has changed.
pub(super) fn differing(source: &Value, copy: &Value) -> Vec<String> {
    // One number can be an integer in one value and a float in the other.
    gather(source, copy, |source, copy| {
        source == copy || json::encode(source, &Type::Any) == json::encode(copy, &Type::Any)
    })
}

fn gather(source: &Value, copy: &Value, is_kept: fn(&Value, &Value) -> bool) -> Vec<String> {
    let (mut found, mut waiting) = (Vec::new(), vec![(String::new(), source, copy)]);
    while let Some((path, source, copy)) = waiting.pop().filter(|_| found.len() < MOST) {
        match source {
            _ if source == copy || holds_nothing(source) => {}
            Value::Object(members) if copy.is_object() => {
                waiting
                    .extend(members.iter().rev().map(|(name, member)| (format!("{path}.{name}"), member, &copy[name])));
            }
            Value::Array(items) if copy.is_array() => {
                let items = items.iter().enumerate().rev();
                waiting.extend(items.map(|(index, item)| (format!("{path}[{index}]"), item, &copy[index])));
            }
            _ if is_kept(source, copy) => {}
            _ => found.push(path.trim_start_matches('.').to_owned()),
        }
    }
    found
}

fn holds_nothing(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.values().all(holds_nothing),
        Value::Array(items) => items.is_empty(),
        other => other.is_null() || *other == false || *other == 0 || *other == "",
    }
}

#[cfg(test)]
mod tests {
    use coracle_schema::json;

    use super::*;

    #[test]
    fn additions_and_zeros_are_no_loss() {
        let source = json!({"a": [{"b": 1, "c": "x"}, 2], "d": {"e": false}, "f": 1.0, "g": {"h": true}});
        let copy = json!({"a": [{"b": 3, "c": "x", "new": 1}], "f": 1});
        assert_eq!(missing(&source, &copy), ["a[1]", "g"]);
        assert_eq!(differing(&source, &copy), ["a[0].b", "a[1]", "g"]);
    }
}
