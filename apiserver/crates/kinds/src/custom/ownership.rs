//! The type by which server-side apply divides a custom object among its managers.

use coracle_schema::{Field, ListType, MapType, Type};

use super::coerce::object_meta;
use super::schema::{RESOURCE_MEMBERS, Schema};

impl Schema {
    /// `open` says whether a schema around this one preserves unknown fields. An apply may then name any field here
    /// too, though pruning removes it.
    pub(super) fn ownership(&self, open: bool) -> Type {
        let open = open || self.preserves_unknown;
        match &*self.json_type {
            "string" if ["", "byte"].contains(&&*self.format) => Type::String,
            // Any scalar, which leaves a wrong one to validation.
            "string" => Type::IntOrString,
            "boolean" => Type::Bool,
            "integer" => Type::Int64,
            "number" => Type::Double,
            "array" => {
                let list_type = match &*self.list_type {
                    "set" => ListType::Set,
                    "map" => ListType::Map,
                    _ => ListType::Atomic,
                };
                Type::list(
                    self.items.as_ref().map_or(Type::Any, |items| items.ownership(open)),
                    list_type,
                    self.list_keys.clone(),
                )
            }
            "object" => self.object_ownership(open),
            _ if self.is_resource || !self.properties.is_empty() => self.object_ownership(open),
            _ => Type::Any,
        }
    }

    fn object_ownership(&self, open: bool) -> Type {
        let implied = [("apiVersion", &Type::String), ("kind", &Type::String), ("metadata", object_meta())];
        let implied = implied.into_iter().filter(|_| self.is_resource).map(|(name, ty)| Field::new(name, ty.clone()));
        let declared =
            self.properties.iter().filter(|(name, _)| !(self.is_resource && RESOURCE_MEMBERS.contains(&name.as_str())));
        let declared = declared.map(|(name, schema)| {
            let mut field = Field::new(name, schema.ownership(open));
            field.default.clone_from(&schema.default);
            field
        });
        let fields: Vec<Field> = implied.chain(declared).collect();
        let rest = match &self.additional {
            Some(schema) => Some(schema.ownership(open)),
            None => (open || fields.is_empty()).then_some(Type::Any),
        };
        Type::object(fields, rest, self.atomic_map.then_some(MapType::Atomic))
    }
}
