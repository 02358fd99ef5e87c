//! The description of a type: what the Go types and their markers say, as data.

use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use crate::field_index::FieldIndex;
use crate::layout::Layout;
use crate::{Value, table};

/// The shape of a value.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Type {
    String,
    Bool,
    Int32,
    Int64,
    Double,
    /// Base64 in JSON.
    Bytes,
    /// RFC 3339, in whole seconds.
    Time,
    /// RFC 3339, with six decimals.
    MicroTime,
    Duration,
    Quantity,
    IntOrString,
    /// `RawExtension`: an embedded object of any kind.
    Raw,
    /// `FieldsV1`: the fields that a manager owns.
    Fields,
    /// Any JSON value, held as its text in protobuf.
    Json,
    /// Any JSON value, with no protobuf form.
    Any,
    /// A `JSONSchemaProps` or a list of them.
    SchemaOrArray,
    /// A `JSONSchemaProps` or a boolean.
    SchemaOrBool,
    /// A `JSONSchemaProps` or a list of strings.
    SchemaOrStrings,
    List(Box<List>),
    Map(Box<Map>),
    Struct(StructRef),
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct List {
    pub element: Type,
    /// `x-kubernetes-list-type`, where the type states it.
    pub list_type: Option<ListType>,
    /// `x-kubernetes-list-map-keys`.
    pub keys: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ListType {
    Atomic,
    Set,
    Map,
}

/// An object whose keys are data, such as labels.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Map {
    pub element: Type,
}

/// `x-kubernetes-map-type`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MapType {
    Atomic,
    Granular,
}

/// An object with named fields, in the order in which they are written.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Struct {
    /// The OpenAPI name without its leading `io.k8s.`, such as `api.core.v1.Pod`.
    pub name: String,
    /// Set for top-level kinds.
    pub api_version: Option<String>,
    pub map_type: Option<MapType>,
    /// `x-kubernetes-unions`.
    pub unions: Option<Value>,
    pub fields: Vec<Field>,
    /// The type of every member that is no field. Without it, such members are unknown.
    pub rest: Option<Type>,
    /// The schema that OpenAPI shows in place of one made from the fields.
    pub(crate) published: Option<Value>,
    /// Empty unless the struct is built in.
    pub(crate) layout: Layout,
    /// Built when the struct becomes a type, after which its fields cannot change.
    pub(crate) index: FieldIndex,
}

/// A struct, cheap to clone.
#[derive(Debug, Clone)]
pub struct StructRef(pub(crate) Source);

#[derive(Debug, Clone)]
pub(crate) enum Source {
    /// A place in the table, so that built-in types can refer to themselves and load on first use.
    Table(usize),
    Owned(Arc<Struct>),
}

// In this order, what every request reads shares a line of the processor's cache.
#[derive(Debug)]
#[non_exhaustive]
#[repr(C)]
pub struct Field {
    pub name: crate::Text,
    pub ty: Type,
    /// Whether "unset" and the zero value differ.
    pub pointer: bool,
    pub omit_empty: bool,
    pub omit_zero: bool,
    /// Whether protobuf puts the list in a message of its own.
    pub wrapped: bool,
    /// Whether OpenAPI lists it as required. Validation rules decide what is really refused.
    pub required: bool,
    /// Overrides the map type of the field's struct or map.
    pub map_type: Option<MapType>,
    /// `x-kubernetes-list-type` where it is published on a field that is no list.
    pub stray_list_type: Option<ListType>,
    /// The protobuf numbers that lead to the field: several if it sits in an inlined struct, none if it is not sent.
    pub numbers: Vec<u32>,
    /// `x-kubernetes-patch-strategy`, such as `merge,retainKeys`.
    pub patch_strategy: Option<String>,
    pub merge_key: Option<String>,
    /// The default that OpenAPI publishes. It completes list keys, and is not the kind's defaulting.
    pub default: Option<Value>,
    /// The values that OpenAPI publishes for the field, or for its elements.
    pub allowed: Vec<String>,
    /// The Go type that errors name, where the shape does not give it.
    pub(crate) go_name: Option<String>,
}

