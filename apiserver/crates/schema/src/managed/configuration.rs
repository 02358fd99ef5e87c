//! Lays a configuration over an object without regard to owners, as a mutating policy does.

use super::shape::{Division, Shape};
use super::{conformity, merge};
use crate::normalize::MAX_STRICT_ERRORS;
use crate::{Type, Value};

/// Why a configuration cannot be merged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MergeError {
    #[error("failed to convert patch object to typed object: {0}")]
    Misfit(String),
    /// Replacing these as a whole would drop what the configuration's author does not know of.
    #[error("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {}", .0.join(", "))]
    Atomic(Vec<String>),
}

/// The result is still to be normalized and defaulted.
pub fn merge_configuration(object: &mut Value, config: &Value, ty: &Type) -> Result<(), MergeError> {
    conformity::check_shape(config, ty).map_err(MergeError::Misfit)?;
    if let Some(path) = find_null(config) {
        return Err(MergeError::Misfit(format!("{path}: a configuration cannot remove a field with null")));
    }
    let mut atomic = Vec::new();
    find_atomic(Shape::of(ty), config, "", &mut atomic);
    if !atomic.is_empty() {
        return Err(MergeError::Atomic(atomic));
    }
    merge::overlay(Shape::of(ty), object, config);
    Ok(())
}

fn find_null(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::Object(members) => members.iter().find_map(|(name, it)| Some(format!(".{name}{}", find_null(it)?))),
        Value::Array(items) => (0..).zip(items).find_map(|(index, it)| Some(format!("[{index}]{}", find_null(it)?))),
        _ => None,
    }
}

/// Like the reference, this does not look into the values of a map.
fn find_atomic(shape: Shape, value: &Value, path: &str, found: &mut Vec<String>) {
    let is_atomic = match (value, shape.division()) {
        (Value::Object(_), division) => matches!(division, Division::Whole) && !matches!(shape.ty, Type::Raw),
        (Value::Array(_), division) => !matches!(division, Division::Items(_)),
        _ => return,
    };
    if is_atomic && found.len() < MAX_STRICT_ERRORS {
        found.push(path.to_owned());
    }
    for (name, member) in value.as_object().into_iter().flatten().filter(|(name, _)| shape.declares(name)) {
        find_atomic(shape.member(name), member, &format!("{path}.{name}"), found);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        if shape.ty.element().is_some() {
            find_atomic(shape.element(), item, &format!("{path}[{index}]"), found);
        }
    }
}
