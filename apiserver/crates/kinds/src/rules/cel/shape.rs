//! What a schema tells CEL about a value: how to read it from JSON, its type, and how large it can be.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Environment, Type, syntax};

pub(crate) struct Shape {
    pub(crate) form: Form,
    /// The most bytes, items or entries, for estimates of cost.
    pub(crate) max_size: u64,
    /// The length of the shortest JSON for it.
    pub(crate) min_json: u64,
}

pub(crate) enum Form {
    Dynamic,
    Bool,
    Int,
    Double,
    String,
    Bytes,
    Duration,
    Date,
    DateTime,
    List(Arc<Shape>, Order),
    Map(Arc<Shape>),
    /// By the name in an expression: the name in JSON, and the shape.
    Object(BTreeMap<String, (String, Arc<Shape>)>),
}

/// What tells the items of a list apart.
#[derive(PartialEq)]
pub(crate) enum Order {
    Position,
    Value,
    Keys(Vec<String>),
}

/// The names by which an expression reaches a property. Some properties have none.
pub(crate) fn field_names(property: &str) -> Vec<String> {
    if syntax::is_reserved(property) {
        return vec![format!("__{property}__"), property.to_owned()];
    }
    let escapes = [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];
    let escaped = escapes.iter().fold(property.to_owned(), |name, (plain, escape)| name.replace(plain, escape));
    if syntax::is_identifier(&escaped) { vec![escaped] } else { Vec::new() }
}

impl Shape {
    /// The shape of a list's items, or of a map's values.
    pub(super) fn element(&self) -> Option<&Shape> {
        match &self.form {
            Form::List(element, _) | Form::Map(element) => Some(element),
            _ => None,
        }
    }

    /// By its name in JSON.
    pub(super) fn member(&self, name: &str) -> Option<&Shape> {
        let Form::Object(fields) = &self.form else { return self.element() };
        let field = fields.get(name).filter(|(property, _)| property == name);
        field.or_else(|| fields.get(field_names(name).first()?)).map(|(_, shape)| &**shape)
    }

    /// Objects are types of their own, named for where they are.
    pub(super) fn declare(&self, name: &str, environment: &mut Environment) -> Type {
        Type::simple(match &self.form {
            Form::Dynamic => "dyn",
            Form::Bool => "bool",
            Form::Int => "int",
            Form::Double => "double",
            Form::String => "string",
            Form::Bytes => "bytes",
            Form::Duration => "duration",
            Form::Date | Form::DateTime => "timestamp",
            Form::List(item, _) => return Type::named("list", [item.declare(&format!("{name}.@idx"), environment)]),
            Form::Map(value) => {
                return Type::named(
                    "map",
                    [Type::simple("string"), value.declare(&format!("{name}.@elem"), environment)],
                );
            }
            Form::Object(fields) => {
                let (mut types, mut by_property) = (BTreeMap::new(), BTreeMap::new());
                for (field, (property, shape)) in fields {
                    let ty = by_property
                        .entry(property)
                        .or_insert_with(|| shape.declare(&format!("{name}.{field}"), environment));
                    types.insert(field.clone(), ty.clone());
                }
                environment.objects.insert(name.to_owned(), types);
                return Type::named(name, []);
            }
        })
    }
}
