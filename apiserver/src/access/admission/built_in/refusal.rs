//! A plugin's refusal, in the reference's form.

use std::collections::HashSet;

/// One object can break a rule once for each of its containers and each limit.
const MAX_REASONS: usize = 256;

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
