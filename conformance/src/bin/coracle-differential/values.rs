//! Values for a field: ones that it is likely to take, and ones that it is likely to refuse.

use std::collections::HashMap;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::places::{self, Role};
use crate::schema::{Schema, Shape};

/// Some schemas refer to themselves.
const MAX_DEPTH: usize = 5;

const WORDS: [&str; 5] = ["a", "web", "data-1", "other", "x9"];
const KEYS: [&str; 6] = ["a", "tier", "example.com/key", "cpu", "memory", "storage"];
const QUANTITIES: [&str; 12] =
    ["1", "0.5", "1500m", "1024Mi", "1.5Gi", "1e3", "2000k", "+3", "0.0001", "100M", "12E-1", "007"];
const BAD_QUANTITIES: [&str; 7] = ["-1", "0", "0.1m", "-5Mi", "9999999E", "1 GB", ""];
#[rustfmt::skip]
const BAD_TEXTS: [&str; 30] = [
    "", "", "", "", "Bad Value!", "Bad Value!", "UPPER", "under_score", "-lead", "trail-", "a.b", "a..b", ".", "..",
    "../up", "/rooted", "a/b", "a/b/c", "a:b", "a=b", "50%", "*", " padded ", "123", "été", "line\nbreak",
    "kubernetes.io/x", "192.0.2.300", "192.0.2.7", "2001:DB8::0:1",
];
const LENGTHS: [usize; 9] = [16, 53, 63, 64, 64, 253, 254, 257, 1025];
const BAD_NUMBERS: [i64; 12] = [-1, -1, -1, 0, 0, 0, 101, 1000, 65_536, 100_001, i32::MAX as i64, i32::MIN as i64];

pub struct Values<'a> {
    pub rng: Rng,
    /// What the seeds hold in each field.
    seen: HashMap<Role<'a>, Vec<Value>>,
}

impl<'a> Values<'a> {
    pub fn new(rng: Rng, seeds: &[Value], schema: Schema<'a>) -> Self {
        let mut seen = HashMap::<_, Vec<Value>>::new();
        for seed in seeds {
            for place in places::all(seed, schema).into_iter().filter(|place| place.present) {
                seen.entry(place.role).or_default().extend(seed.pointer(&place.pointer).cloned());
            }
        }
        Self { rng, seen }
    }

    /// A value that a seed has in the same field, or else one made from the schema.
    pub fn likely(&mut self, schema: Schema<'a>, role: Role<'a>) -> Value {
        self.likely_at(schema, role, 0)
    }

    fn likely_at(&mut self, schema: Schema<'a>, role: Role<'a>, depth: usize) -> Value {
        let shape = schema.shape();
        // Where the schema alone gives good values, they reach more than the seeds do.
        let self_describing =
            matches!(shape, Shape::Enum(_) | Shape::Boolean | Shape::Quantity | Shape::Integer { .. });
        let borrow = self.rng.u8(..100) < if self_describing { 25 } else { 85 };
        if let Some(value) = self.seen.get(&role).filter(|_| borrow).and_then(|seen| self.rng.choice(seen)) {
            return value.clone();
        }
        let nested = Role { nested: true, ..role };
        match shape {
            Shape::Struct | Shape::List(_) | Shape::Map(_) if depth > MAX_DEPTH => Value::Null,
            Shape::Struct => {
                let count = schema.fields().count();
                let mut members = Map::new();
                for (field, inner) in schema.fields() {
                    if schema.requires(field) || self.rng.usize(..=count) < 2 && field != "managedFields" {
                        let role = Role { owner: schema.name, field, nested: false };
                        members.insert(field.to_owned(), self.likely_at(inner, role, depth + 1));
                    }
                }
                members.into()
            }
            Shape::List(item) => json!([self.likely_at(item, nested, depth + 1)]),
            Shape::Map(item) => json!({self.pick(&KEYS): self.likely_at(item, nested, depth + 1)}),
            Shape::Enum(names) => self.rng.choice(names).cloned().unwrap_or_default(),
            Shape::Text => self.pick(&WORDS).into(),
            Shape::Bytes => "aGVsbG8=".into(),
            Shape::Integer { .. } => self.pick(&[0, 1, 1, 2, 3, 10, 80, 600, 3600]).into(),
            Shape::Boolean => self.rng.bool().into(),
            Shape::Quantity if self.rng.u8(..8) == 0 => json!(self.pick(&[2.0, 0.25])),
            Shape::Quantity => self.pick(&QUANTITIES).into(),
            Shape::IntOrString if self.rng.bool() => self.pick(&[1, 2, 8080]).into(),
            Shape::IntOrString => self.pick(&["http", "25%", "100%"]).into(),
            Shape::Time { micro } => {
                let (day, zone) = (self.rng.u8(1..10), self.pick(&["Z", "Z", "+02:00"]));
                format!("2024-05-0{day}T10:00:00{}{zone}", if micro { ".123456" } else { "" }).into()
            }
            Shape::Any => json!({"any": ["thing", 1]}),
        }
    }

