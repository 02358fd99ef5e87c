//! The three patch formats that edit an object without regard to who owns its fields.
//!
//! After an error the object may be half patched, so patch a copy.

mod list_order;
mod merge;
mod operations;
mod strategic;
mod strategic_list;
#[cfg(test)]
mod tests;

use crate::Value;

pub use merge::merge;
pub use operations::json;
pub use strategic::strategic;

/// Why a patch cannot be applied.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PatchError {
    /// The document is no patch of its format: 400.
    #[error("{0}")]
    Malformed(String),
    /// The patch does not fit the object: 422.
    #[error("{0}")]
    Rejected(String),
    /// A `test` of a JSON patch found another value: 422.
    #[error("{0}")]
    TestFailed(String),
    /// The patch has too many operations: 413.
    #[error("{0}")]
    TooLarge(String),
}

/// The error for a part of a patch that has the wrong JSON type.
fn wrong_type(part: &str, expected: &str, found: &Value) -> PatchError {
    let found = match found {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    };
    PatchError::Malformed(format!("error decoding patch: {part} must be {expected}, not {found}"))
}
