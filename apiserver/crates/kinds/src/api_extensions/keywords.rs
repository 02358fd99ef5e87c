//! Which keywords of JSON Schema a definition may use, and which go together.

use std::collections::HashSet;

use coracle_schema::{Cursor, Value};

use crate::FieldErrors;
use crate::custom::is_checked_format;
use crate::custom::schema::RESOURCE_MEMBERS;
use crate::rules::given_fields;

pub(super) const LIST_TYPE: &str = "x-kubernetes-list-type";
pub(super) const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
pub(super) const MAP_TYPE: &str = "x-kubernetes-map-type";
pub(super) const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
pub(super) const EMBEDDED: &str = "x-kubernetes-embedded-resource";
pub(super) const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

const UNSUPPORTED: [&str; 6] = ["id", "additionalItems", "patternProperties", "definitions", "dependencies", "$ref"];
/// With a status subresource only the status is checked on its updates, so the root may not tie members together.
const ALLOWED_AT_ROOT: &str = "description type format title maximum exclusiveMaximum minimum exclusiveMinimum maxLength \
    minLength pattern maxItems minItems uniqueItems multipleOf required items properties externalDocs example \
    x-kubernetes-preserve-unknown-fields x-kubernetes-validations";

/// The schemas of an object's members and of a list's items.
pub(super) fn children<'a>(node: &Cursor<'a>) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
    let single = ["additionalProperties", "items"].map(|keyword| node.get(keyword));
    node.get("properties")
        .entries()
        .map(|(_, property)| property)
        .chain(single.into_iter().filter(|child| child.value().is_object()))
}

/// The schemas that the same value is held against.
pub(super) fn alternatives<'a>(node: &Cursor<'a>) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
    let lists = ["allOf", "anyOf", "oneOf"].map(|keyword| node.get(keyword).items());
    lists.into_iter().flatten().chain(node.get("not").present())
}

/// What a schema asks for in vain.
pub(super) fn warnings(root: &Value) -> Vec<String> {
    let (mut found, mut pending) = (Vec::new(), vec![Cursor::untyped(root)]);
    while let Some(node) = pending.pop() {
        let format = node.get("format").str();
        if !format.is_empty() && !is_checked_format(node.get("type").str(), format) {
            found.push(format!("unrecognized format {format:?}"));
        }
        let item_type = node.get("items").get("type").str();
        if node.get(LIST_TYPE).str() == "set" && ["object", "array"].contains(&item_type) {
            let users = "server-side apply or CEL validation rules";
            found.push(format!("{LIST_TYPE}: set for items of type {item_type:?} is not supported by {users}"));
        }
        pending.extend(children(&node).chain(alternatives(&node)));
    }
    found
}

/// Returns whether the schema can be read as a structural one at all.
pub(super) fn validate(root: &Cursor<'_>, has_status: bool, errors: &mut FieldErrors) -> bool {
    let root_type = root.get("type");
    if has_status && !["", "object"].contains(&root_type.str()) {
        errors.invalid(
            &root_type,
            r#"only "object" is allowed as the type at the root of the schema if the status subresource is enabled"#,
        );
    } else if let Some(keyword) =
        given_fields(root).find(|keyword| has_status && !ALLOWED_AT_ROOT.split(' ').any(|allowed| allowed == *keyword))
    {
        errors.invalid_value(
            root,
            keyword,
            "is not allowed at the root of the schema if the status subresource is enabled",
        );
    }
    if root.get("nullable").bool() {
        errors.forbidden(root.get("nullable"), "nullable cannot be true at the root");
    }

    let mut readable = true;
    // Each node, with the member of the root's type or metadata that it is in, and where it is in any resource.
    let mut pending = vec![(root.clone(), None, Region::Content)];
    while let Some((node, within, region)) = pending.pop() {
        readable &= validate_node(&node, errors);
        if readable && node.get("$schema").exists() {
            errors.invalid_value(root, "", "OpenAPIV3Schema 'schema' is not supported");
            readable = false;
        }
        match (node.get("default").present(), within) {
            (Some(default), _) if region == Region::MetadataMap => {
                errors.forbidden(&default, "must not be set inside additionalProperties applying to object metadata");
            }
            (Some(default), Some(member)) => {
                errors.forbidden(&default, format_args!("must not be set in top-level {member}"))
            }
            _ => {}
        }
        let is_root = std::ptr::eq(node.value(), root.value());
        // These keywords are refused, and what is in them is judged all the same.
        let named = ["definitions", "dependencies"].into_iter().flat_map(|keyword| node.get(keyword).entries());
        let refused = named.map(|(_, schema)| schema).filter(|schema| schema.value().is_object());
        for child in children(&node).chain(alternatives(&node)).chain(refused) {
            let is_child = |other: Cursor<'_>| std::ptr::eq(other.value(), child.value());
            let member = RESOURCE_MEMBERS.into_iter().find(|name| is_child(node.get("properties").key(name)));
            let region = match region {
                Region::Content if member.is_some() && (is_root || node.get(EMBEDDED).bool()) => Region::Metadata,
                Region::Metadata if is_child(node.get("additionalProperties")) => Region::MetadataMap,
                same => same,
            };
            pending.push((child, within.or(member.filter(|_| is_root)), region));
        }
    }
    readable
}

