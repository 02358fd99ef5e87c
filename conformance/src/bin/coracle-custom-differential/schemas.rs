//! Random structural schemas, and variations of them for other versions.

use serde_json::{Value, json};

use crate::parts::{Dice, Parts, items, overlay};
use crate::values::Values;

const NAMES: [&str; 7] = ["a", "b", "c", "d-e", "f.g", "kind", "metadata"];
/// Without a bound, the estimated cost of a rule inside a list or map is too high.
const MOST: u8 = 8;

pub struct Schemas<'a> {
    pub parts: &'a Parts,
    pub dice: &'a mut Dice,
}

impl Schemas<'_> {
    pub fn root(&mut self) -> Value {
        let [mut spec, mut status] = [self.object(2, 4), self.object(1, 2)];
        overlay(&mut spec, &self.parts.spec);
        overlay(&mut status, &self.parts.status);
        let mut root = json!({"type": "object", "properties": {"spec": self.qualified(spec)}});
        root["properties"]["status"] = self.qualified(status);
        if self.dice.percent(25) {
            root["properties"]["beside"] = self.field(1);
        }
        overlay(&mut root, self.dice.pick(&self.parts.roots));
        root
    }

    /// Changes defaults. With `fields` it also drops, adds and replaces fields, but none that the definition names.
    pub fn vary(&mut self, root: &Value, fields: bool) -> Value {
        let mut root = root.clone();
        for (part, fixed) in [("spec", &self.parts.spec), ("status", &self.parts.status)] {
            let schema = &mut root["properties"][part];
            self.vary_members(schema, fields);
            for (name, property) in fixed["properties"].as_object().into_iter().flatten() {
                schema["properties"][name] = self.qualified(property.clone());
            }
            self.choose_default(schema);
        }
        root
    }

    fn vary_members(&mut self, schema: &mut Value, fields: bool) {
        if schema.get("good").is_some() {
            return;
        }
        for keyword in ["items", "additionalProperties"] {
            schema.get_mut(keyword).into_iter().for_each(|nested| self.vary_members(nested, fields));
        }
        let required = items(&schema["required"]).to_vec();
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            properties.retain(|name, _| required.contains(&name.as_str().into()) || !(fields && self.dice.percent(12)));
            for (_, property) in properties.iter_mut().filter(|(name, _)| NAMES.contains(&name.as_str())) {
                if fields && self.dice.percent(3) {
                    *property = self.field(0);
                }
                self.vary_members(property, fields);
                if self.dice.percent(25) {
                    self.choose_default(property);
                }
            }
            if fields && self.dice.percent(30) {
                properties.entry(*self.dice.pick(&NAMES)).or_insert(self.field(0));
            }
        }
        if schema.get("default").is_some() {
            self.choose_default(schema);
        }
    }

    fn field(&mut self, levels: u8) -> Value {
        let schema = match if levels == 0 { u8::MAX } else { self.dice.0.u8(..12) } {
            0 | 1 => self.object(levels - 1, 2),
            2 => json!({"type": "object", "maxProperties": MOST, "additionalProperties": self.field(levels - 1)}),
            3 => json!({"type": "array", "maxItems": MOST, "items": self.field(levels - 1)}),
            4 => self.keyed_list(levels - 1),
            _ => self.dice.pick(&self.parts.fields).clone(),
        };
        self.qualified(schema)
    }

    fn object(&mut self, levels: u8, members: u8) -> Value {
        let mut schema = json!({"type": "object", "properties": {}});
        for _ in 0..members {
            let name = *self.dice.pick(&NAMES);
            schema["properties"][name] = self.field(levels);
            if self.dice.percent(6) {
                schema["required"] = json!([name]);
            }
        }
        match self.dice.0.u8(..12) {
            0 => schema["x-kubernetes-map-type"] = "atomic".into(),
            1 | 2 => schema["x-kubernetes-preserve-unknown-fields"] = true.into(),
            _ => {}
        }
        schema
    }

    fn keyed_list(&mut self, levels: u8) -> Value {
        let mut item = self.object(levels, 2);
        item["properties"]["name"] = json!({"type": "string", "good": ["p", "q", "r"]});
        item["required"] = json!(["name"]);
        let mut keys = vec!["name"];
        if self.dice.percent(40) {
            item["properties"]["port"] = json!({"type": "integer", "default": 80, "good": [80, 443]});
            keys.push("port");
        }
        json!({
            "type": "array",
            "maxItems": MOST,
            "items": item,
            "x-kubernetes-list-type": "map",
            "x-kubernetes-list-map-keys": keys,
        })
    }

    fn qualified(&mut self, mut schema: Value) -> Value {
        if self.dice.percent(15) {
            schema["nullable"] = true.into();
        }
        self.choose_default(&mut schema);
        schema
    }

    fn choose_default(&mut self, schema: &mut Value) {
        schema.as_object_mut().map(|keywords| keywords.remove("default"));
        if self.dice.percent(25) {
            schema["default"] = Values::new(self.parts, self.dice, 0).of(schema);
        }
    }
}
