//! The part of an answer that two servers must agree on, and how two such parts differ.

use std::collections::{BTreeMap, BTreeSet};

use coracle_conformance::{Answer, DROPPED, differing_places};
use serde_json::{Map, Value};

use crate::subject::items;

/// Members that a server fills from its own pools, unless the request names a value.
const ALLOCATED: [&str; 4] = ["clusterIP", "clusterIPs", "healthCheckNodePort", "nodePort"];

/// Admission gives a pod a volume that is named with this and five random characters.
pub const TOKEN_VOLUME: &str = "kube-api-access-";

/// One way in which two answers differ.
pub struct Difference {
    /// The same for differences that are likely to have one cause.
    pub class: String,
    pub text: String,
}

impl Difference {
    fn new(class: &str, detail: String) -> Self {
        Self { class: class.replace(|c: char| c.is_ascii_digit(), ""), text: format!("{class}: {detail}") }
    }
}

pub struct Outcome {
    code: u16,
    /// Null after a refusal.
    object: Value,
    message: String,
    /// The messages for each field and type of cause.
    causes: BTreeMap<String, BTreeSet<String>>,
    warnings: BTreeSet<String>,
}

impl Outcome {
    /// `requests` are the bodies that the two servers got. They differ only in values that the servers chose before.
    pub fn new(answer: &Answer, requests: [&Value; 2]) -> Self {
        let mut object = without_token_volume_names(&answer.body);
        let (mut message, mut causes) = (String::new(), BTreeMap::<_, BTreeSet<_>>::new());
        if (200..300).contains(&answer.code) {
            Mask::new(&object, requests).apply("", &mut object);
            key_managed_fields(&mut object);
            drop_requester(&mut object);
        } else {
            let status = object.take();
            message = text(&status["message"]).to_owned();
            for cause in items(&status["details"]["causes"]) {
                let id = format!("{} {}", text(&cause["field"]), text(&cause["reason"]));
                causes.entry(id).or_default().insert(without_uids(&without_dump(text(&cause["message"]))));
            }
        }
        Self { code: answer.code, object, message, causes, warnings: answer.warnings.iter().cloned().collect() }
    }

    pub fn accepted(&self) -> bool {
        !self.object.is_null()
    }

