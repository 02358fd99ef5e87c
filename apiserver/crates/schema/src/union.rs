//! The fields of `JSONSchemaProps` that hold either a schema or something else.

use std::sync::LazyLock;

use crate::Value;
use crate::types::{List, Type};

pub(crate) static SCHEMA: LazyLock<&Type> = LazyLock::new(|| {
    Type::named("apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps").expect("the type table has it")
});
pub(crate) static SCHEMAS: LazyLock<Type> = LazyLock::new(|| list_of(SCHEMA.clone()));
pub(crate) static STRINGS: LazyLock<Type> = LazyLock::new(|| list_of(Type::String));

fn list_of(element: Type) -> Type {
    Type::List(Box::new(List { element, list_type: None, keys: Vec::new() }))
}

impl Type {
    pub(crate) fn is_union(&self) -> bool {
        matches!(self, Type::SchemaOrArray | Type::SchemaOrBool | Type::SchemaOrStrings)
    }

    /// The member of a union that the value's shape selects. Otherwise the type itself.
    pub(crate) fn selected_by(&self, value: &Value) -> &Type {
        match (self, value) {
            (Type::SchemaOrArray | Type::SchemaOrBool | Type::SchemaOrStrings, Value::Object(_)) => &SCHEMA,
            (Type::SchemaOrArray, Value::Array(_)) => &SCHEMAS,
            (Type::SchemaOrStrings, Value::Array(_)) => &STRINGS,
            (Type::SchemaOrBool, Value::Bool(_)) => &Type::Bool,
            _ => self,
        }
    }
}
