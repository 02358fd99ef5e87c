//! What rules see of a schema. Where the schema sets no limit, the size of a request does.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::custom::schema::{Limits, Schema};
use crate::rules::cel::shape::{Form, Order, Shape, field_names};

pub(crate) const MAX_REQUEST_BYTES: u64 = 3 << 20;
/// What is left between a pair of quotes or brackets.
const MAX_CONTENT: u64 = MAX_REQUEST_BYTES - 2;
const NAMES: [&str; 2] = ["name", "generateName"];
/// A generated name adds at least one character to its prefix.
const MAX_NAME_LENGTHS: [u64; 2] = [253, 252];

type Fields = BTreeMap<String, (String, Arc<Shape>)>;

fn shape(form: Form, min_json: u64, max_size: u64) -> Arc<Shape> {
    Arc::new(Shape { form, max_size, min_json })
}

fn add_field(fields: &mut Fields, property: &str, shape: &Arc<Shape>) {
    fields.extend(field_names(property).into_iter().map(|name| (name, (property.to_owned(), shape.clone()))));
}

fn add_strings(fields: &mut Fields, properties: [&str; 2]) {
    properties.into_iter().for_each(|property| add_field(fields, property, &shape(Form::String, 2, MAX_CONTENT)));
}

impl Schema {
    /// `None` for a value without a type, which rules cannot see.
    pub(crate) fn shape(&self) -> Option<&Arc<Shape>> {
        self.shape.get_or_init(|| self.build_shape()).as_ref()
    }

    /// The upper end of one of the ranges.
    pub(crate) fn most(&self, range: fn(&Limits) -> [Option<i64>; 2]) -> Option<u64> {
        range(self.limits.as_ref()?)[1].map(|most| most.max(0).unsigned_abs())
    }

    fn build_shape(&self) -> Option<Arc<Shape>> {
        let length = self.most(|limits| limits.length);
        // A character takes up to four bytes.
        let bytes = length.map(|length| length.saturating_mul(4));
        Some(match (&*self.json_type, &*self.format) {
            _ if self.int_or_string => shape(Form::Dynamic, 1, bytes.unwrap_or(MAX_CONTENT)),
            ("boolean", _) => shape(Form::Bool, 4, 0),
            ("integer", _) => shape(Form::Int, 1, 0),
            ("number", _) => shape(Form::Double, 1, 0),
            ("string", "byte") => shape(Form::Bytes, 2, length.unwrap_or(MAX_CONTENT)),
            ("string", "duration") => shape(Form::Duration, 3, 32),
            ("string", "date") => shape(Form::Date, 12, 12),
            ("string", "date-time") => shape(Form::DateTime, 21, 32),
            ("string", _) => {
                let allowed = self.limits.iter().flat_map(|limits| &limits.allowed);
                let longest = allowed.map(|value| value.as_str().map_or(0, str::len) as u64).max();
                shape(Form::String, 2, bytes.or(longest).unwrap_or(MAX_CONTENT))
            }
            ("array", _) => {
                let item = self.items.as_ref()?.shape()?;
                let order = match &*self.list_type {
                    "set" => Order::Value,
                    "map" => Order::Keys(self.list_keys.clone()),
                    _ => Order::Position,
                };
                let count = self.most(|limits| limits.item_count).unwrap_or(MAX_CONTENT / (item.min_json + 1));
                shape(Form::List(item.clone(), order), 2, count)
            }
            ("object", _) => match self.additional.as_deref().filter(|values| !values.is_placeholder()) {
                Some(values) => {
                    let value = values.shape()?;
                    let count = self.most(|limits| limits.member_count).unwrap_or(MAX_CONTENT / (value.min_json + 6));
                    shape(Form::Map(value.clone()), 2, count)
                }
                None => self.object_shape(),
            },
            _ => return None,
        })
    }

    fn object_shape(&self) -> Arc<Shape> {
        let (mut fields, mut min_json) = (Fields::new(), 2);
        if self.is_metadata {
            add_strings(&mut fields, NAMES);
        }
        for (name, property) in &self.properties {
            let Some(shape) = property.shape() else { continue };
            add_field(&mut fields, name, shape);
            if property.default.is_none()
                && self.limits.as_ref().is_some_and(|limits| limits.required.iter().any(|it| it == name))
            {
                min_json += name.len() as u64 + shape.min_json + 4;
            }
        }
        // Unless a resource declares all four of these, what it says about them is set aside, but for shorter names.
        let declares =
            |schema: &Schema, names: [&str; 2]| names.iter().all(|name| schema.properties.contains_key(*name));
        let declares_all = declares(self, ["apiVersion", "kind"])
            && self.properties.get("metadata").is_some_and(|metadata| declares(metadata, NAMES));
        if self.is_resource && !declares_all {
            let mut metadata = Fields::new();
            for (name, longest) in NAMES.into_iter().zip(MAX_NAME_LENGTHS) {
                let declared = self.properties.get("metadata").and_then(|metadata| metadata.properties.get(name));
                let length = declared.and_then(|it| it.most(|limits| limits.length)).unwrap_or(longest).min(longest);
                add_field(&mut metadata, name, &shape(Form::String, 2, 4 * length));
            }
            add_strings(&mut fields, ["apiVersion", "kind"]);
            add_field(&mut fields, "metadata", &shape(Form::Object(metadata), 2, 0));
        }
        shape(Form::Object(fields), min_json, 0)
    }
}
