//! Publishes a custom resource under the schema that its definition gives.

use super::parameters::{DELETE, READ, WATCH};
use super::routes::{JSON, Route, YAML, group_version_kind};
use super::{Dialect, Resource};
use crate::types::{Field, Struct, Type};
use crate::{Value, json};

/// The keyword under which a kind, and its list, name the fields that a selector may use.
pub const SELECTABLE_FIELDS: &str = "x-kubernetes-selectable-fields";

/// kubectl picks its kind of patch by this list.
const PATCHES: &[&str] =
    &["application/json-patch+json", "application/merge-patch+json", "application/apply-patch+yaml"];

impl Resource {
    /// The operation for a verb as the reference describes it for a custom resource, given that for a built-in one.
    pub(super) fn custom_route(&self, verb: &str, mut route: Route) -> Route {
        (route.consumes, route.produces) = (&[JSON, YAML], &[JSON, YAML]);
        route.action = route.action.map(|(action, _)| (action, group_version_kind(&self.api_version(), &self.kind)));
        match verb {
            "get" => route.parameters.extend(READ),
            "patch" => (route.consumes, route.codes) = (PATCHES, &[200]),
            "deletecollection" => {
                route.parameters.retain(|parameter| !DELETE.contains(parameter));
                route.parameters.extend(WATCH);
                route.body = None;
            }
            _ => {}
        }
        route.parameters.sort();
        route
    }

    /// Makes this a custom resource, with its schema in the dialect of the document.
    #[must_use]
    pub fn custom(self, dialect: Dialect, list_kind: &str, schema: Value) -> Self {
        let package: Vec<&str> = self.group.rsplit('.').chain([self.version.as_str()]).collect();
        let name = |kind: &str| format!("{}.{kind}", package.join("."));
        // The fields say only which other types the schema refers to.
        let published = |kind: &str, mut schema: Value, uses: Vec<&Type>| -> Type {
            schema["x-kubernetes-group-version-kind"] = json!([group_version_kind(&self.api_version(), kind)]);
            let fields = uses.into_iter().map(|ty| Field::new("", ty.clone())).collect();
            Struct { name: name(kind), published: Some(schema), fields, ..Struct::default() }.into()
        };
        let meta = |name: &str| Type::named(&format!("apimachinery.pkg.apis.meta.v1.{name}")).unwrap_or(&Type::Raw);
        let list_meta = dialect.pointer("io.k8s.apimachinery.pkg.apis.meta.v1.ListMeta");
        let mut list = json!({
            "type": "object",
            "description": format!("{list_kind} is a list of {}", self.kind),
            "required": ["items"],
            "properties": {
                "apiVersion": {"type": "string"},
                "kind": {"type": "string"},
                "metadata": if dialect == Dialect::V2 { list_meta } else { json!({"allOf": [list_meta]}) },
                "items": {"type": "array", "items": dialect.pointer(&name(&self.kind))},
            },
        });
        if let Some(fields) = schema.get(SELECTABLE_FIELDS) {
            list[SELECTABLE_FIELDS] = fields.clone();
        }
        let object = published(&self.kind, schema, vec![meta("ObjectMeta")]);
        let list = published(list_kind, list, vec![&object, meta("ListMeta")]);
        Resource { custom: Some([object, list]), ..self }
    }
}
