//! The types of one API group version, as a server's OpenAPI v3 document gives them.

use anyhow::{Context, Result};
use coracle_conformance::Client;
use serde_json::Value;

use crate::subject::{Subject, items};

pub struct Schemas(Value);

impl Schemas {
    pub async fn fetch(server: &Client, prefix: &str) -> Result<Self> {
        let document = server.get(format!("/openapi/v3{prefix}")).send().await?.expect(200)?.json()?;
        Ok(Self(document["components"]["schemas"].clone()))
    }

    pub fn root(&self, subject: &Subject) -> Result<Schema<'_>> {
        let (group, version) = subject.api_version.split_once('/').unwrap_or(("", &subject.api_version));
        let is_subject = |id: &Value| id["group"] == group && id["version"] == version && id["kind"] == subject.kind;
        let mut all = self.0.as_object().into_iter().flatten();
        let found = all.find(|(_, node)| items(&node["x-kubernetes-group-version-kind"]).iter().any(is_subject));
        let (name, node) = found.with_context(|| format!("the reference has no schema for {}", subject.name()))?;
        Ok(Schema { all: &self.0, name, node })
    }
}

#[derive(Clone, Copy)]
pub struct Schema<'a> {
    all: &'a Value,
    /// Empty for a type without a name.
    pub name: &'a str,
    node: &'a Value,
}

pub enum Shape<'a> {
    Struct,
    List(Schema<'a>),
    Map(Schema<'a>),
    Enum(&'a [Value]),
    Text,
    Bytes,
    Integer { wide: bool },
    Boolean,
    Quantity,
    IntOrString,
    Time { micro: bool },
    Any,
}

impl<'a> Schema<'a> {
    pub fn shape(self) -> Shape<'a> {
        let node = self.node;
        match (self.name.rsplit('.').next(), node["type"].as_str()) {
            (Some("Quantity"), _) => Shape::Quantity,
            (Some("IntOrString"), _) => Shape::IntOrString,
            (Some(name @ ("Time" | "MicroTime")), _) => Shape::Time { micro: name == "MicroTime" },
            _ if node["properties"].is_object() => Shape::Struct,
            _ if node["additionalProperties"].is_object() => Shape::Map(self.follow(&node["additionalProperties"])),
            _ if node["enum"].is_array() => Shape::Enum(items(&node["enum"])),
            (_, Some("array")) => Shape::List(self.follow(&node["items"])),
            (_, Some("string")) if node["format"] == "byte" => Shape::Bytes,
            (_, Some("string")) => Shape::Text,
            (_, Some("integer")) => Shape::Integer { wide: node["format"] == "int64" },
            (_, Some("boolean")) => Shape::Boolean,
            _ => Shape::Any,
        }
    }

    pub fn fields(self) -> impl Iterator<Item = (&'a str, Self)> {
        let properties = self.node["properties"].as_object().into_iter().flatten();
        properties.map(move |(name, node)| (name.as_str(), self.follow(node)))
    }

    pub fn requires(self, field: &str) -> bool {
        items(&self.node["required"]).iter().any(|name| name == field)
    }

    fn follow(self, node: &'a Value) -> Self {
        let reference = node["$ref"].as_str().or(node["allOf"][0]["$ref"].as_str());
        match reference.and_then(|reference| reference.rsplit('/').next()) {
            Some(name) => Self { name, node: &self.all[name], ..self },
            None => Self { name: "", node, ..self },
        }
    }
}
