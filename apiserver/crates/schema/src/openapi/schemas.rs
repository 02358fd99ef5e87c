//! Turns types into OpenAPI schemas, and gathers the named ones that a document refers to.

use std::collections::HashSet;

use super::descriptions::Descriptions;
use super::document::Dialect;
use super::output::Entry;
use super::routes::group_version_kind;
use crate::types::{Field, ListType, MapType, Struct, Type};
use crate::{Value, json, table};

const META: &str = "apimachinery.pkg.apis.meta.v1";
const EXTENSIONS: &str = "apiextensions-apiserver.pkg.apis.apiextensions.v1";

pub(super) struct Schemas<'a> {
    dialect: Dialect,
    descriptions: Descriptions<'a>,
    /// The published names that are taken.
    named: HashSet<String>,
    /// The schemas that have yet to be written.
    pub fresh: Vec<Entry>,
}

impl<'a> Schemas<'a> {
    pub(super) fn new(dialect: Dialect, descriptions: Descriptions<'a>) -> Self {
        Schemas { dialect, descriptions, named: HashSet::new(), fresh: Vec::new() }
    }

    /// The schema that stands for a type where it is used: a reference, if the type has a name.
    pub(super) fn of(&mut self, ty: &Type) -> Value {
        match ty {
            Type::String => json!({"type": "string"}),
            Type::Bool => json!({"type": "boolean"}),
            Type::Int32 => json!({"type": "integer", "format": "int32"}),
            Type::Int64 => json!({"type": "integer", "format": "int64"}),
            Type::Double => json!({"type": "number", "format": "double"}),
            Type::Bytes => json!({"type": "string", "format": "byte"}),
            Type::Any => json!({}),
            Type::List(list) => json!({"type": "array", "items": self.element(&list.element)}),
            Type::Map(map) => json!({"type": "object", "additionalProperties": self.element(&map.element)}),
            Type::Struct(definition) => match &definition.published {
                None => self.reference(&definition.name, |schemas| schemas.of_struct(definition)),
                Some(schema) => {
                    if self.named.insert(definition.name.clone()) {
                        definition.fields.iter().for_each(|used| drop(self.of(&used.ty)));
                        self.fresh.push((definition.name.clone(), crate::json::encode(schema, &Type::Any)));
                    }
                    self.pointer(&definition.name)
                }
            },
            leaf => {
                let (package, name, schema) = named_leaf(leaf, self.dialect);
                self.reference(&format!("{package}.{name}"), |_| schema)
            }
        }
    }

    fn reference(&mut self, name: &str, define: impl FnOnce(&mut Self) -> Value) -> Value {
        let published = format!("io.k8s.{name}");
        // Claimed first, since a type may refer to itself.
        if self.named.insert(published.clone()) {
            let mut schema = define(self);
            set(&mut schema, "description", self.descriptions.get(name, ""));
            self.fresh.push((published.clone(), crate::json::encode(&schema, &Type::Any)));
        }
        self.pointer(&published)
    }

    fn pointer(&self, published: &str) -> Value {
        self.dialect.pointer(published)
    }

    fn element(&mut self, ty: &Type) -> Value {
        let mut schema = self.of(ty);
        if self.dialect == Dialect::V3
            && matches!(ty, Type::String | Type::Bool | Type::Int32 | Type::Int64 | Type::Struct(_))
        {
            schema["default"] = crate::normalize::zero(ty);
        }
        self.guard_reference(schema)
    }

    /// OpenAPI 3.0 ignores whatever stands beside a reference.
    fn guard_reference(&self, mut schema: Value) -> Value {
        if let Some(members) = schema.as_object_mut().filter(|members| members.len() > 1 && self.dialect == Dialect::V3)
            && let Some(reference) = members.remove("$ref")
        {
            members.insert("allOf".to_owned(), json!([{"$ref": reference}]));
        }
        schema
    }

    fn of_struct(&mut self, definition: &Struct) -> Value {
        let mut schema = json!({"type": "object"});
        for field in &definition.fields {
            schema["properties"][&field.name] = self.of_field(definition, field);
        }
        let required = definition.fields.iter().filter(|field| field.required).map(|field| field.name.as_str());
        set(&mut schema, "required", non_empty(required));
        set(&mut schema, "x-kubernetes-group-version-kind", non_empty(kinds(definition)));
        set(&mut schema, "x-kubernetes-map-type", definition.map_type.map(map_type));
        set(&mut schema, "x-kubernetes-unions", definition.unions.clone());
        schema
    }

