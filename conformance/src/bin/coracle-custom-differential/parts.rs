//! The pieces from which definitions and objects are put together.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parts {
    /// Schemas with their samples, which [`crate::values`] describes.
    pub fields: Vec<Value>,
    /// The members that scaling, selectors and printer columns rely on.
    pub spec: Value,
    pub status: Value,
    /// Keywords to add to the root of a schema.
    pub roots: Vec<Value>,
    pub columns: Vec<Value>,
    pub metadata: Vec<Value>,
    /// Values to put where they do not belong.
    pub strays: Vec<Value>,
    /// Queries for lists.
    pub queries: Vec<String>,
}

impl Parts {
    pub fn load(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let parts: Self = serde_saphyr::from_str(&std::fs::read_to_string(path)?)?;
            let lists = [&parts.fields, &parts.roots, &parts.columns, &parts.metadata, &parts.strays];
            ensure!(lists.iter().all(|list| !list.is_empty()) && !parts.queries.is_empty(), "a list is empty");
            Ok(parts)
        };
        read().with_context(|| format!("cannot use {}", path.display()))
    }
}

/// Seeded choices.
pub struct Dice(pub Rng);

impl Dice {
    pub fn percent(&mut self, chance: u8) -> bool {
        self.0.u8(..100) < chance
    }

    /// `among` is not empty.
    pub fn pick<'a, T>(&mut self, among: &'a [T]) -> &'a T {
        &among[self.0.usize(..among.len())]
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Sets the members of `more` in `object`, and merges those that are objects in both.
pub fn overlay(object: &mut Value, more: &Value) {
    for (name, member) in more.as_object().into_iter().flatten() {
        match &mut object[name] {
            present @ Value::Object(_) if member.is_object() => overlay(present, member),
            other => other.clone_from(member),
        }
    }
}
