//! What only a MutatingAdmissionPolicy and its binding have.

use coracle_schema::{Cursor, Value};

use super::REINVOCATION_POLICIES;
use super::expressions::Scope;
use crate::FieldErrors;

/// Each `patchType`, the field that goes with it, and the type of that field's expression.
const PATCH_TYPES: [(&str, &str, &str); 2] =
    [("ApplyConfiguration", "applyConfiguration", "Object"), ("JSONPatch", "jsonPatch", "list(JSONPatch)")];

/// A deletion has no object to change. The cause names no position.
pub(super) fn validate_operations(matcher: &Cursor<'_>, errors: &mut FieldErrors) {
    let rules = matcher.get("resourceRules");
    for operation in rules.items().flat_map(|rule| rule.get("operations").items()) {
        errors.one_of(&operation.at(rules.path().child("operations")), &["*", "CONNECT", "CREATE", "UPDATE"]);
    }
}

pub(super) fn validate(spec: &Cursor<'_>, scope: Scope, errors: &mut FieldErrors) {
    let (mutations, scope) = (spec.get("mutations"), scope.with_patches());
    errors.require_with(&mutations, "mutations must contain at least one item");
    mutations.items().for_each(|mutation| validate_mutation(&mutation, &scope, errors));
    let reinvocation = spec.get("reinvocationPolicy");
    if errors.require(&reinvocation) {
        errors.one_of(&reinvocation, REINVOCATION_POLICIES);
    }
}

fn validate_mutation(mutation: &Cursor<'_>, scope: &Scope, errors: &mut FieldErrors) {
    let chosen = mutation.get("patchType");
    let Some((name, field, result)) = PATCH_TYPES.into_iter().find(|(name, ..)| *name == chosen.str()) else {
        if errors.require(&chosen) {
            errors.not_supported(&chosen, &PATCH_TYPES.map(|(name, ..)| name));
        }
        return;
    };
    let patch = mutation.get(field);
    let expression = patch.get("expression");
    match expression.str().trim() {
        _ if !patch.exists() => errors.required(&patch, format_args!("must be specified when patchType is {name}")),
        "" => errors.required(&expression, ""),
        text => scope.validate_result(&expression, text, result, errors),
    }
    for (_, other, _) in PATCH_TYPES.into_iter().filter(|(_, other, _)| *other != field && mutation.get(other).exists())
    {
        let shown = Value::from(format!("{{{other}}}"));
        errors.invalid_value(
            mutation.get(other),
            shown,
            format_args!("must not be specified when patchType is {name}"),
        );
    }
}
