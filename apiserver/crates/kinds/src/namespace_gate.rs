//! Fields that an object may set only where its namespace has opted in.

use coracle_schema::{Cursor, Path};

use crate::FieldErrors;

/// A field that needs a label on the object's namespace. Looking that up takes I/O, so it is left to the server.
#[derive(Debug, Clone)]
pub struct NamespaceGate {
    label: &'static str,
    field: String,
    /// What the field grants, in the words of the refusal.
    privilege: &'static str,
}

impl NamespaceGate {
    pub(crate) fn new(label: &'static str, field: Path, privilege: &'static str) -> Self {
        NamespaceGate { label, field: field.to_string(), privilege }
    }

    /// Forbids the field unless the Namespace object has the label, with the value `true`.
    pub fn validate(&self, namespace: &Cursor<'_>, errors: &mut FieldErrors) {
        let NamespaceGate { label, field, privilege } = self;
        if namespace.get("metadata.labels").key(label).str() != "true" {
            let rule = format!("{privilege} requires the `{label}: true` label on the containing namespace");
            errors.forbidden(field.as_str(), rule);
        }
    }
}