    fn of_field(&mut self, owner: &Struct, field: &Field) -> Value {
        let mut schema = self.of(&field.ty);
        let list = if let Type::List(list) = &field.ty { Some(list) } else { None };
        let restricted = match field.ty {
            Type::List(_) => &mut schema["items"],
            Type::Map(_) => &mut schema["additionalProperties"],
            _ => &mut schema,
        };
        set(restricted, "enum", non_empty(field.allowed.iter().cloned()));
        set(&mut schema, "description", self.descriptions.get(&owner.name, &field.name));
        set(&mut schema, "default", field.default.clone().filter(|_| self.dialect == Dialect::V3));
        let stated_list_type = list.and_then(|list| list.list_type).or(field.stray_list_type);
        set(&mut schema, "x-kubernetes-list-type", stated_list_type.map(list_type));
        set(&mut schema, "x-kubernetes-list-map-keys", list.and_then(|list| non_empty(list.keys.iter().cloned())));
        set(&mut schema, "x-kubernetes-map-type", field.map_type.map(map_type));
        set(&mut schema, "x-kubernetes-patch-strategy", field.patch_strategy.as_deref());
        set(&mut schema, "x-kubernetes-patch-merge-key", field.merge_key.as_deref());
        self.guard_reference(schema)
    }
}

/// The package, name and schema of a type that has a JSON form of its own.
fn named_leaf(ty: &Type, dialect: Dialect) -> (&'static str, &'static str, Value) {
    let time = || json!({"type": "string", "format": "date-time"});
    let either = |first: &str, second: &str| match dialect {
        Dialect::V2 => json!({"type": "string"}),
        Dialect::V3 => json!({"oneOf": [{"type": first}, {"type": second}]}),
    };
    match ty {
        Type::Time => (META, "Time", time()),
        Type::MicroTime => (META, "MicroTime", time()),
        Type::Duration => (META, "Duration", json!({"type": "string"})),
        Type::Fields => (META, "FieldsV1", json!({"type": "object"})),
        Type::Quantity => ("apimachinery.pkg.api.resource", "Quantity", either("string", "number")),
        Type::IntOrString => {
            let mut schema = either("integer", "string");
            schema["format"] = "int-or-string".into();
            ("apimachinery.pkg.util.intstr", "IntOrString", schema)
        }
        Type::Json => (EXTENSIONS, "JSON", json!({})),
        Type::SchemaOrArray => (EXTENSIONS, "JSONSchemaPropsOrArray", json!({})),
        Type::SchemaOrBool => (EXTENSIONS, "JSONSchemaPropsOrBool", json!({})),
        Type::SchemaOrStrings => (EXTENSIONS, "JSONSchemaPropsOrStringArray", json!({})),
        _ => ("apimachinery.pkg.runtime", "RawExtension", json!({"type": "object"})),
    }
}

/// The names under which a struct is a kind. The shared types count as core, and two of them belong to every group.
fn kinds(definition: &Struct) -> Vec<Value> {
    let api_versions = match (definition.api_version.as_deref(), definition.short_name()) {
        (Some("meta.k8s.io/v1"), "DeleteOptions" | "WatchEvent") => table::api_versions(),
        (Some("meta.k8s.io/v1"), _) => vec!["v1"],
        (api_version, _) => api_version.into_iter().collect(),
    };
    api_versions.iter().map(|api_version| group_version_kind(api_version, definition.short_name())).collect()
}

pub(super) fn set(object: &mut Value, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object[key] = value.into();
    }
}

pub(super) fn non_empty<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Option<Vec<Value>> {
    Some(items.into_iter().map(Into::into).collect::<Vec<_>>()).filter(|items| !items.is_empty())
}

fn list_type(list_type: ListType) -> &'static str {
    match list_type {
        ListType::Atomic => "atomic",
        ListType::Set => "set",
        ListType::Map => "map",
    }
}

fn map_type(map_type: MapType) -> &'static str {
    match map_type {
        MapType::Atomic => "atomic",
        MapType::Granular => "granular",
    }
}
