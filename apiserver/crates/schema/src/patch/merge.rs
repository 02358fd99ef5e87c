//! JSON Merge Patch (RFC 7396).

use super::{PatchError, wrong_type};
use crate::{Members, Value};

/// Applies an `application/merge-patch+json` document.
///
/// Unlike the RFC, Kubernetes also drops the null members of objects inside lists, unless the list replaces an
/// object.
pub fn merge(object: &mut Value, patch: &Value) -> Result<(), PatchError> {
    if !patch.is_object() {
        return Err(wrong_type("a merge patch", "an object", patch));
    }
    overlay(object, patch);
    Ok(())
}

fn overlay(target: &mut Value, patch: &Value) {
    let (Value::Object(members), Value::Object(changes)) = (&mut *target, patch) else {
        *target = if target.is_object() { patch.clone() } else { without_nulls(patch) };
        return;
    };
    for (name, change) in changes {
        if change.is_null() {
            members.remove(name);
        } else {
            overlay(members.slot(name), change);
        }
    }
}

/// A copy without the null members of its objects, at any depth.
pub(super) fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(members) => {
            let set = members.iter().filter(|(_, member)| !member.is_null());
            set.map(|(name, member)| (name.clone(), without_nulls(member))).collect::<Members>().into()
        }
        scalar => scalar.clone(),
    }
}
