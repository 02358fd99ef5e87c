//! Writes routes and their schemas as a document. Each path becomes text on its own, so no large tree is ever held.

use std::collections::BTreeMap;

use super::descriptions::{self, Descriptions};
use super::parameters::Parameter;
use super::routes::Route;
use super::schemas::{Schemas, non_empty, set};
use crate::json::encode;
use crate::types::Type;
use crate::{Members, Value, json};

const INFO: &str = r#""info":{"title":"Kubernetes","version":"1.34"}"#;
const BEARER_TOKEN: &str =
    r#"{"BearerToken":{"type":"apiKey","description":"A bearer token.","name":"authorization","in":"header"}}"#;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    V2,
    V3,
}

pub(super) fn write(dialect: Dialect, routes: Vec<Route>) -> Vec<u8> {
    let unpacked = descriptions::unpack();
    let mut builder = Builder { dialect, schemas: Schemas::new(dialect, Descriptions::index(&unpacked)) };
    let mut paths = BTreeMap::<_, Vec<Route>>::new();
    for route in routes {
        paths.entry(route.path.clone()).or_default().push(route);
    }
    let [version, before_schemas, after_schemas] = match dialect {
        Dialect::V2 => [
            r#""swagger":"2.0""#,
            r#""definitions":"#,
            &format!(r#""securityDefinitions":{BEARER_TOKEN},"security":[{{"BearerToken":[]}}]"#),
        ]
        .map(str::to_owned),
        Dialect::V3 => {
            [r#""openapi":"3.0.0""#, r#""components":{"schemas":"#, &format!(r#""securitySchemes":{BEARER_TOKEN}}}"#)]
                .map(str::to_owned)
        }
    };
    let mut out = format!(r#"{{{version},{INFO},"paths":"#).into_bytes();
    write_object(&mut out, paths.into_iter().map(|(path, routes)| (path, encode(&builder.path(&routes), &Type::Any))));
    out.extend_from_slice(format!(",{before_schemas}").as_bytes());
    write_object(&mut out, builder.schemas.named.into_iter());
    out.extend_from_slice(format!(",{after_schemas}}}").as_bytes());
    out
}

fn write_object(out: &mut Vec<u8>, members: impl Iterator<Item = (String, Vec<u8>)>) {
    out.push(b'{');
    for (key, text) in members {
        out.extend_from_slice(&[&encode(&key.into(), &Type::Any), &b":"[..], &text, b","].concat());
    }
    out.pop_if(|last| *last == b',');
    out.push(b'}');
}

struct Builder<'a> {
    dialect: Dialect,
    schemas: Schemas<'a>,
}

impl Builder<'_> {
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