    /// Compares the reference's outcome, `self`, with the other server's.
    pub fn differences(&self, right: &Self, with_messages: bool) -> Vec<Difference> {
        let mut found = Vec::new();
        // kube-apiserver meets some bad input with a bare 500 or with no answer, which is not to be copied.
        if matches!(self.code, 500 | DROPPED) && matches!(right.code, 400 | 422) {
            return found;
        }
        if self.code != right.code || right.code == DROPPED {
            let fields = self.causes.keys().chain(right.causes.keys()).next().map_or("", String::as_str);
            let text = format!("left {} {}, right {} {}", self.code, self.message, right.code, right.message);
            let class = format!("{} {} {}", self.code, right.code, Difference::new(fields, String::new()).class);
            return vec![Difference { class, text }];
        }
        let places = differing_places(&self.object, &right.object).into_iter();
        found.extend(places.map(|(path, detail)| Difference::new(&path, detail)));
        for id in self.causes.keys().chain(right.causes.keys()).collect::<BTreeSet<_>>() {
            let (left, right) = (self.causes.get(id), right.causes.get(id));
            if left.is_none() || right.is_none() || with_messages && left != right {
                found.extend(one_sided(id, left.unwrap_or(&BTreeSet::new()), right.unwrap_or(&BTreeSet::new())));
            }
        }
        if with_messages {
            found.extend(one_sided("warning", &self.warnings, &right.warnings));
            if self.causes.is_empty() && self.message != right.message {
                found.push(Difference::new("message", format!("left {}, right {}", self.message, right.message)));
            }
        }
        found
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn one_sided(what: &str, left: &BTreeSet<String>, right: &BTreeSet<String>) -> Vec<Difference> {
    let sides = [("left", left.difference(right)), ("right", right.difference(left))];
    let texts = sides.into_iter().flat_map(|(side, texts)| texts.map(move |text| (side, text)));
    texts.map(|(side, text)| Difference::new(&format!("only {side}: {what}"), text.clone())).collect()
}

/// Hides what a server chose for itself, wherever in the object it shows. A Job's labels hold its uid, for one.
struct Mask<'a> {
    uid: String,
    generated_name: Option<String>,
    /// The start of each time that the server's clock gave.
    today: Option<String>,
    requests: [&'a Value; 2],
}

impl<'a> Mask<'a> {
    fn new(object: &Value, requests: [&'a Value; 2]) -> Self {
        let metadata = &object["metadata"];
        let unnamed = text(&requests[0]["metadata"]["name"]).is_empty();
        Self {
            uid: text(&metadata["uid"]).to_owned(),
            generated_name: unnamed.then(|| text(&metadata["name"]).to_owned()),
            today: text(&metadata["creationTimestamp"]).get(.."2006-01-02T".len()).map(str::to_owned),
            requests,
        }
    }

    fn apply(&self, key: &str, value: &mut Value) {
        let masked = match value {
            Value::Array(items) => return items.iter_mut().for_each(|item| self.apply(key, item)),
            Value::Object(members) => return members.iter_mut().for_each(|(key, member)| self.apply(key, member)),
            _ if ALLOCATED.contains(&key) && !self.requests.iter().all(|request| holds(request, value)) => {
                if text(value).contains(':') { "(allocated IPv6)" } else { "(allocated)" }
            }
            Value::String(text) if text.is_empty() => return,
            Value::String(text) if *text == self.uid => "(uid)",
            Value::String(text) if Some(&*text) == self.generated_name.as_ref() => "(generated)",
            Value::String(text) if self.today.as_ref().is_some_and(|today| text.starts_with(today)) => "(now)",
            Value::String(text) if key == "resourceVersion" && !self.requests.iter().all(|r| holds_text(r, text)) => {
                "(revision)"
            }
            _ => return,
        };
        *value = masked.into();
    }
}

fn holds_text(tree: &Value, wanted: &str) -> bool {
    holds(tree, &wanted.into())
}

fn holds(tree: &Value, wanted: &Value) -> bool {
    match tree {
        Value::Array(items) => items.iter().any(|item| holds(item, wanted)),
        Value::Object(members) => members.values().any(|member| holds(member, wanted)),
        leaf => leaf == wanted,
    }
}

/// Puts the entries of `managedFields` under their owners' names, since their order depends on the clock.
fn key_managed_fields(object: &mut Value) {
    let Some(list) = object.pointer_mut("/metadata/managedFields") else { return };
    let owner =
        |entry: &Value| ["manager", "operation", "apiVersion", "subresource"].map(|n| text(&entry[n])).join(" ");
    *list = items(list).iter().map(|entry| (owner(entry), entry.clone())).collect::<Map<_, _>>().into();
}

/// A certificate request records who made it, and the two servers have different administrators.
fn drop_requester(object: &mut Value) {
    if object["kind"] == "CertificateSigningRequest"
        && let Some(spec) = object["spec"].as_object_mut()
    {
        spec.retain(|name, _| !["username", "uid", "extra"].contains(&name.as_str()));
    }
}

/// The name also shows in messages and in the keys of `managedFields`.
fn without_token_volume_names(body: &Value) -> Value {
    let whole = body.to_string();
    let mut parts = whole.split(TOKEN_VOLUME);
    let first = parts.next().unwrap_or_default().to_owned();
    let masked = parts.fold(first, |masked, part| {
        let suffix = part.bytes().take(5).take_while(u8::is_ascii_alphanumeric).count();
        masked + TOKEN_VOLUME + &part[suffix..]
    });
    serde_json::from_str(&masked).unwrap_or_else(|_| body.clone())
}

fn without_uids(message: &str) -> String {
    let is_uid = |word: &str| word.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    message.split(['"', '\'']).map(|word| if is_uid(word) { "(uid)" } else { word }).collect::<Vec<_>>().join("\"")
}

/// kube-apiserver quotes a struct, list or map as its internal Go type has it, which no client can rely on.
fn without_dump(message: &str) -> String {
    let Some((kind, rest)) = message.split_once(" value: ") else { return message.to_owned() };
    let mut values = serde_json::Deserializer::from_str(rest).into_iter();
    match values.next() {
        Some(Ok(Value::Null | Value::Array(_) | Value::Object(_))) => {
            format!("{kind} value: ...{}", &rest[values.byte_offset()..])
        }
        _ => message.to_owned(),
    }
}
