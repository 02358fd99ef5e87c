//! Publishes a custom resource under the schema that its definition gives.

use serde_json::{Value, json};

use super::Resource;
use super::routes::group_version_kind;
use crate::types::{Field, Struct, Type};

/// The keyword under which a kind, and its list, name the fields that a selector may use.
pub const SELECTABLE_FIELDS: &str = "x-kubernetes-selectable-fields";

impl Resource {
    /// Makes this a custom resource. `schemas` are its schema in OpenAPI 2 and in OpenAPI 3.
    #[must_use]
    pub fn custom(self, list_kind: &str, schemas: [Value; 2]) -> Self {
        let package: Vec<&str> = self.group.rsplit('.').chain([self.version.as_str()]).collect();
        let name = |kind: &str| format!("{}.{kind}", package.join("."));
        // The fields say only which other types the schema refers to.
        let published = |kind: &str, mut schemas: [Value; 2], uses: Vec<&Type>| -> Type {
            for schema in &mut schemas {
                schema["x-kubernetes-group-version-kind"] = json!([group_version_kind(&self.api_version(), kind)]);
            }
            let fields = uses.into_iter().map(|ty| Field::new("", ty.clone())).collect();
            Struct { name: name(kind), published: Some(schemas), fields, ..Struct::default() }.into()
        };
        let meta = |name: &str| Type::named(&format!("apimachinery.pkg.apis.meta.v1.{name}")).unwrap_or(&Type::Raw);
        let selectable = schemas[0].get(SELECTABLE_FIELDS).cloned();
        let object = published(&self.kind, schemas, vec![meta("ObjectMeta")]);
        let lists = ["definitions", "components/schemas"].map(|section| {
            let mut list = json!({
                "type": "object",
                "description": format!("{list_kind} is a list of {}", self.kind),
                "required": ["items"],
                "properties": {
                    "apiVersion": {"type": "string"},
                    "kind": {"type": "string"},
                    "metadata": {"$ref": format!("#/{section}/io.k8s.apimachinery.pkg.apis.meta.v1.ListMeta")},
                    "items": {"type": "array", "items": {"$ref": format!("#/{section}/{}", name(&self.kind))}},
                },
            });
            if let Some(fields) = &selectable {
                list[SELECTABLE_FIELDS] = fields.clone();
            }
            list
        });
        let list = published(list_kind, lists, vec![&object, meta("ListMeta")]);
        Resource { custom: Some([object, list]), ..self }
    }
}