impl Type {
    /// A built-in struct by its name, such as `api.core.v1.PodSpec`.
    pub fn named(name: &str) -> Option<&'static Type> {
        table::named(name)
    }

    /// A built-in kind. Options, `Status`, `Table` and the like are under `meta.k8s.io/v1`.
    pub fn kind(api_version: &str, kind: &str) -> Option<&'static Type> {
        table::kind(api_version, kind)
    }

    /// Every built-in struct, in the order of their names.
    pub fn built_in() -> impl Iterator<Item = &'static Type> {
        table::all()
    }

    /// The group versions that have kinds of their own, served or not.
    pub fn api_versions() -> Vec<&'static str> {
        table::api_versions()
    }

    /// Any resource: its type and metadata are known, and the rest is free.
    pub fn unstructured() -> &'static Type {
        static TYPE: LazyLock<Type> = LazyLock::new(|| {
            let metadata = Type::named("apimachinery.pkg.apis.meta.v1.ObjectMeta").cloned().unwrap_or(Type::Any);
            let metadata = Field { pointer: false, ..Field::new("metadata", metadata) };
            Type::object(
                vec![Field::new("kind", Type::String), Field::new("apiVersion", Type::String), metadata],
                Some(Type::Any),
                None,
            )
        });
        &TYPE
    }

    /// A struct that is not built in.
    pub fn object(fields: Vec<Field>, rest: Option<Type>, map_type: Option<MapType>) -> Type {
        Struct { fields, rest, map_type, ..Struct::default() }.into()
    }

    pub fn list(element: Type, list_type: ListType, keys: Vec<String>) -> Type {
        Type::List(Box::new(List { element, list_type: Some(list_type), keys }))
    }

    pub fn as_struct(&self) -> Option<&Struct> {
        match self {
            Type::Struct(definition) => Some(definition),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn as_built_in(&self) -> Option<&'static Struct> {
        match self {
            Type::Struct(StructRef(Source::Table(index))) => Some(table::definition(*index)),
            _ => None,
        }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.as_struct()?.field(name)
    }

    /// The type of a list's items, a map's values, or a struct's members that are no fields.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::List(list) => Some(&list.element),
            Type::Map(map) => Some(&map.element),
            Type::Struct(definition) => definition.rest.as_ref(),
            _ => None,
        }
    }

    /// Whether values of this type may hold members that no schema describes.
    pub fn is_open(&self) -> bool {
        use Type::*;
        matches!(self, Raw | Fields | Json | Any | SchemaOrArray | SchemaOrBool | SchemaOrStrings)
    }
}

impl From<Struct> for Type {
    fn from(mut definition: Struct) -> Type {
        definition.index = FieldIndex::of(&definition.fields);
        Type::Struct(StructRef(Source::Owned(Arc::new(definition))))
    }
}

impl Field {
    /// An optional field, which protobuf does not carry.
    pub fn new(name: &str, ty: Type) -> Field {
        Field {
            name: name.into(),
            ty,
            numbers: Vec::new(),
            pointer: true,
            omit_empty: true,
            omit_zero: false,
            wrapped: false,
            required: false,
            patch_strategy: None,
            merge_key: None,
            map_type: None,
            stray_list_type: None,
            default: None,
            allowed: Vec::new(),
            go_name: None,
        }
    }
}

impl Struct {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.get(self.position(name)?)
    }

    #[inline(never)]
    pub(crate) fn position(&self, name: &str) -> Option<usize> {
        self.index.find(&self.fields, name).map(|(position, _)| position)
    }

    /// The last part of the name, such as `Pod`.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// The reference stores this group as JSON, in which a list that is never omitted is either `[]` or null. The other
    /// groups go through protobuf, which has only null.
    pub(crate) fn keeps_empty_lists(&self) -> bool {
        self.name.starts_with("apiextensions-apiserver.")
    }
}

impl Deref for StructRef {
    type Target = Struct;

    #[inline]
    fn deref(&self) -> &Struct {
        match &self.0 {
            Source::Table(index) => table::definition(*index),
            Source::Owned(definition) => definition,
        }
    }
}
