//! One random write.

use std::fmt;

use coracle_conformance::{Client, Request};
use fastrand::Rng;
use serde_json::{Value, json};

const MANAGERS: [&str; 3] = ["ada", "bo", "kubectl"];
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Create,
    Apply,
    ForcedApply,
    /// Replaces the object with itself and the body laid over it.
    Update,
    MergePatch,
    StrategicPatch,
    JsonPatch,
}

pub struct Step {
    pub verb: Verb,
    manager: &'static str,
    path: String,
    body: Value,
}

impl Verb {
    pub fn draw(exists: bool, rng: &mut Rng) -> Verb {
        use Verb::*;
        let verbs: &[Verb] = if exists {
            &[Apply, Apply, Apply, ForcedApply, ForcedApply, ForcedApply, Update, MergePatch, StrategicPatch, JsonPatch]
        } else {
            &[Create, Apply]
        };
        verbs[rng.usize(..verbs.len())]
    }
}

impl Step {
    /// Makes a write out of a drawn object. `live` is what `path` holds now.
    pub fn draw(verb: Verb, path: String, mut body: Value, live: &Value, rng: &mut Rng) -> Step {
        match verb {
            Verb::Create if rng.bool() => {
                let applied = body.to_string();
                body["metadata"]["annotations"][LAST_APPLIED] = applied.into();
            }
            Verb::Create => {}
            Verb::JsonPatch => body = (0..rng.usize(1..=2)).map(|_| operation(&body, live, rng)).collect(),
            _ if rng.u8(..3) == 0 => blank_a_part(&mut body, verb, rng),
            _ => {}
        }
        if matches!(verb, Verb::Update | Verb::MergePatch) && rng.u8(..10) == 0 {
            let list = [Value::Null, json!([]), json!([{}])].into_iter().nth(rng.usize(..3));
            body["metadata"]["managedFields"] = list.unwrap_or_default();
        }
        Step { verb, manager: MANAGERS[rng.usize(..MANAGERS.len())], path, body }
    }

    /// The request for a server on which the path holds `live`.
    pub fn request(&self, server: &Client, live: &Value) -> Request {
        let patch = |format: &str| server.patch(&self.path).json(&self.body).content_type(format);
        let request = match self.verb {
            Verb::Create => server.post(&self.path).json(&self.body),
            Verb::Apply => patch("application/apply-patch+yaml"),
            Verb::ForcedApply => patch("application/apply-patch+yaml").query("force", true),
            Verb::Update => server.put(&self.path).json(&overlaid(live, &self.body)),
            Verb::MergePatch => patch("application/merge-patch+json"),
            Verb::StrategicPatch => patch("application/strategic-merge-patch+json"),
            Verb::JsonPatch => patch("application/json-patch+json"),
        };
        request.query("fieldManager", self.manager)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} by {} of {}: {}", self.verb, self.manager, self.path, self.body)
    }
}

fn overlaid(below: &Value, above: &Value) -> Value {
    let (Value::Object(members), Value::Object(changes)) = (below, above) else { return above.clone() };
    let mut members = members.clone();
    members.extend(changes.iter().map(|(name, change)| (name.clone(), overlaid(&below[name], change))));
    members.into()
}

/// Makes a member null or empty. In a strategic patch it may add a directive.
fn blank_a_part(body: &mut Value, verb: Verb, rng: &mut Rng) {
    let Some(pointer) = rng.choice(pointers(body)) else { return };
    let Some(part) = body.pointer_mut(&pointer) else { return };
    match part {
        Value::Object(_) if verb == Verb::StrategicPatch => {
            part["$patch"] = if is_item(&pointer) || rng.bool() { "delete" } else { "replace" }.into();
        }
        _ if is_item(&pointer) => {}
        Value::Object(members) if rng.bool() => members.clear(),
        _ => *part = Value::Null,
    }
}

/// A JSON Patch operation that removes or repeats a part of `live`, or sets a part of `drawn`.
fn operation(drawn: &Value, live: &Value, rng: &mut Rng) -> Value {
    // kube-apiserver drops all entries when it has to convert an object that repeats a list key.
    let may_repeat = live["kind"] != "HorizontalPodAutoscaler";
    if rng.bool() {
        let fits =
            |pointer: &String| pointer.rsplit_once('/').is_some_and(|(parent, _)| live.pointer(parent).is_some());
        let path = rng
            .choice(
                pointers(drawn)
                    .into_iter()
                    .filter(fits)
                    .filter(|pointer| may_repeat || !pointer.split('/').any(is_item))
                    .collect::<Vec<_>>(),
            )
            .unwrap_or_default();
        return json!({"op": "add", "path": path, "value": drawn.pointer(&path)});
    }
    let path = rng.choice(pointers(live)).unwrap_or_default();
    match path.rsplit_once('/') {
        Some((list, _)) if is_item(&path) && rng.bool() && may_repeat => {
            json!({"op": "copy", "from": path, "path": format!("{list}/-")})
        }
        _ => json!({"op": "remove", "path": path}),
    }
}

fn is_item(pointer: &str) -> bool {
    pointer.rsplit('/').next().is_some_and(|last| last.parse::<usize>().is_ok())
}

/// Every part of an object, except those that say which object it is.
fn pointers(object: &Value) -> Vec<String> {
    fn collect(value: &Value, pointer: &str, found: &mut Vec<String>) {
        let members = value.as_object().into_iter().flatten();
        let members = members.map(|(name, member)| (name.replace('~', "~0").replace('/', "~1"), member));
        let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
        for (token, part) in members.chain(items) {
            let pointer = format!("{pointer}/{token}");
            collect(part, &pointer, found);
            found.push(pointer);
        }
    }
    let mut found = Vec::new();
    collect(object, "", &mut found);
    // kube-apiserver stores a ServiceAccount's secret without its name, and then fails every apply with 500.
    found.retain(|pointer| !(pointer.starts_with("/secrets/") && pointer.ends_with("/name")));
    found.retain(|pointer| match pointer.strip_prefix("/metadata") {
        Some(rest) => {
            ["/labels", "/annotations", "/finalizers", "/ownerReferences"].iter().any(|it| rest.starts_with(it))
        }
        None => pointer != "/apiVersion" && pointer != "/kind",
    });
    found
}
