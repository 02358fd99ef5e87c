//! Mutates a document by its structure. Most changes of single bytes end as syntax errors, and reach no rule.

use std::sync::LazyLock;

use coracle_schema::{Value, json, yaml};

use super::split_head;

static ODD: LazyLock<Value> = LazyLock::new(|| {
    json!([
        null, true, 0, -1, 1.5, 1e308, i32::MAX, i32::MIN, i64::MAX, i64::MIN, [], [null], [[]], [{}], {}, {"": null},
        "", "é", "/", "-", "100%", "1e2147483647", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", {"$patch": "delete"}
    ])
});

/// Mostly one that lies deep.
fn some_part<'a>(value: &'a mut Value, random: &mut fastrand::Rng) -> &'a mut Value {
    let keys: Vec<String> = value.as_object().into_iter().flatten().map(|(key, _)| key.to_string()).collect();
    let part = match (random.choice(keys), value.items().len()) {
        (Some(key), _) => &mut value[key.as_str()],
        (None, 0) => return value,
        (None, length) => &mut value[random.usize(..length)],
    };
    if random.u8(..8) == 0 { part } else { some_part(part, random) }
}

fn changed(text: &[u8], random: &mut fastrand::Rng) -> Option<Vec<u8>> {
    let mut document = yaml::parse(text).ok()?.value;
    if !document.is_object() && !document.is_array() {
        return None;
    }
    let (odd, other) = (random.choice(ODD.items())?.clone(), some_part(&mut document, random).clone());
    let part = some_part(&mut document, random);
    *part = match random.u8(..4) {
        0 => other,
        1 if part.is_array() => part.items().iter().chain(part.items().first()).cloned().collect(),
        _ => odd,
    };
    Some(document.to_string().into())
}

/// The document is all of the input, its first line, or the rest. `None` if there is none.
pub fn restructured(input: &[u8], seed: u64) -> Option<Vec<u8>> {
    let random = &mut fastrand::Rng::with_seed(seed);
    let in_two = split_head(input).filter(|(head, _)| head.starts_with('{') || !head.contains([' ', ':']));
    let Some((head, rest)) = in_two else { return changed(input, random) };
    let [head, rest] = match changed(head.as_bytes(), random).filter(|_| random.bool()) {
        Some(head) => [head, rest.to_vec()],
        None => [head.into(), changed(rest, random)?],
    };
    Some([head, rest].join(&b'\n'))
}
