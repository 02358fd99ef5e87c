//! Values for a schema.
//!
//! A schema may carry samples, which no server is sent: `good` ones that it accepts, and `odd` ones that it may not.

use serde_json::{Map, Value};

use crate::parts::{Dice, Parts, items};

pub struct Values<'a> {
    pub parts: &'a Parts,
    pub dice: &'a mut Dice,
    /// The chance in percent that a value is odd, null or of another type, and that an object has an unknown member.
    pub oddness: u8,
    pub was_odd: bool,
}

impl<'a> Values<'a> {
    pub fn new(parts: &'a Parts, dice: &'a mut Dice, oddness: u8) -> Self {
        Values { parts, dice, oddness, was_odd: false }
    }

    fn is_odd(&mut self) -> bool {
        let odd = self.dice.percent(self.oddness);
        self.was_odd |= odd;
        odd
    }

    pub fn of(&mut self, schema: &Value) -> Value {
        if self.is_odd() {
            return match (self.dice.0.u8(..4), items(&schema["odd"])) {
                (0, _) => Value::Null,
                (1, _) | (_, []) => self.dice.pick(&self.parts.strays).clone(),
                (_, odd) => self.dice.pick(odd).clone(),
            };
        }
        if schema["nullable"] == true && self.dice.percent(20) {
            return Value::Null;
        }
        match items(&schema["good"]) {
            [] if schema["type"] == "array" => self.list(schema),
            [] => self.object(schema),
            good => self.dice.pick(good).clone(),
        }
    }

    fn list(&mut self, schema: &Value) -> Value {
        let mut list: Vec<Value> = (0..self.dice.0.u8(..4)).map(|_| self.of(&schema["items"])).collect();
        let keys = items(&schema["x-kubernetes-list-map-keys"]);
        if !keys.is_empty() && !self.is_odd() {
            let mut seen = std::collections::HashSet::new();
            list.retain(|item| seen.insert(item["name"].to_string()));
        }
        list.into()
    }

    pub fn object(&mut self, schema: &Value) -> Value {
        let mut members = Map::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let required = items(&schema["required"]).contains(&name.as_str().into());
            if (required && !self.is_odd()) || (!required && self.dice.percent(65)) {
                members.insert(name.clone(), self.of(property));
            }
        }
        for key in ["k", "l.m", "n/o"].into_iter().filter(|_| schema["additionalProperties"].is_object()) {
            if self.dice.percent(45) {
                members.insert(key.to_owned(), self.of(&schema["additionalProperties"]));
            }
        }
        if (schema["x-kubernetes-preserve-unknown-fields"] == true && self.dice.percent(50)) || self.is_odd() {
            members.insert("extra".to_owned(), self.dice.pick(&self.parts.strays).clone());
        }
        members.into()
    }
}

/// The schema as a server gets it.
pub fn without_samples(schema: &Value) -> Value {
    let Value::Object(members) = schema else { return schema.clone() };
    let kept = members.iter().filter(|(name, _)| !["good", "odd"].contains(&name.as_str()));
    kept.map(|(name, member)| (name, without_samples(member))).collect()
}
