//! A plugin's refusal, in the reference's form.

use std::collections::HashSet;
use std::fmt::Display;

use coracle_schema::Value;

use crate::admission::Request;
use crate::registry::meta;
use crate::status::ApiError;

/// One object can break a rule once for each of its containers and each limit.
const MAX_REASONS: usize = 256;

impl Request<'_> {
    /// An object that has no name yet goes by the prefix of its name.
    pub(super) fn forbid(&self, object: &Value, why: impl Display) -> ApiError {
        let name = [self.name, meta(object, "generateName")].into_iter().find(|name| !name.is_empty());
        ApiError::forbidden(self.endpoint.subject(name.unwrap_or("Unknown")), why)
    }
}

/// Fails with the one reason, or with the distinct ones in brackets.
pub(super) fn unless_any(reasons: impl IntoIterator<Item = String>) -> Result<(), String> {
    let mut seen = HashSet::new();
    let distinct = reasons.into_iter().filter(|reason| seen.insert(reason.clone()));
    match &distinct.take(MAX_REASONS).collect::<Vec<_>>()[..] {
        [] => Ok(()),
        [only] => Err(only.clone()),
        many => Err(format!("[{}]", many.join(", "))),
    }
}
