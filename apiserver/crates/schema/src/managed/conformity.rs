//! Whether a configuration has the shape of its type. The values themselves are checked after the merge.

use std::collections::HashSet;

use super::shape::{Division, Shape};
use super::{entries, step};
use crate::normalize::MAX_STRICT_ERRORS;
use crate::{Type, Value};

pub(super) fn check(config: &Value, ty: &Type, api_version: &str) -> Result<(), String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let (sent_version, kind) = (text(&config["apiVersion"]), text(&config["kind"]));
    let slash = if sent_version.contains('/') { "" } else { "/" };
    let sent_type = format!("{slash}{sent_version}, Kind={kind}");
    let built_in = ty.as_struct().filter(|definition| definition.api_version.is_some());
    if sent_version != api_version || built_in.is_some_and(|definition| definition.short_name() != kind) {
        return Err(format!("invalid object type: {sent_type}"));
    }
    if !entries::list_of(config).is_null() {
        return Err("metadata.managedFields must be nil".to_owned());
    }

    let Err(problems) = check_shape(config, ty) else { return Ok(()) };
    let (namespace, name) = (text(&config["metadata"]["namespace"]), text(&config["metadata"]["name"]));
    Err(format!("failed to create typed patch object ({namespace}/{name}; {sent_type}): {problems}"))
}

/// The [`problems`] as one message.
pub(super) fn check_shape(value: &Value, ty: &Type) -> Result<(), String> {
    match problems(value, ty).as_slice() {
        [] => Ok(()),
        [only] => Err(only.clone()),
        several => Err(format!("errors:\n  {}", several.join("\n  "))),
    }
}

/// Where a value has unknown fields, wrong types, or list items without a key of their own.
pub(super) fn problems(value: &Value, ty: &Type) -> Vec<String> {
    let mut survey = Survey::default();
    survey.visit(Shape::of(ty), value);
    survey.problems
}

/// How much of a path or a value a problem shows.
const MAX_SHOWN_CHARS: usize = 1024;

#[derive(Default)]
struct Survey {
    path: String,
    problems: Vec<String>,
}

impl Survey {
    fn visit(&mut self, shape: Shape, value: &Value) {
        let expected = match (shape.ty, value) {
            (ty, _) if ty.is_open() || value.is_null() => return,
            (Type::Struct(_) | Type::Map(_), Value::Object(members)) => {
                for (name, member) in members {
                    self.below(&format!(".{name}"), |survey| match shape.ty {
                        Type::Struct(definition) if definition.rest.is_none() && !shape.declares(name) => {
                            survey.report("field not declared in schema")
                        }
                        _ => survey.visit(shape.member(name), member),
                    });
                }
                return;
            }
            (Type::List(_), Value::Array(list)) => return self.visit_list(shape, list),
            (Type::Struct(_) | Type::Map(_), _) => "map",
            (Type::List(_), _) => "list",
            (Type::String | Type::Bytes | Type::Duration, _) if !value.is_string() => "string",
            (Type::Bool, _) if !value.is_boolean() => "boolean",
            (Type::Int32 | Type::Int64 | Type::Double, _) if !value.is_number() => "numeric (int or float)",
            (_, Value::Array(_) | Value::Object(_)) => "any scalar",
            _ => return,
        };
        let found = match value {
            Value::String(_) if expected.starts_with("numeric") => "string".to_owned(),
            _ => value.to_string(),
        };
        self.report(&format!("expected {expected}, got {found}"));
    }

    fn visit_list(&mut self, shape: Shape, list: &[Value]) {
        let mut seen = HashSet::new();
        for (index, item) in list.iter().enumerate() {
            let mut place = format!("[{index}]");
            if let Division::Items(items) = shape.division() {
                match items.step(item) {
                    Ok(step) => place = step::display(&step),
                    Err(problem) => return self.report(&format!("element {index}: {problem}")),
                }
                if !seen.insert(place.clone()) {
                    self.report(&format!("duplicate entries for key {place}"));
                }
            }
            self.below(&place, |survey| survey.visit(shape.element(), item));
        }
    }

    fn below(&mut self, place: &str, visit: impl FnOnce(&mut Self)) {
        let length = self.path.len();
        self.path.push_str(place);
        visit(self);
        self.path.truncate(length);
    }

    fn report(&mut self, problem: &str) {
        if self.problems.len() < MAX_STRICT_ERRORS {
            self.problems.push(format!("{:.MAX_SHOWN_CHARS$}: {problem:.MAX_SHOWN_CHARS$}", self.path));
        }
    }
}
