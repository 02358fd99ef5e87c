//! A structural schema, read once from its JSON.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};

use coracle_schema::Value;

use super::defaults::Size;
use super::pattern::Pattern;
use super::rules::{self, Rule};
use crate::rules::cel::shape::Shape;

/// The members that every resource has, whatever its schema says.
pub(crate) const RESOURCE_MEMBERS: [&str; 3] = ["apiVersion", "kind", "metadata"];

#[derive(Default)]
pub(crate) struct Schema {
    /// `object`, `array`, `string`, `integer`, `number` or `boolean`. Empty for any.
    pub(crate) json_type: Box<str>,
    pub(crate) format: Box<str>,
    pub(crate) nullable: bool,
    pub(crate) int_or_string: bool,
    pub(crate) preserves_unknown: bool,
    /// Set at the root and for `x-kubernetes-embedded-resource`.
    pub(crate) is_resource: bool,
    pub(crate) atomic_map: bool,
    pub(crate) default: Option<Value>,
    pub(crate) default_size: Size,
    pub(crate) properties: BTreeMap<coracle_schema::Text, Box<Schema>>,
    /// The schema of every other member. `true` and `false` read as the empty schema.
    pub(crate) additional: Option<Box<Schema>>,
    pub(crate) forbids_additional: bool,
    pub(crate) items: Option<Box<Schema>>,
    /// `atomic`, `set`, `map` or empty.
    pub(crate) list_type: Box<str>,
    pub(crate) list_keys: Vec<String>,
    /// Most nodes have none.
    pub(crate) limits: Option<Box<Limits>>,
    pub(super) rules: Vec<Rule>,
    /// Whether there are rules here or further down.
    pub(crate) has_rules: bool,
    /// Set for a resource's `metadata`.
    pub(super) is_metadata: bool,
    pub(super) shape: OnceLock<Option<Arc<Shape>>>,
}

/// What a value must satisfy besides its type.
#[derive(Default)]
pub(crate) struct Limits {
    pub(crate) allowed: Vec<Value>,
    /// The same, each as [`comparable`] gives it.
    allowed_set: HashSet<Value>,
    pub(crate) required: Vec<String>,
    /// Each with whether it is exclusive.
    pub(crate) minimum: Option<(f64, bool)>,
    pub(crate) maximum: Option<(f64, bool)>,
    pub(crate) multiple_of: Option<f64>,
    /// The least and the most characters, items and members.
    pub(crate) length: [Option<i64>; 2],
    pub(crate) item_count: [Option<i64>; 2],
    pub(crate) member_count: [Option<i64>; 2],
    pub(crate) pattern: Option<Pattern>,
    pub(crate) all_of: Vec<Schema>,
    pub(crate) any_of: Vec<Schema>,
    pub(crate) one_of: Vec<Schema>,
    pub(crate) not: Option<Schema>,
}

const LIMIT_KEYWORDS: &str = "enum required minimum maximum multipleOf minLength maxLength minItems maxItems \
    minProperties maxProperties pattern allOf anyOf oneOf not";

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn strings(value: &Value) -> Vec<String> {
    list(value).filter_map(Value::as_str).map(str::to_owned).collect()
}

impl Schema {
    pub(crate) fn root(source: &Value) -> Schema {
        Schema { is_resource: true, ..Schema::read(source) }.linked()
    }

    /// Fills in what a node and its children know about each other.
    fn linked(mut self) -> Schema {
        let mut children = self.properties.values().chain(&self.additional).chain(&self.items);
        self.has_rules = !self.rules.is_empty() || children.any(|child| child.has_rules);
        if let Some(metadata) = self.properties.get_mut("metadata") {
            metadata.is_metadata = self.is_resource;
        }
        self
    }

