//! The refusal of an apply that changes other managers' fields.

use std::collections::BTreeMap;

use super::ApplyError;
use super::entries::Owner;
use super::field_set::FieldSet;
use crate::Value;

/// Fails if any field is contested.
pub(super) fn refuse(contested: &BTreeMap<Owner, FieldSet>) -> Result<(), ApplyError> {
    let mut lines = Vec::new();
    let mut causes = Vec::new();
    for (owner, fields) in contested.iter().filter(|(_, fields)| !fields.is_empty()) {
        let owner = describe(owner);
        lines.push(format!("conflicts with {owner}:"));
        for path in fields.paths() {
            lines.push(format!("- {path}"));
            causes.push((format!("conflict with {owner}"), path));
        }
    }
    let message = match causes.as_slice() {
        [] => return Ok(()),
        [(cause, path)] => format!("Apply failed with 1 conflict: {cause}: {path}"),
        _ => format!("Apply failed with {} conflicts: {}", causes.len(), lines.join("\n")),
    };
    Err(ApplyError::Conflict { message, causes })
}

fn describe(owner: &Owner) -> String {
    let mut text = Value::from(owner.manager.as_str()).to_string();
    if !owner.subresource.is_empty() {
        text += &format!(" with subresource {}", Value::from(owner.subresource.as_str()));
    }
    if let Some(version) = &owner.updates {
        text += &format!(" using {version}");
    }
    text
}