#[derive(Clone, Copy, PartialEq)]
enum Region {
    Content,
    Metadata,
    /// Such as the values of labels.
    MetadataMap,
}

fn validate_node(node: &Cursor<'_>, errors: &mut FieldErrors) -> bool {
    let json_type = node.get("type");
    if !json_type.is_empty() {
        errors.one_of(&json_type, &["array", "boolean", "integer", "number", "object", "string"]);
    }
    if json_type.str() == "null" {
        errors.forbidden(&json_type, "type cannot be set to null, use nullable as an alternative");
    }
    if node.get("uniqueItems").bool() {
        errors.forbidden(
            node.get("uniqueItems"),
            "uniqueItems cannot be set to true since the runtime complexity becomes quadratic",
        );
    }
    let additional = node.get("additionalProperties");
    if additional.exists() && !additional.bool() && !node.get("properties").is_empty() {
        errors.forbidden(&additional, "additionalProperties and properties are mutual exclusive");
    }
    validate_topology(node, errors);

    let before = errors.len();
    // Of the maps, only `dependencies` is refused even when empty.
    let is_used = |keyword: &&str| node.get(keyword).exists() || (*keyword == "dependencies" && node.is_given(keyword));
    for keyword in UNSUPPORTED.into_iter().filter(is_used) {
        errors.forbidden(node.get(keyword), format_args!("{keyword} is not supported"));
    }
    if node.get("items").value().is_array() {
        errors.forbidden(node.get("items"), "items must be a schema object and not an array");
    }
    if node.get(PRESERVE).opt_bool() == Some(false) {
        errors.invalid(&node.get(PRESERVE), "must be true or undefined");
    }
    errors.len() == before
}

/// Reports a keyword that lacks the value which another demands.
pub(super) fn demand(field: &Cursor<'_>, value: &str, reason: &str, errors: &mut FieldErrors) {
    match field.str() {
        "" => errors.required(field, format_args!("must be {value} {reason}")),
        other if other != value => errors.invalid(field, format_args!("must be {value} {reason}")),
        _ => {}
    }
}

fn validate_topology(node: &Cursor<'_>, errors: &mut FieldErrors) {
    for (keyword, json_type, values) in
        [(MAP_TYPE, "object", &["atomic", "granular"][..]), (LIST_TYPE, "array", &["atomic", "set", "map"])]
    {
        if node.get(keyword).exists() {
            demand(&node.get("type"), json_type, &format!("if {keyword} is specified"), errors);
            errors.one_of(&node.get(keyword), values);
        }
    }
    let (list_type, items) = (node.get(LIST_TYPE).str(), node.get("items"));
    if !node.get(LIST_KEYS).is_empty() {
        demand(&node.get(LIST_TYPE), "map", &format!("if {LIST_KEYS} is non-empty"), errors);
    }
    if ["set", "map"].contains(&list_type) && items.get("nullable").bool() {
        errors.forbidden(items.get("nullable"), format_args!("cannot be nullable when {LIST_TYPE} is {list_type}"));
    }
    let divided = match (list_type, items.get("type").str()) {
        ("map", _) => return validate_map_list(node, errors),
        ("set", "array") => items.get(LIST_TYPE).present(),
        ("set", "object") => Some(items.get(MAP_TYPE)),
        _ => None,
    };
    if let Some(field) = divided.filter(|field| field.str() != "atomic") {
        errors.invalid(&field, format_args!("must be atomic as item of a list with {LIST_TYPE}=set"));
    }
}

fn validate_map_list(node: &Cursor<'_>, errors: &mut FieldErrors) {
    let (keys, items) = (node.get(LIST_KEYS), node.get("items"));
    let because = format!("if parent array's {LIST_TYPE} is map");
    if keys.is_empty() {
        errors.required(&keys, format_args!("must not be empty if {LIST_TYPE} is map"));
    }
    if !items.exists() && !node.is_given("items") {
        return errors.required(&items, format_args!("must have a schema if {LIST_TYPE} is map"));
    }
    if !items.value().is_object() {
        return errors.invalid(&items, format_args!("must only have a single schema if {LIST_TYPE} is map"));
    }
    if items.get("type").str() != "object" {
        return errors.invalid(&items.get("type"), format_args!("must be object {because}"));
    }
    let mut seen = HashSet::new();
    for key in keys.strings() {
        if !seen.insert(key) {
            errors.invalid(&keys, "must not contain duplicate entries");
        }
        let Some(property) = items.get("properties").key(key).present() else {
            errors.invalid(&keys, "entries must all be names of item properties");
            continue;
        };
        if ["array", "object"].contains(&property.get("type").str()) {
            errors.invalid(&property.get("type"), format_args!("must be a scalar type {because}"));
        }
        let reason = format!("this property is in {LIST_KEYS}, so it");
        if !property.get("default").exists() && items.get("required").strings().all(|name| name != key) {
            errors.required(
                property.get("default"),
                format_args!("{reason} must have a default or be a required property"),
            );
        }
        if property.get("nullable").bool() {
            errors.forbidden(property.get("nullable"), format_args!("{reason} cannot be nullable"));
        }
    }
}