    pub(crate) fn read(source: &Value) -> Schema {
        let text = |keyword: &str| source[keyword].as_str().unwrap_or_default().into();
        let nested = |keyword: &str| (!source[keyword].is_null()).then(|| Box::new(Schema::read(&source[keyword])));
        let properties = source["properties"].as_object().into_iter().flatten();
        let has_limits = LIMIT_KEYWORDS.split(' ').any(|keyword| !source[keyword].is_null());
        Schema {
            json_type: text("type"),
            format: text("format"),
            nullable: source["nullable"] == true,
            int_or_string: source["x-kubernetes-int-or-string"] == true,
            preserves_unknown: source["x-kubernetes-preserve-unknown-fields"] == true,
            is_resource: source["x-kubernetes-embedded-resource"] == true,
            atomic_map: source["x-kubernetes-map-type"] == "atomic",
            default: Some(source["default"].clone()).filter(|default| !default.is_null()),
            default_size: source.get("default").map(Size::of).unwrap_or_default(),
            properties: properties.map(|(name, property)| (name.clone(), Box::new(Schema::read(property)))).collect(),
            additional: nested("additionalProperties"),
            forbids_additional: source["additionalProperties"] == false,
            items: nested("items"),
            list_type: text("x-kubernetes-list-type"),
            list_keys: strings(&source["x-kubernetes-list-map-keys"]),
            limits: has_limits.then(|| Limits::read(source)),
            rules: list(&source[rules::KEYWORD]).map(Rule::read).collect(),
            ..Schema::default()
        }
        .linked()
    }

    /// Whether this stands for an `additionalProperties` of `true` or `false`. Every other node has a type or says why not.
    pub(super) fn is_placeholder(&self) -> bool {
        self.json_type.is_empty() && !self.int_or_string && !self.preserves_unknown
    }

    pub(crate) fn member(&self, name: &str) -> Option<&Schema> {
        self.properties.get(name).or(self.additional.as_ref()).map(Box::as_ref)
    }

    /// The members by which an item of a map list is known.
    pub(crate) fn key_of(&self, item: &Value) -> Value {
        self.list_keys.iter().filter_map(|key| Some((key, item.get(key)?.clone()))).collect()
    }

    /// Finds, for an item of this list, the item of `old` that it was. Only a map list's items have a past.
    pub(crate) fn correlate<'v>(&self, old: Option<&'v Value>) -> impl Fn(&Value) -> Option<&'v Value> {
        let old = old.filter(|_| &*self.list_type == "map").into_iter().flat_map(list);
        let by_key: BTreeMap<String, &Value> = old.map(|item| (self.key_of(item).to_string(), item)).collect();
        move |item| if by_key.is_empty() { None } else { by_key.get(&self.key_of(item).to_string()).copied() }
    }
}

/// `1` and `1.0` are one value of an enum, and so are the two zeros.
fn comparable(value: &Value) -> Value {
    value.as_f64().map_or_else(|| value.clone(), |number| (number + 0.0).into())
}

impl Limits {
    pub(super) fn allows(&self, value: &Value) -> bool {
        self.allowed.is_empty() || self.allowed_set.contains(&comparable(value))
    }

    fn read(source: &Value) -> Box<Limits> {
        let bound = |keyword: &str, exclusive: &str| Some((source[keyword].as_f64()?, source[exclusive] == true));
        let range = |noun: &str| ["min", "max"].map(|end| source[format!("{end}{noun}")].as_i64());
        let schemas = |keyword: &str| list(&source[keyword]).map(Schema::read).collect();
        Box::new(Limits {
            allowed: list(&source["enum"]).cloned().collect(),
            allowed_set: list(&source["enum"]).map(comparable).collect(),
            required: strings(&source["required"]),
            minimum: bound("minimum", "exclusiveMinimum"),
            maximum: bound("maximum", "exclusiveMaximum"),
            multiple_of: source["multipleOf"].as_f64(),
            length: range("Length"),
            item_count: range("Items"),
            member_count: range("Properties"),
            pattern: source["pattern"].as_str().map(Pattern::new),
            all_of: schemas("allOf"),
            any_of: schemas("anyOf"),
            one_of: schemas("oneOf"),
            not: source.get("not").map(Schema::read),
        })
    }
}
