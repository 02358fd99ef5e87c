//! Random requests about the objects of one definition.

use serde_json::{Value, json};

use crate::definition::Definition;
use crate::parts::{Dice, Parts, overlay};
use crate::step::{MERGE_PATCH, Step, TABLE};
use crate::values::Values;

const JSON_PATCH: &str = "application/json-patch+json";
const APPLY: &str = "application/apply-patch+yaml";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io";

pub struct Requests<'a> {
    pub parts: &'a Parts,
    pub dice: &'a mut Dice,
    pub definition: &'a Definition,
    pub version: &'a Value,
    pub name: &'a str,
    /// The object in that version, or null if there is none.
    pub live: &'a Value,
    /// Set once the request has a value that may not fit its place.
    pub is_odd: bool,
}

impl Requests<'_> {
    pub fn next(&mut self) -> Step {
        if self.live.is_null() && self.dice.percent(85) {
            let step = if self.dice.percent(60) { self.create() } else { self.apply("") };
            return self.with_options(step);
        }
        let step = match self.dice.0.u8(..40) {
            0 => self.create(),
            1..=19 => self.change(""),
            20..=25 => self.change("status"),
            26..=29 => self.scale(),
            30 | 31 => return self.delete(),
            _ => return self.read(),
        };
        self.with_options(step)
    }

    fn path(&self, subresource: &str) -> String {
        let path = format!("{}/{}/{subresource}", self.definition.collection(self.version), self.name);
        path.trim_end_matches('/').to_owned()
    }

    fn on(&self, verb: &str, method: &'static str, subresource: &str, body: Value) -> Step {
        Step::new(format!("{verb} {subresource}").trim_end(), method, self.path(subresource), body)
    }

    fn with_options(&mut self, mut step: Step) -> Step {
        step.circumstances.extend(self.is_odd.then(|| "an odd value".to_owned()));
        step.target += &format!("?fieldManager={}", self.dice.pick(&["one", "two", "three"]));
        if step.content_type == APPLY && self.dice.percent(60) {
            step.target += "&force=true";
        }
        if self.dice.percent(15) {
            step.target += *self.dice.pick(&["&fieldValidation=Strict", "&fieldValidation=Ignore"]);
        }
        if self.dice.percent(20) {
            step.target += "&dryRun=All";
        }
        step
    }

    fn object(&mut self) -> Value {
        let oddness = *self.dice.pick(&[0, 0, 3, 10]);
        let mut values = Values::new(self.parts, self.dice, oddness);
        let mut object = values.object(&self.version["schema"]["openAPIV3Schema"]);
        self.is_odd |= values.was_odd;
        object["metadata"] = self.dice.pick(&self.parts.metadata).clone();
        object["metadata"]["name"] = self.name.into();
        object["apiVersion"] = self.definition.api_version(self.version).into();
        object["kind"] = "Widget".into();
        object
    }

    fn create(&mut self) -> Step {
        let content_type = if self.dice.percent(15) { "application/yaml" } else { "application/json" };
        Step { content_type, ..Step::new("create", "POST", self.definition.collection(self.version), self.object()) }
    }

    fn apply(&mut self, subresource: &str) -> Step {
        let body = self.object();
        Step { content_type: APPLY, ..self.on("apply", "PATCH", subresource, body) }
    }

    fn change(&mut self, subresource: &str) -> Step {
        let mut body = self.object();
        match self.dice.0.u8(..20) {
            0..=6 => self.apply(subresource),
            7..=10 => {
                if !self.live.is_null() && self.dice.percent(60) {
                    let changes = std::mem::replace(&mut body, self.client_fields());
                    if self.dice.percent(70) {
                        overlay(&mut body, &changes);
                    }
                }
                Step { conditional: self.dice.percent(95), ..self.on("update", "PUT", subresource, body) }
            }
            11..=14 => Step { content_type: MERGE_PATCH, ..self.on("merge patch", "PATCH", subresource, body) },
            15..=18 => {
                let operations = (0..self.dice.0.u8(1..3)).map(|_| self.operation(&body)).collect();
                Step { content_type: JSON_PATCH, ..self.on("JSON patch", "PATCH", subresource, operations) }
            }
            _ => {
                let content_type = "application/strategic-merge-patch+json";
                Step { content_type, ..self.on("strategic patch", "PATCH", subresource, body) }
            }
        }
    }

    /// The live object without what each server has chosen for itself.
    fn client_fields(&self) -> Value {
        let mut object = self.live.clone();
        if let Some(metadata) = object["metadata"].as_object_mut() {
            let chosen = ["uid", "resourceVersion", "creationTimestamp", "deletionTimestamp", "managedFields"];
            metadata.retain(|name, _| !chosen.contains(&name.as_str()));
        }
        object
    }

    fn operation(&mut self, fresh: &Value) -> Value {
        let [present, new] = [self.live, fresh].map(|object| {
            let mut found = vec!["/spec/absent".to_owned()];
            for part in ["/spec", "/status"] {
                object.pointer(part).inspect(|value| pointers(part.to_owned(), value, &mut found));
            }
            found
        });
        let [path, other, added] = [&present, &present, &new].map(|all| self.dice.pick(all));
        let choice = self.dice.0.u8(..12);
        // A removal may take the key of an item.
        self.is_odd |= matches!(choice, 0..=2 | 4);
        match choice {
            0 | 1 => json!({"op": "remove", "path": path}),
            2 => json!({"op": "replace", "path": path, "value": self.dice.pick(&self.parts.strays)}),
            3 => json!({"op": "test", "path": path, "value": self.live.pointer(path)}),
            4 => json!({"op": self.dice.pick(&["copy", "move"]), "from": other, "path": path}),
            _ => json!({"op": "add", "path": added, "value": fresh.pointer(added)}),
        }
    }

    fn scale(&mut self) -> Step {
        let replicas = *self.dice.pick(&[0, 1, 2, 3, 7, 100, -1]);
        let body = json!({
            "apiVersion": "autoscaling/v1",
            "kind": "Scale",
            "metadata": {"name": self.name},
            "spec": {"replicas": replicas},
        });
        let operations = json!([{"op": "add", "path": "/spec/replicas", "value": replicas}]);
        match self.dice.0.u8(..6) {
            0 | 1 => Step { conditional: self.dice.percent(50), ..self.on("update", "PUT", "scale", body) },
            2 => Step { content_type: MERGE_PATCH, ..self.on("merge patch", "PATCH", "scale", body) },
            3 => Step { content_type: JSON_PATCH, ..self.on("JSON patch", "PATCH", "scale", operations) },
            _ => Step { content_type: APPLY, ..self.on("apply", "PATCH", "scale", body) },
        }
    }

    /// The reference has no garbage collector here, so no policy is asked for that would wait for one.
    fn delete(&mut self) -> Step {
        let options = json!({"dryRun": self.dice.percent(30).then_some(["All"])});
        if self.dice.percent(75) {
            return self.on("delete", "DELETE", "", options);
        }
        let target = format!("{}?fieldSelector=metadata.name={}", self.definition.collection(self.version), self.name);
        Step::new("delete collection", "DELETE", target, options)
    }

    fn read(&mut self) -> Step {
        let list = format!("{}?{}", self.definition.collection(self.version), self.dice.pick(&self.parts.queries));
        let part = *self.dice.pick(&["", "", "status", "scale"]);
        match self.dice.0.u8(..10) {
            0 | 1 => self.on("get", "GET", part, Value::Null),
            2..=4 => Step { accept: TABLE, ..self.on("table", "GET", part, Value::Null) },
            5 | 6 => Step { accept: TABLE, ..Step::read("table of a list", list) },
            7 => Step { accept: METADATA_LIST, ..Step::read("list of metadata", list) },
            _ => Step::read("list", list),
        }
    }
}

fn pointers(pointer: String, value: &Value, found: &mut Vec<String>) {
    for (name, member) in value.as_object().into_iter().flatten() {
        pointers(format!("{pointer}/{}", name.replace('/', "~1")), member, found);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        pointers(format!("{pointer}/{index}"), item, found);
    }
    found.push(pointer);
}
