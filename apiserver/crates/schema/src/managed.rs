//! Who owns which fields of an object (`metadata.managedFields`), and server-side apply.
//!
//! An update takes over the fields that it changes. An apply owns exactly the fields that it names: it is refused
//! if it would change another manager's field, and removes what it named last time and nobody owns any longer.

mod apply;
mod changes;
mod configuration;
mod conflicts;
mod conformity;
mod entries;
mod field_set;
mod last_applied;
mod merge;
mod prune;
mod scale;
mod shape;
mod step;
#[cfg(test)]
mod tests;
mod write;

pub use configuration::{MergeError, merge_configuration};
pub use entries::{has_valid_entries, same_but_for_times};
pub use scale::{ReplicasPaths, absorb_scale_entries, scale_entries};
pub(crate) use step::member as step_to;
pub use write::Write;

use crate::{Type, Value};

/// Shows an object in another version of its kind. A manager's fields are named in the version that it wrote.
pub trait Convert {
    /// The object, whose own `apiVersion` says what it is now, in `api_version` and with the type that it has there.
    /// Its fields may be missing or null. Managers of a version that gives `None` are forgotten.
    fn convert(&self, object: &Value, api_version: &str) -> Option<(Value, &Type)>;
}

/// Why a configuration cannot be applied.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ApplyError {
    /// The configuration does not fit the type: 400.
    #[error("{0}")]
    BadRequest(String),
    /// It changes fields that others own: 409. A cause is a message and the path of a field.
    #[error("{message}")]
    Conflict { message: String, causes: Vec<(String, String)> },
}
