//! Writes routes and their schemas as a document. Each path becomes text on its own, so no large tree is ever held.

use std::collections::{BTreeMap, BTreeSet};

use super::Resource;
use super::descriptions::{self, Descriptions};
use super::output::{Output, Section};
use super::parameters::Parameter;
use super::routes::{self, Route};
use super::schemas::{Schemas, non_empty, set};
use crate::json::encode;
use crate::types::Type;
use crate::{DecodeError, Members, Value, json};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Swagger 2.0, in which one document describes a whole server.
    V2,
    /// OpenAPI 3.0, with a document for each group version.
    V3,
}

impl Dialect {
    /// A reference to the schema of this published name.
    pub fn pointer(self, published: &str) -> Value {
        let section = if self == Dialect::V2 { "definitions" } else { "components/schemas" };
        json!({"$ref": format!("#/{section}/{published}")})
    }
}

/// Adds resources to a document. Each is dropped before the next is asked for.
pub fn write(out: &mut Output<'_>, resources: impl Iterator<Item = Resource>) -> Result<(), DecodeError> {
    let (unpacked, dialect) = (descriptions::unpack(), out.dialect);
    let mut builder = Builder { dialect, schemas: Schemas::new(dialect, Descriptions::index(&unpacked)) };
    let mut built_in_versions = BTreeSet::new();
    for resource in resources {
        builder.write(out, routes::of_resource(&resource, &mut built_in_versions))?;
    }
    if dialect == Dialect::V2 { builder.write(out, routes::of_server(&built_in_versions)) } else { Ok(()) }
}

struct Builder<'a> {
    dialect: Dialect,
    schemas: Schemas<'a>,
}

impl Builder<'_> {
    fn write(&mut self, out: &mut Output<'_>, routes: Vec<Route>) -> Result<(), DecodeError> {
        let mut paths = BTreeMap::<_, Vec<Route>>::new();
        for route in routes {
            paths.entry(route.path.clone()).or_default().push(route);
        }
        let paths = paths.into_iter().map(|(path, routes)| (path, encode(&self.path(&routes), &Type::Any)));
        out.add(Section::Paths, paths)?;
        out.add(Section::Schemas, self.schemas.fresh.drain(..))
    }

    /// Parameters that all operations on a path take are listed once, on the path.
    fn path(&mut self, routes: &[Route]) -> Value {
        let is_shared = |parameter: &&Parameter| routes.iter().all(|route| route.parameters.contains(parameter));
        let mut item = json!({});
        let shared = routes.iter().take(1).flat_map(|route| &route.parameters).filter(is_shared);
        set(&mut item, "parameters", non_empty(shared.map(|parameter| self.parameter(parameter))));
        for route in routes {
            let own = route.parameters.iter().filter(|parameter| !is_shared(parameter));
            item[route.method] = self.operation(route, own.map(|parameter| self.parameter(parameter)).collect());
        }
        item
    }

    fn parameter(&self, parameter: &Parameter) -> Value {
        let mut entry = json!({"name": parameter.name, "in": parameter.place, "description": parameter.description});
        set(&mut entry, "required", (parameter.place == "path").then_some(true));
        let schema = if self.dialect == Dialect::V2 { &mut entry } else { &mut entry["schema"] };
        schema["type"] = parameter.json_type.into();
        schema["uniqueItems"] = true.into();
        entry
    }

    fn operation(&mut self, route: &Route, mut parameters: Vec<Value>) -> Value {
        let mut operation = json!({"tags": [route.tag], "description": route.description, "operationId": route.id});
        if let Some((action, kind)) = &route.action {
            operation["x-kubernetes-action"] = (*action).into();
            operation["x-kubernetes-group-version-kind"] = kind.clone();
        }
        if let Some((ty, required)) = &route.body {
            let mut body = self.payload(ty, route.consumes);
            set(&mut body, "required", required.then_some(true));
            if self.dialect == Dialect::V2 {
                (body["name"], body["in"]) = ("body".into(), "body".into());
                parameters.insert(0, body);
            } else {
                operation["requestBody"] = body;
            }
        }
        set(&mut operation, "parameters", non_empty(parameters));
        operation["responses"]["401"]["description"] = "Unauthorized".into();
        for code in route.codes {
            let mut response = self.payload(&route.answer, route.produces);
            response["description"] = Value::from(match code {
                201 => "Created",
                202 => "Accepted",
                _ => "OK",
            });
            operation["responses"][code.to_string()] = response;
        }
        if self.dialect == Dialect::V2 {
            (operation["consumes"], operation["produces"]) = (route.consumes.into(), route.produces.into());
            operation["schemes"] = json!(["https"]);
        }
        operation
    }

    /// A body's schema. Version 3 repeats it for each media type.
    fn payload(&mut self, ty: &Type, media_types: &[&str]) -> Value {
        let payload = json!({"schema": self.schemas.of(ty)});
        if self.dialect == Dialect::V2 {
            return payload;
        }
        json!({"content": media_types.iter().map(|name| ((*name).to_owned(), payload.clone())).collect::<Members>()})
    }
}
