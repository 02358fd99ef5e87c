//! The kinds that sequences write, as `subjects.yaml` describes them.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct Subject {
    pub kind: String,
    pub resource: String,
    #[serde(default)]
    pub cluster: bool,
    #[serde(default)]
    pub subresources: Vec<String>,
    /// The versions in which the one object is served.
    pub variants: Vec<Variant>,
}

#[derive(Deserialize)]
pub struct Variant {
    pub version: String,
    pub template: Value,
}

pub fn all() -> Result<Vec<Subject>> {
    #[derive(Deserialize)]
    struct File {
        subjects: Vec<Subject>,
    }
    let file: File = serde_saphyr::from_str(include_str!("subjects.yaml")).context("cannot read subjects.yaml")?;
    Ok(file.subjects)
}

impl Subject {
    pub fn collection(&self, variant: &Variant, namespace: &str) -> String {
        let root = if variant.version.contains('/') { "apis" } else { "api" };
        let scope = if self.cluster { String::new() } else { format!("/namespaces/{namespace}") };
        format!("/{root}/{}{scope}/{}", variant.version, self.resource)
    }
}
