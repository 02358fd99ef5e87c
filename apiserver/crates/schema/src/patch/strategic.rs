//! Strategic merge patch: a merge patch that merges some lists by key, and takes directives.
//!
//! | Directive | Meaning |
//! | --- | --- |
//! | `$patch: replace` | The object, or the list that it is an item of, is taken as written. |
//! | `$patch: delete` | The object is emptied, or the list item with this key removed. |
//! | `$retainKeys: [..]` | Members that are not named are removed. |
//! | `$setElementOrder/NAME: [..]` | The order of the list `NAME`. |
//! | `$deleteFromPrimitiveList/NAME: [..]` | Values to take out of the list `NAME`. |

use std::collections::HashSet;

use super::merge::without_nulls;
use super::strategic_list::ListRule;
use super::{PatchError, wrong_type};
use crate::{Field, Members, Type, Value};

pub(super) const PATCH: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder";
const DELETE_VALUES: &str = "$deleteFromPrimitiveList";

type Object = Members;

/// Applies an `application/strategic-merge-patch+json` document to an object of the type `ty`.
pub fn strategic(object: &mut Value, patch: &Value, ty: &Type) -> Result<(), PatchError> {
    match (object, patch) {
        (_, Value::Null) => Ok(()),
        (Value::Object(object), Value::Object(patch)) => merge_object(object, patch, ty),
        (_, Value::Object(_)) => Err(PatchError::Rejected("only an object can be patched".to_owned())),
        (_, other) => Err(wrong_type("a strategic merge patch", "an object", other)),
    }
}

pub(super) fn merge_object(object: &mut Object, patch: &Object, ty: &Type) -> Result<(), PatchError> {
    if let Some(directive) = patch.get(PATCH) {
        *object = match directive.as_str() {
            Some("replace") => patch.clone(),
            Some("delete") => Object::new(),
            _ => return Err(unknown_directive(directive)),
        };
        object.remove(PATCH);
        return Ok(());
    }
    if let Some(names) = patch.get(RETAIN_KEYS) {
        retain_keys(object, patch, names)?;
    }

    let mut ordered = HashSet::new();
    for (name, order) in addressed(patch, SET_ORDER, "setElementOrder list")? {
        merge_in_order(object, name, patch.get(name), order, ty)?;
        ordered.insert(name);
    }
    for (name, change) in patch {
        if !is_directive(name) && !ordered.contains(name.as_str()) {
            merge_member(object, name, change, ty)?;
        }
    }
    for (name, values) in addressed(patch, DELETE_VALUES, "primitive list")? {
        match (object.get_mut(name), values) {
            (_, Value::Null) => drop(object.remove(name)),
            (Some(Value::Array(items)), Value::Array(values)) => list_rule(ty, name).delete_values(items, values)?,
            _ => {}
        }
    }
    Ok(())
}

pub(super) fn unknown_directive(directive: &Value) -> PatchError {
    PatchError::Malformed(format!("unknown patch type: {directive}: {PATCH} takes \"replace\" or \"delete\""))
}

fn is_directive(name: &str) -> bool {
    name == RETAIN_KEYS || name.starts_with(SET_ORDER) || name.starts_with(DELETE_VALUES)
}

/// The directives of the form `DIRECTIVE/NAME`, by the name of their list.
fn addressed<'p>(patch: &'p Object, directive: &str, what: &str) -> Result<Vec<(&'p str, &'p Value)>, PatchError> {
    let found = patch.iter().filter_map(|(key, value)| Some((key.strip_prefix(directive)?, value)));
    found.map(|(rest, value)| Ok((rest.strip_prefix('/').ok_or_else(|| bad_format(what))?, value))).collect()
}

fn bad_format(what: &str) -> PatchError {
    PatchError::Malformed(format!("invalid patch format of {what}"))
}

fn retain_keys(object: &mut Object, patch: &Object, names: &Value) -> Result<(), PatchError> {
    let names = names.as_array().ok_or_else(|| bad_format("retainKeys"))?;
    let names: HashSet<&str> = names.iter().filter_map(Value::as_str).collect();
    if patch.iter().any(|(name, change)| !change.is_null() && !is_directive(name) && !names.contains(name.as_str())) {
        return Err(bad_format("retainKeys"));
    }
    object.retain(|name, _| names.contains(name.as_str()));
    Ok(())
}

fn merge_member(object: &mut Object, name: &str, change: &Value, parent: &Type) -> Result<(), PatchError> {
    let field = parent.field(name);
    match (object.get_mut(name), change) {
        (Some(Value::Object(members)), Value::Object(changes)) if has_strategy(field, "replace") => {
            members.clone_from(changes);
        }
        (Some(Value::Object(members)), Value::Object(changes)) => {
            merge_object(members, changes, member_type(parent, name))?;
        }
        (Some(Value::Array(items)), Value::Array(changes)) => list_rule(parent, name).merge(items, changes, None)?,
        _ if change.is_null() || change.get(PATCH).is_some() => drop(object.remove(name)),
        _ => {
            let mut value = without_nulls(change);
            drop_directed(&mut value);
            object.insert(name.to_owned(), value);
        }
    }
    Ok(())
}

fn merge_in_order(
    object: &mut Object,
    name: &str,
    changes: Option<&Value>,
    order: &Value,
    parent: &Type,
) -> Result<(), PatchError> {
    let order = order.as_array().ok_or_else(|| bad_format("setElementOrder list"))?;
    if !matches!(member_type(parent, name), Type::List(_)) {
        return Err(PatchError::Malformed(format!("{SET_ORDER} names {name:?}, which is no list of this type")));
    }
    let rule = list_rule(parent, name);
    let Some(changes) = changes else {
        let items = object.get_mut(name).and_then(Value::as_array_mut);
        return items.map_or(Ok(()), |items| rule.reorder(items, order));
    };
    let changes = changes.as_array().ok_or_else(|| wrong_type(&format!("{name:?}"), "an array", changes))?;
    rule.check_order(changes, order)?;
    if let Some(Value::Array(items)) = object.get_mut(name) {
        return rule.merge(items, changes, Some(order));
    }
    let mut list = Value::from(changes);
    drop_directed(&mut list);
    if let Value::Array(items) = &mut list {
        rule.reorder(items, order)?;
    }
    object.insert(name.to_owned(), list);
    Ok(())
}

/// A part that is new to the object has nothing to merge with: whatever in it carries `$patch` is left out.
fn drop_directed(value: &mut Value) {
    let keep = |value: &mut Value| {
        drop_directed(value);
        value.get(PATCH).is_none()
    };
    match value {
        Value::Array(items) => items.retain_mut(keep),
        Value::Object(members) => members.retain(|_, member| keep(member)),
        _ => {}
    }
}

fn member_type<'t>(parent: &'t Type, name: &str) -> &'t Type {
    parent.field(name).map(|field| &field.ty).or(parent.element()).unwrap_or(&Type::Any)
}

fn has_strategy(field: Option<&Field>, strategy: &str) -> bool {
    let strategies = field.and_then(|field| field.patch_strategy.as_deref());
    strategies.is_some_and(|strategies| strategies.split(',').any(|word| word == strategy))
}

fn list_rule<'t>(parent: &'t Type, name: &'t str) -> ListRule<'t> {
    let field = parent.field(name);
    ListRule {
        name,
        merges: has_strategy(field, "merge"),
        key: field.and_then(|field| field.merge_key.as_deref()),
        element: member_type(parent, name).element().unwrap_or(&Type::Any),
    }
}