    /// What to put in place of `current` to break it.
    pub fn unlikely(&mut self, schema: Schema<'a>, role: Role<'a>, current: Option<&Value>) -> Value {
        let mut value = current.cloned().unwrap_or_else(|| self.likely(schema, role));
        let nested = Role { nested: true, ..role };
        match (schema.shape(), &mut value, self.rng.u8(..5)) {
            (Shape::Struct | Shape::Map(_), _, 0) => return json!({}),
            (Shape::List(_), _, 0) => return json!([]),
            // In a union, this is a second member.
            (Shape::Struct, Value::Object(members), _) => {
                let absent: Vec<_> = schema.fields().filter(|(field, _)| !members.contains_key(*field)).collect();
                if let Some((field, inner)) = self.rng.choice(absent).filter(|(field, _)| *field != "managedFields") {
                    let role = Role { owner: schema.name, field, nested: false };
                    members.insert(field.to_owned(), self.likely(inner, role));
                }
            }
            (Shape::List(item), Value::Array(items), 1) => items.push(self.unlikely(item, nested, None)),
            (Shape::List(_), Value::Array(items), _) => items.extend(self.rng.choice(items.iter()).cloned()),
            (Shape::Map(item), Value::Object(members), _) => {
                members.insert(self.bad_text(), self.likely(item, nested));
            }
            (Shape::Enum(_), Value::String(name), 0) => *name = name.to_lowercase(),
            (Shape::Enum(_), _, choice) => return if choice < 3 { "Unheard" } else { "" }.into(),
            (Shape::Text, Value::String(text), 0) => text.push(self.pick(&['-', '.', '/', ' ', 'X', '0'])),
            (Shape::Text, ..) | (Shape::IntOrString, _, 0) => return self.bad_text().into(),
            (Shape::Bytes, ..) => return self.pick(&["", "AAEC", "not base64"]).into(),
            (Shape::Integer { wide: true }, _, 0) => return self.pick(&[i64::MAX, 1 << 32, 1 << 31]).into(),
            (Shape::Integer { .. }, ..) | (Shape::IntOrString, _, 1 | 2) => return self.pick(&BAD_NUMBERS).into(),
            (Shape::IntOrString, ..) => return self.pick(&["0%", "101%", "-1%", "5", "1.5%"]).into(),
            (Shape::Boolean, Value::Bool(flag), _) => *flag = !*flag,
            (Shape::Quantity, ..) => return self.pick(&BAD_QUANTITIES).into(),
            (Shape::Time { .. }, ..) => {
                return self.pick(&["yesterday", "1970-01-01T00:00:00.000000Z", "2999-01-01T00:00:00.000000Z"]).into();
            }
            _ => return self.pick(&[r#""text""#, "[]", "{}", "7"]).parse().unwrap_or_default(),
        }
        value
    }

    fn bad_text(&mut self) -> String {
        if self.rng.u8(..5) == 0 { "a".repeat(self.pick(&LENGTHS)) } else { self.pick(&BAD_TEXTS).to_owned() }
    }

    fn pick<T: Copy, const N: usize>(&mut self, choices: &[T; N]) -> T {
        choices[self.rng.usize(..N)]
    }
}
