//! Label and field selectors: parsing, matching and printing.

mod field;
mod label;
mod label_parser;

pub use field::{FieldRequirement, FieldSelector};
pub use label::LabelSelector;

/// Why the text or the structure of a selector was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SelectorError(String);
