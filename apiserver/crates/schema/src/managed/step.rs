//! One step of a path into an object, held as the text that `fieldsV1` has for it.
//!
//! | Step | Leads to | In messages |
//! | --- | --- | --- |
//! | `f:image` | a member of an object | `.image` |
//! | `k:{"port":80,"protocol":"TCP"}` | the list item with these keys | `[port=80,protocol="TCP"]` |
//! | `v:"a"` | this value in a set | `[="a"]` |
//! | `i:3` | the list item at this index | `[3]` |

use std::cmp::Ordering;

use crate::{Text, Type, Value, json};

const KINDS: [&str; 4] = ["f:", "k:", "v:", "i:"];

fn step(kind: &str, argument: &str) -> Text {
    let mut step = Text::with_capacity(kind.len() + argument.len());
    step.push_str(kind);
    step.push_str(argument);
    step
}

pub(crate) fn member(name: &str) -> Text {
    step("f:", name)
}

pub(super) fn member_name(step: &str) -> Option<&str> {
    step.strip_prefix("f:")
}

/// `keys` are in the order of their names.
pub(super) fn keyed<'a>(keys: impl Iterator<Item = (&'a str, &'a Value)>) -> Text {
    let mut text = Vec::with_capacity(96);
    text.extend_from_slice(b"k:{");
    for (name, value) in keys {
        json::write_string(&mut text, name);
        text.push(b':');
        text = json::append(text, value, &Type::Any);
        text.push(b',');
    }
    text.pop_if(|last| *last == b',');
    text.push(b'}');
    json::lossy(&text).into()
}

pub(super) fn valued(value: &Value) -> Text {
    step("v:", &json_text(value))
}

pub(super) fn json_text(value: &Value) -> String {
    String::from_utf8(json::encode(value, &Type::Any)).unwrap_or_default()
}

/// What a key of a client's `fieldsV1` turns out to be.
pub(super) enum Parsed {
    /// A step, in the one spelling that makes equal steps equal texts.
    Step(Text),
    /// A kind of step that a later version of Kubernetes may define. It is skipped.
    Unknown,
    Malformed,
}

pub(super) fn parse(text: &str) -> Parsed {
    let step = match text.split_at_checked(2) {
        Some(("f:", _)) => Some(text.into()),
        Some(("k:", keys)) if is_one_plain_key(keys) => Some(text.into()),
        Some(("k:", keys)) => json::read(keys.as_bytes())
            .ok()
            .and_then(|keys| Some(keyed(keys.as_object()?.iter().map(|(name, value)| (name.as_str(), value))))),
        Some(("v:", value)) => json::read(value.as_bytes()).ok().map(|value| valued(&value)),
        Some(("i:", index)) => index.parse::<i64>().ok().map(|index| format!("i:{index}").into()),
        Some((kind, _)) if kind.ends_with(':') => return Parsed::Unknown,
        _ => None,
    };
    step.map_or(Parsed::Malformed, Parsed::Step)
}

/// Most keys are such as `{"name":"web"}`, which has only one spelling.
fn is_one_plain_key(keys: &str) -> bool {
    let is_plain = |text: &[u8]| text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_./".contains(byte));
    let pair = keys.as_bytes().strip_prefix(br#"{""#).and_then(|rest| rest.strip_suffix(br#""}"#)).unwrap_or_default();
    let (name, rest) = pair.split_at(pair.iter().position(|byte| *byte == b'"').unwrap_or(0));
    is_plain(name) && rest.strip_prefix(br#"":""#).is_some_and(is_plain)
}

/// The step as messages show it.
pub(super) fn display(step: &str) -> String {
    match (step.split_at_checked(2), argument(step)) {
        (Some(("k:", _)), Value::Object(keys)) => {
            let keys: Vec<String> = keys.iter().map(|(name, value)| format!("{name}={value}")).collect();
            format!("[{}]", keys.join(","))
        }
        (Some(("v:", _)), value) => format!("[={value}]"),
        (Some(("i:", index)), _) => format!("[{index}]"),
        _ => format!(".{}", member_name(step).unwrap_or(step)),
    }
}

/// The order of steps in messages. It differs from the order of their texts: port 80 comes before port 443.
pub(super) fn compare(left: &str, right: &str) -> Ordering {
    let kind = |step: &str| KINDS.iter().position(|kind| step.starts_with(kind));
    let numbers_or_texts = |step: &str| -> Vec<(String, Option<i64>, String)> {
        let part = |name: &str, value: &Value| {
            (name.to_owned(), value.as_i64(), value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        };
        match argument(step) {
            Value::Object(keys) => keys.iter().map(|(name, value)| part(name, value)).collect(),
            value => vec![part("", &value)],
        }
    };
    (kind(left), numbers_or_texts(left), left).cmp(&(kind(right), numbers_or_texts(right), right))
}

/// The JSON in a step. A member's name is none.
fn argument(step: &str) -> Value {
    let text = step.get(2..).filter(|_| member_name(step).is_none());
    text.and_then(|text| json::read(text.as_bytes()).ok()).unwrap_or_default()
}
